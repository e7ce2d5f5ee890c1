"""A pre-norm Transformer with a state for each token. Its decoder attends to them all."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from discover.study.networks.architectures import blocks
from discover.study.networks.architectures.transformer import Transformer
from discover.study.networks.layers import Weights, linear, linear_weights
from discover.study.networks.tasks import PAD


@dataclass(frozen=True)
class TokenTransformer(Transformer):
    """Past the end of an input its states are zeros, which is how the decoder knows the end."""

    def initial_weights(self, generator: torch.Generator) -> Weights:
        weights = super().initial_weights(generator)
        for layer in (f"decoder.{i}" for i in range(blocks.LAYERS)):
            weights |= blocks.norm_weights(f"{layer}.state_norm", self.width)
            for name in ("state_query", "state_key"):
                weights |= linear_weights(generator, f"{layer}.{name}", self.width, self.width)
        return weights

    def encode(self, weights: Weights, tokens: Tensor) -> Tensor:
        longest = self.positions - 1
        tokens = functional.pad(tokens, (0, 0, 0, longest - tokens.shape[1]), value=PAD)
        x = blocks.with_positions(weights, "encoder", tokens)
        mask = blocks.padding_mask(tokens == PAD, x)
        for layer in (f"encoder.{i}" for i in range(blocks.LAYERS)):
            x = x + blocks.self_attention(weights, layer, x, mask, longest)
            x = x + blocks.feed_forward(weights, layer, x)
        return blocks.layer_norm(weights, "encoder.norm", x) * (tokens != PAD).unsqueeze(1)

    def _read(self, weights: Weights, layer: str, x: Tensor, states: Tensor) -> Tensor:
        queries = blocks.norm_then_linear(weights, f"{layer}.state_norm", f"{layer}.state_query", x)
        keys = linear(weights, f"{layer}.state_key", states)
        values = linear(weights, f"{layer}.state_value", states)
        mask = blocks.padding_mask((states == 0).all(1), x)
        return linear(weights, f"{layer}.state_out", blocks.attention(queries, keys, values, mask))
