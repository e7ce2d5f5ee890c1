"""A baseline that assumes nothing: one hidden layer over the padded symbols."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from torch.nn import functional

from discover.auditor.analyses.holdout import Sample
from discover.auditor.subjects import Row
from discover.runs.arrays import Array
from discover.study.networks.layers import linear_weights
from discover.study.networks.spec import Recipe
from discover.study.networks.training import batch_rows, optimiser_for

HIDDEN = 96  # On our networks, about as many parameters as the pair table
RECIPE = Recipe(steps=1500, learning_rate=0.02, batch_size=128, weight_decay=0.01, one_cycle=True)


@dataclass(frozen=True)
class MLPRival:
    seed: int

    def fit(self, sample: Sample, rng: np.random.Generator) -> "FittedMLP":
        generator = torch.Generator().manual_seed(self.seed)
        mlp = FittedMLP(sample, generator)
        inputs = mlp.one_hot(sample.rows)
        wanted = torch.from_numpy((sample.states - mlp.mean) / mlp.scale).float()
        optimiser, schedule = optimiser_for(mlp.weights, RECIPE)
        for batch in islice(batch_rows(len(inputs), RECIPE, generator), RECIPE.steps):
            optimiser.zero_grad()
            functional.mse_loss(mlp.forward(inputs[batch]), wanted[batch]).backward()
            optimiser.step()
            schedule.step()
        return mlp


class FittedMLP:
    def __init__(self, sample: Sample, generator: torch.Generator) -> None:
        symbols = sorted({symbol for row in sample.rows for symbol in row.symbols}, key=_order)
        # Number 0 is for padding, and for symbols that the fit never saw.
        self._numbers = {symbol: number for number, symbol in enumerate(symbols, start=1)}
        self._longest = max(len(row.symbols) for row in sample.rows)
        self.mean = sample.states.mean(0)
        self.scale = sample.states.std(0).mean()
        layers = linear_weights(generator, "up", self._longest * (len(symbols) + 1), HIDDEN)
        layers |= linear_weights(generator, "down", HIDDEN, len(self.mean))
        self.weights = [weight.requires_grad_() for weight in layers.values()]

    @property
    def n_parameters(self) -> int:
        return sum(weight.numel() for weight in self.weights)

    def one_hot(self, rows: Sequence[Row]) -> torch.Tensor:
        numbers = np.zeros((len(rows), self._longest), dtype=np.int64)
        for padded, row in zip(numbers, rows, strict=True):
            known = [self._numbers.get(symbol, 0) for symbol in row.symbols[: self._longest]]
            padded[: len(known)] = known
        one_hot = functional.one_hot(torch.from_numpy(numbers), len(self._numbers) + 1)
        return one_hot.flatten(1).float()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        up, up_bias, down, down_bias = self.weights
        hidden = functional.gelu(functional.linear(inputs, up, up_bias))
        return functional.linear(hidden, down, down_bias)

    def encode(self, rows: Sequence[Row]) -> Array:
        standardised = self.forward(self.one_hot(rows)).detach().numpy()
        return np.asarray(standardised * self.scale + self.mean)


def _order(symbol: Hashable) -> tuple[bool, Hashable]:
    """Ints and strings cannot be compared with each other."""
    return isinstance(symbol, str), symbol
