"""The parts of a pre-norm Transformer, for a stack of networks."""

from typing import Any

import torch
from torch import Tensor

from discover.study.networks.layers import Weights, embedded, linear

LAYERS = 2
HEADS = 4
EXPANSION = 2  # The feed-forward width, over the model's
MASKED = -1e9
FEATURE, QUERY, KEY = 2, 3, 4  # Axes within attention


def norm_weights(name: str, width: int) -> Weights:
    return {f"{name}.weight": torch.ones(width), f"{name}.bias": torch.zeros(width)}


def with_positions(weights: Weights, half: str, tokens: Tensor) -> Tensor:
    positions = weights[f"{half}.positions"][:, : tokens.shape[1]].mT
    x = embedded(weights, tokens)
    if "widen.weight" in weights:
        x = linear(weights, "widen", x)
    return x + positions.unsqueeze(3)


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


def _contracted(a: Tensor, b: Tensor, axis: int) -> Tensor:
    """`(a * b).sum(axis)`, a slice at a time. The whole product would not fit in the cache."""
    first, *others = zip(a.unbind(axis), b.unbind(axis), strict=True)
    total = first[0] * first[1]
    for x, y in others:
        total += x * y
    return total


class _Attention(torch.autograd.Function):
    """Differentiated by hand. Within it, all axes are (N, head, feature, query, key, batch)."""

    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
        q, k, v = q.unsqueeze(KEY), k.unsqueeze(QUERY), v.unsqueeze(QUERY)
        scores = torch.add(mask, _contracted(q, k, FEATURE), alpha=q.shape[FEATURE] ** -0.5)
        shares = scores.unsqueeze(FEATURE).softmax(KEY)
        ctx.save_for_backward(q, k, v, shares)
        return _contracted(shares, v, KEY)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (q, k, v, shares), d_output = ctx.saved_tensors, gradients[0].unsqueeze(KEY)
        d_shares = _contracted(d_output, v, FEATURE).unsqueeze(FEATURE)
        d_scores = torch.ops.aten._softmax_backward_data(d_shares, shares, KEY, shares.dtype)
        d_scores *= q.shape[FEATURE] ** -0.5
        d_q, d_k = _contracted(d_scores, k, KEY), _contracted(d_scores, q, QUERY)
        return d_q, d_k, _contracted(shares, d_output, QUERY), None


def attention(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """`mask` is added to the scores, which are (N, head, query, key, batch)."""
    by_head = (torch.unflatten(x, 1, (HEADS, -1)) for x in (queries, keys, values))
    mixed: Tensor = _Attention.apply(*by_head, mask)  # type: ignore[no-untyped-call]
    return mixed.flatten(1, 2)


def self_attention(weights: Weights, layer: str, x: Tensor, mask: Tensor, queries: int) -> Tensor:
    """From the first `queries` positions."""
    q, k, v = norm_then_linear(weights, f"{layer}.attention_norm", f"{layer}.qkv", x).chunk(3, 1)
    return linear(weights, f"{layer}.out", attention(q[:, :, :queries], k, v, mask))


def feed_forward(weights: Weights, layer: str, x: Tensor) -> Tensor:
    hidden = norm_then_linear(weights, f"{layer}.feed_norm", f"{layer}.up", x)
    return linear(weights, f"{layer}.down", hidden.relu())
