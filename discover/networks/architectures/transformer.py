"""A pre-norm Transformer whose decoder sees one summary vector of the input and nothing else."""

from dataclasses import dataclass

import torch
from torch import Tensor

from discover.networks.layers import Weights, linear, linear_weights, one_hot
from discover.networks.spec import Spec
from discover.networks.tasks import BOS, PAD, max_length, vocabulary_size

LAYERS = 2
HEADS = 4
EXPANSION = 2  # The feed-forward width, over the model's
MASKED = -1e9


def _norm_weights(name: str, width: int) -> Weights:
    return {f"{name}.weight": torch.ones(width), f"{name}.bias": torch.zeros(width)}


def _standardise(x: Tensor) -> Tensor:
    centred = x - x.mean(1, keepdim=True)
    return centred * torch.rsqrt((centred * centred).mean(1, keepdim=True) + 1e-5)


def _norm_then_linear(weights: Weights, norm: str, name: str, x: Tensor) -> Tensor:
    """A layer norm's gain and bias are folded into the next layer, whose weights are smaller."""
    weight = weights[f"{name}.weight"]
    shift = (weight * weights[f"{norm}.bias"].unsqueeze(1)).sum(2)
    folded = {
        f"{name}.weight": weight * weights[f"{norm}.weight"].unsqueeze(1),
        f"{name}.bias": weights[f"{name}.bias"] + shift,
    }
    return linear(folded, name, _standardise(x))


def _attend(weights: Weights, layer: str, x: Tensor, mask: Tensor, queries: int) -> Tensor:
    """Self-attention from the first `queries` positions. `mask` is (N, 1, query, key, batch)."""
    projected = _norm_then_linear(weights, f"{layer}.attention_norm", f"{layer}.qkv", x)
    q, k, v = projected.unflatten(1, (3, HEADS, -1)).unbind(1)  # (N, head, feature, time, batch)
    scores = (q[:, :, :, :queries, None] * k[:, :, :, None]).sum(2)
    attention = torch.add(mask, scores, alpha=q.shape[2] ** -0.5).softmax(3)
    mixed = (attention[:, :, None] * v[:, :, :, None]).sum(4)
    return linear(weights, f"{layer}.out", mixed.flatten(1, 2))


def _feed_forward(weights: Weights, layer: str, x: Tensor) -> Tensor:
    hidden = _norm_then_linear(weights, f"{layer}.feed_norm", f"{layer}.up", x)
    return linear(weights, f"{layer}.down", hidden.relu())


@dataclass(frozen=True)
class Transformer:
    vocabulary: int
    width: int
    positions: int

    rows_per_stack = 640
    seconds_per_token = 5.5e-6

    @classmethod
    def of(cls, spec: Spec) -> "Transformer":
        return cls(vocabulary_size(spec), spec.width, positions=max_length(spec) + 1)

    def initial_weights(self, generator: torch.Generator) -> Weights:
        d = self.width
        weights = {"embedding.weight": torch.randn(self.vocabulary, d, generator=generator)}
        for half in ("encoder", "decoder"):
            weights[f"{half}.positions"] = torch.randn(self.positions, d, generator=generator)
            for layer in (f"{half}.{i}" for i in range(LAYERS)):
                shapes = {"qkv": (d, 3 * d), "out": (d, d)}
                shapes |= {"up": (d, EXPANSION * d), "down": (EXPANSION * d, d)}
                if half == "decoder":
                    shapes |= {"state_value": (d, d), "state_out": (d, d)}
                for name, shape in shapes.items():
                    weights |= linear_weights(generator, f"{layer}.{name}", *shape)
                weights |= _norm_weights(f"{layer}.attention_norm", d)
                weights |= _norm_weights(f"{layer}.feed_norm", d)
            weights |= _norm_weights(f"{half}.norm", d)
        return weights | linear_weights(generator, "head", d, self.vocabulary)

    def encode(self, weights: Weights, tokens: Tensor) -> Tensor:
        """The state is the output at a BOS put in front of the input."""
        tokens = torch.nn.functional.pad(tokens, (0, 0, 1, 0), value=BOS)
        x = self._embed(weights, "encoder", tokens)
        mask = ((tokens == PAD).to(x.dtype) * MASKED)[:, None, None]
        for i in range(LAYERS):
            queries = 1 if i == LAYERS - 1 else x.shape[2]  # Nothing reads the last layer's rest.
            x = x[:, :, :queries] + _attend(weights, f"encoder.{i}", x, mask, queries)
            x = x + _feed_forward(weights, f"encoder.{i}", x)
        gain, bias = weights["encoder.norm.weight"], weights["encoder.norm.bias"]
        return _standardise(x[:, :, 0]) * gain.unsqueeze(2) + bias.unsqueeze(2)

    def decode(self, weights: Weights, states: Tensor, fed: Tensor) -> Tensor:
        x = self._embed(weights, "decoder", fed)
        time = fed.shape[1]
        mask = x.new_full((time, time), MASKED).triu(1).unsqueeze(2)
        for layer in (f"decoder.{i}" for i in range(LAYERS)):
            x = x + _attend(weights, layer, x, mask, time)
            # Cross-attention to a single vector has nothing to choose, so only its value is left.
            value = linear(weights, f"{layer}.state_value", states)
            x = x + linear(weights, f"{layer}.state_out", value).unsqueeze(2)
            x = x + _feed_forward(weights, layer, x)
        return _norm_then_linear(weights, "decoder.norm", "head", x)

    def _embed(self, weights: Weights, half: str, tokens: Tensor) -> Tensor:
        table = weights["embedding.weight"]
        symbols = torch.bmm(table.mT, one_hot(tokens, self.vocabulary, table).flatten(2))
        positions = weights[f"{half}.positions"][:, : tokens.shape[1]].mT
        return torch.unflatten(symbols, 2, tokens.shape[1:]) + positions.unsqueeze(3)
