"""A pre-norm Transformer whose decoder sees one summary vector of the input and nothing else."""

from dataclasses import dataclass

import torch
from torch import Tensor

from discover.study.networks.architectures import blocks
from discover.study.networks.architectures.blocks import EXPANSION, LAYERS, norm_weights
from discover.study.networks.layers import Weights, linear, linear_weights
from discover.study.networks.spec import Spec
from discover.study.networks.tasks import BOS, PAD, max_length, vocabulary_size


@dataclass(frozen=True)
class Transformer:
    vocabulary: int
    width: int
    positions: int
    embedding: int | None = None  # A linear layer widens it.

    rows_per_stack = 1024

    @classmethod
    def of(cls, spec: Spec) -> "Transformer":
        return cls(vocabulary_size(spec), spec.width, max_length(spec) + 1, spec.embedding)

    @property
    def seconds_per_token(self) -> float:
        return 1.7e-7 * self.width

    def initial_weights(self, generator: torch.Generator) -> Weights:
        d, inputs = self.width, self.embedding or self.width
        weights = {"embedding.weight": torch.randn(self.vocabulary, inputs, generator=generator)}
        if self.embedding:
            weights |= linear_weights(generator, "widen", inputs, d)
        for half in ("encoder", "decoder"):
            weights[f"{half}.positions"] = torch.randn(self.positions, d, generator=generator)
            for layer in (f"{half}.{i}" for i in range(LAYERS)):
                shapes = {"qkv": (d, 3 * d), "out": (d, d)}
                shapes |= {"up": (d, EXPANSION * d), "down": (EXPANSION * d, d)}
                if half == "decoder":
                    shapes |= {"state_value": (d, d), "state_out": (d, d)}
                for name, shape in shapes.items():
                    weights |= linear_weights(generator, f"{layer}.{name}", *shape)
                weights |= norm_weights(f"{layer}.attention_norm", d)
                weights |= norm_weights(f"{layer}.feed_norm", d)
            weights |= norm_weights(f"{half}.norm", d)
        return weights | linear_weights(generator, "head", d, self.vocabulary)

    def encode(self, weights: Weights, tokens: Tensor) -> Tensor:
        """The state is the output at a BOS put in front of the input."""
        tokens = torch.nn.functional.pad(tokens, (0, 0, 1, 0), value=BOS)
        x = blocks.with_positions(weights, "encoder", tokens)
        mask = blocks.padding_mask(tokens == PAD, x)
        for i in range(LAYERS):
            queries = 1 if i == LAYERS - 1 else x.shape[2]  # Nothing reads the last layer's rest.
            x = x[:, :, :queries] + blocks.self_attention(weights, f"encoder.{i}", x, mask, queries)
            x = x + blocks.feed_forward(weights, f"encoder.{i}", x)
        return blocks.layer_norm(weights, "encoder.norm", x)[:, :, 0]

    def decode(self, weights: Weights, states: Tensor, fed: Tensor) -> Tensor:
        x = blocks.with_positions(weights, "decoder", fed)
        mask = blocks.causal_mask(x)
        for layer in (f"decoder.{i}" for i in range(LAYERS)):
            x = x + blocks.self_attention(weights, layer, x, mask, fed.shape[1])
            x = x + self._read(weights, layer, x, states)
            x = x + blocks.feed_forward(weights, layer, x)
        return blocks.norm_then_linear(weights, "decoder.norm", "head", x)

    def _read(self, weights: Weights, layer: str, x: Tensor, states: Tensor) -> Tensor:
        """Cross-attention to a single vector has nothing to choose, so only its value is left."""
        value = linear(weights, f"{layer}.state_value", states)
        return linear(weights, f"{layer}.state_out", value).unsqueeze(2)
