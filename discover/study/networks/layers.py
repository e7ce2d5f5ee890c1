"""Building blocks for a stack of networks that run side by side.

Weights have a leading axis N, one entry per network. Activations are (N, features, time, batch):
with the batch last, every small axis is sliced and summed in long contiguous runs.
"""

from typing import Protocol

import torch
from torch import Tensor

Weights = dict[str, Tensor]


class Architecture(Protocol):
    @property
    def rows_per_stack(self) -> int:
        """Rows a step, over all its networks. More would fall out of the processor's cache."""

    @property
    def seconds_per_token(self) -> float:
        """A rough cost of training, to order the work and to tell people how long to wait."""

    def initial_weights(self, generator: torch.Generator) -> Weights:
        """One network's weights, without the axis N."""

    def encode(self, weights: Weights, tokens: Tensor) -> Tensor:
        """(N, time, batch) padded inputs → (N, width, batch) states, or one for each token."""

    def decode(self, weights: Weights, states: Tensor, fed: Tensor) -> Tensor:
        """States and (N, time, batch) tokens → (N, vocabulary, time, batch) next-token logits."""


def uniform(generator: torch.Generator, fan_in: int, *shape: int) -> Tensor:
    """torch's default initialisation of linear and recurrent layers."""
    bound = fan_in**-0.5
    return torch.empty(shape).uniform_(-bound, bound, generator=generator)


def linear_weights(generator: torch.Generator, name: str, inputs: int, outputs: int) -> Weights:
    return {
        f"{name}.weight": uniform(generator, inputs, outputs, inputs),
        f"{name}.bias": uniform(generator, inputs, outputs),
    }


def linear(weights: Weights, name: str, x: Tensor) -> Tensor:
    y = torch.baddbmm(weights[f"{name}.bias"].unsqueeze(2), weights[f"{name}.weight"], x.flatten(2))
    return torch.unflatten(y, 2, x.shape[2:])


def one_hot(tokens: Tensor, size: int, like: Tensor) -> Tensor:
    """(N, …) ids → (N, size, …). A product with this is quicker to differentiate than a look-up."""
    shape = (tokens.shape[0], size, *tokens.shape[1:])
    return like.new_zeros(shape).scatter_(1, tokens.unsqueeze(1), 1.0)


def embedded(weights: Weights, tokens: Tensor) -> Tensor:
    """(N, time, batch) ids → (N, features, time, batch)."""
    table = weights["embedding.weight"]
    symbols = torch.bmm(table.mT, one_hot(tokens, table.shape[1], table).flatten(2))
    return torch.unflatten(symbols, 2, tokens.shape[1:])
