"""The notebook's encoder-decoder: one shared embedding, two GRUs and a linear head."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from discover.study.networks.layers import Weights, embedded, linear_weights, one_hot, uniform
from discover.study.networks.spec import Spec
from discover.study.networks.tasks import PAD, vocabulary_size

aten = torch.ops.aten


class _Recurrence(torch.autograd.Function):
    """`torch.nn.GRU` over a few input features, differentiated by hand.

    Autograd would record a dozen nodes per time step, which cost more than their arithmetic.
    """

    @staticmethod
    def forward(
        ctx: Any, recurrent: Tensor, new_table: Tensor, symbols: Tensor, start: Tensor | None
    ) -> Tensor:
        # recurrent (N, 3d, d + features) maps [state; symbol] to the reset gate, the update gate
        # and what the new gate recalls. symbols is (time, N, features, batch).
        # start is (N, d, batch), or None for zeros. The result is (time, N, d, batch).
        time, networks, _, batch = symbols.shape
        d = new_table.shape[1]
        joined = symbols.new_empty(time + 1, networks, recurrent.shape[2], batch)
        joined[:time, :, d:] = symbols
        joined[0, :, :d] = 0 if start is None else start
        states = joined[:, :, :d].unbind()
        ctx.steps = []
        for t, symbol in enumerate(symbols):
            columns = slice(d if t == 0 and start is None else 0, None)  # Zeros need no product.
            inputs = joined[t, :, columns]
            gates = torch.bmm(recurrent[..., columns], inputs)
            gates[:, : 2 * d].sigmoid_()
            reset, update, recalled = gates.chunk(3, dim=1)
            new = torch.bmm(new_table, symbol).addcmul_(reset, recalled)
            new.mul_(2).sigmoid_().mul_(2).sub_(1)  # tanh, at half of its cost on a CPU
            change = states[t] - new
            torch.addcmul(new, update, change, out=states[t + 1])
            ctx.steps.append((columns, inputs, symbol, reset, update, recalled, new, change))
        ctx.save_for_backward(recurrent, new_table)
        return joined[1:, :, :d]

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        recurrent, new_table = ctx.saved_tensors
        d = new_table.shape[1]
        to_state = recurrent[..., :d].mT.contiguous()
        # Both are summed as transposes, the quicker way round for these shapes.
        d_recurrent = recurrent.new_zeros(recurrent.mT.shape)
        d_table = new_table.new_zeros(new_table.mT.shape)
        d_state = gradients[0].new_zeros(gradients[0].shape[1:])
        d_gates = d_state.new_empty(len(d_state), 3 * d, d_state.shape[2])
        d_reset, d_update, d_recalled = d_gates.chunk(3, dim=1)
        d_symbols = []
        for step, d_output in zip(ctx.steps[::-1], gradients[0].unbind()[::-1], strict=True):
            columns, inputs, symbol, reset, update, recalled, new, change = step
            d_state += d_output
            d_kept = d_state * update
            aten.sigmoid_backward(d_state * change, update, grad_input=d_update)
            d_new = aten.tanh_backward(d_state.sub_(d_kept), new)
            aten.sigmoid_backward(d_new * recalled, reset, grad_input=d_reset)
            torch.mul(d_new, reset, out=d_recalled)
            d_table.baddbmm_(symbol, d_new.mT)
            d_recurrent[:, columns].baddbmm_(inputs, d_gates.mT)
            if ctx.needs_input_grad[2]:
                d_symbols.append((new_table.mT @ d_new).baddbmm_(recurrent[..., d:].mT, d_gates))
            if columns.start == 0:
                d_state = d_kept.baddbmm_(to_state, d_gates)
        d_inputs = torch.stack(d_symbols[::-1]) if d_symbols else None
        return d_recurrent.mT, d_table.mT, d_inputs, d_state if ctx.needs_input_grad[3] else None


@dataclass(frozen=True)
class GRU:
    vocabulary: int
    width: int
    embedding: int | None = field(default=None, kw_only=True)

    rows_per_stack = 2560

    @classmethod
    def of(cls, spec: Spec) -> "GRU":
        return cls(vocabulary_size(spec), spec.width, embedding=spec.embedding)

    @property
    def seconds_per_token(self) -> float:
        return 2e-7 + 3.6e-8 * self.width

    def initial_weights(self, generator: torch.Generator) -> Weights:
        """The draws that the stock modules make, in the order that the notebook builds them."""
        d, inputs = self.width, self.embedding or self.width
        weights = {"embedding.weight": torch.randn(self.vocabulary, inputs, generator=generator)}
        for half in ("encoder", "decoder"):
            for name, size in (("weight_ih_l0", inputs), ("weight_hh_l0", d)):
                weights[f"{half}.{name}"] = uniform(generator, d, 3 * d, size)
            for name in ("bias_ih_l0", "bias_hh_l0"):
                weights[f"{half}.{name}"] = uniform(generator, d, 3 * d)
        return weights | linear_weights(generator, "head", d, self.vocabulary)

    def encode(self, weights: Weights, tokens: Tensor) -> Tensor:
        states = self._run(weights, "encoder", tokens, None)
        last = (tokens != PAD).sum(1) - 1
        return (states * one_hot(last, len(states), states).transpose(0, 1).unsqueeze(2)).sum(0)

    def decode(self, weights: Weights, states: Tensor, fed: Tensor) -> Tensor:
        outputs = self._run(weights, "decoder", fed, states)
        logits = weights["head.weight"] @ outputs + weights["head.bias"].unsqueeze(2)
        return logits.permute(1, 2, 0, 3)

    def _run(self, weights: Weights, half: str, tokens: Tensor, start: Tensor | None) -> Tensor:
        to_gates = weights[f"{half}.weight_ih_l0"]
        bias, hidden_bias = (weights[f"{half}.bias_{n}_l0"].unsqueeze(2) for n in ("ih", "hh"))
        if self.embedding:  # A symbol is its embedding and a 1, which carries both biases.
            symbols = pad(embedded(weights, tokens), (0, 0, 0, 0, 0, 1), value=1.0)
            table, hidden_bias = (
                torch.cat([to_gates, bias], 2),
                pad(hidden_bias, (self.embedding, 0)),
            )
        else:  # Few symbols are quicker one-hot. Each column then carries both biases.
            symbols = one_hot(tokens, self.vocabulary, bias)
            table = torch.baddbmm(bias, to_gates, weights["embedding.weight"].mT)
        gate_table, new_table = table.split([2 * self.width, self.width], dim=1)
        by_symbol = pad(gate_table, (0, 0, 0, self.width)) + hidden_bias
        recurrent = torch.cat([weights[f"{half}.weight_hh_l0"], by_symbol], dim=2)
        by_time = symbols.permute(2, 0, 1, 3)
        states: Tensor = _Recurrence.apply(recurrent, new_table, by_time, start)  # type: ignore[no-untyped-call]
        return states
