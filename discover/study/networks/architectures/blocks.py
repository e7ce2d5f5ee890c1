"""The parts of a pre-norm Transformer, for a stack of networks."""

import torch
from torch import Tensor

from discover.study.networks.layers import Weights, embedded, linear

LAYERS = 2
HEADS = 4
EXPANSION = 2  # The feed-forward width, over the model's
MASKED = -1e9


def norm_weights(name: str, width: int) -> Weights:
    return {f"{name}.weight": torch.ones(width), f"{name}.bias": torch.zeros(width)}


def with_positions(weights: Weights, half: str, tokens: Tensor) -> Tensor:
    positions = weights[f"{half}.positions"][:, : tokens.shape[1]].mT
    return embedded(weights, tokens) + positions.unsqueeze(3)


def _standardise(x: Tensor) -> Tensor:
    centred = x - x.mean(1, keepdim=True)
    return centred * torch.rsqrt((centred * centred).mean(1, keepdim=True) + 1e-5)


def layer_norm(weights: Weights, norm: str, x: Tensor) -> Tensor:
    gain, bias = weights[f"{norm}.weight"], weights[f"{norm}.bias"]
    return _standardise(x) * gain[:, :, None, None] + bias[:, :, None, None]


def norm_then_linear(weights: Weights, norm: str, name: str, x: Tensor) -> Tensor:
    """A layer norm's gain and bias are folded into the next layer, whose weights are smaller."""
    weight = weights[f"{name}.weight"]
    shift = (weight * weights[f"{norm}.bias"].unsqueeze(1)).sum(2)
    folded = {
        f"{name}.weight": weight * weights[f"{norm}.weight"].unsqueeze(1),
        f"{name}.bias": weights[f"{name}.bias"] + shift,
    }
    return linear(folded, name, _standardise(x))


def padding_mask(is_padding: Tensor, like: Tensor) -> Tensor:
    """(N, key, batch) → a mask for `attention`."""
    return (is_padding.to(like.dtype) * MASKED)[:, None, None]


def causal_mask(x: Tensor) -> Tensor:
    time = x.shape[2]
    return x.new_full((time, time), MASKED).triu(1).unsqueeze(2)


def attention(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """`mask` is added to the scores, which are (N, head, query, key, batch)."""
    # Each becomes (N, head, feature, time, batch).
    q, k, v = (torch.unflatten(x, 1, (HEADS, -1)) for x in (queries, keys, values))
    scores = (q[:, :, :, :, None] * k[:, :, :, None]).sum(2)
    shares = torch.add(mask, scores, alpha=q.shape[2] ** -0.5).softmax(3)
    return (shares[:, :, None] * v[:, :, :, None]).sum(4).flatten(1, 2)


def self_attention(weights: Weights, layer: str, x: Tensor, mask: Tensor, queries: int) -> Tensor:
    """From the first `queries` positions."""
    q, k, v = norm_then_linear(weights, f"{layer}.attention_norm", f"{layer}.qkv", x).chunk(3, 1)
    return linear(weights, f"{layer}.out", attention(q[:, :, :queries], k, v, mask))


def feed_forward(weights: Weights, layer: str, x: Tensor) -> Tensor:
    hidden = norm_then_linear(weights, f"{layer}.feed_norm", f"{layer}.up", x)
    return linear(weights, f"{layer}.down", hidden.relu())
