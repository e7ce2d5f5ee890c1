"""A linear readout of the word in each slot, which stands in for a decoder."""

from dataclasses import dataclass

import numpy as np

from discover.experiments.templates import Words
from discover.tpr.inputs import Array

RIDGES = (1e-3, 1e-1, 1e1, 1e2, 1e3)


@dataclass(frozen=True)
class Readout:
    """Ridge regression onto one-hot words, from states that are already standardised."""

    words: list[str]
    weights: Array  # (d, slots × words)
    bias: Array

    @classmethod
    def fit(cls, rows: list[Words], states: Array) -> "Readout":
        words = sorted({word for row in rows for word in row})
        wanted = (np.array(rows)[:, :, None] == np.array(words)).reshape(len(rows), -1) * 1.0
        centred = wanted - wanted.mean(0)
        left, sizes, right = np.linalg.svd(states - states.mean(0), full_matrices=False)

        def left_out_error(ridge: float) -> float:
            hat = (left * (sizes**2 / (sizes**2 + ridge))) @ left.T + 1 / len(rows)
            return float(np.square((centred - hat @ centred) / (1 - np.diag(hat))[:, None]).sum())

        ridge = min(RIDGES, key=left_out_error)
        weights = (right.T * (sizes / (sizes**2 + ridge))) @ left.T @ centred
        return cls(words, weights, wanted.mean(0) - states.mean(0) @ weights)

    def read(self, states: Array) -> list[Words]:
        scores = (states @ self.weights + self.bias).reshape(len(states), -1, len(self.words))
        return [tuple(self.words[i] for i in row) for row in scores.argmax(2)]

    def accuracy(self, states: Array, rows: list[Words]) -> float:
        """The share of rows with every slot right."""
        return sum(map(tuple.__eq__, self.read(states), rows)) / len(rows)
