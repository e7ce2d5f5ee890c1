"""Ridge regression on sparse counts, with its strength chosen on rows that are set aside."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from discover.tpr.inputs import Array
from discover.tpr.problem import conjugate_gradients, solve_symmetric

# In rows: a feature that was seen n times keeps about n / (n + strength) of its vector.
STRENGTHS = (100, 25, 6, 1.5, 0.4, 0.05, 1e-5)
DENSE_FEATURES = 800
NUMBERS_PER_SOLVE = 2**22


@dataclass(frozen=True)
class Linear:
    vectors: Array  # (features, width)
    bias: Array

    def predict(self, counts: sparse.csr_matrix) -> Array:
        return np.asarray(counts @ self.vectors + self.bias)


class _Regression:
    def __init__(self, counts: sparse.csr_matrix, states: Array) -> None:
        self._is_dense = counts.shape[1] <= DENSE_FEATURES
        # An iterative solve is bound by memory, and stops long before float32's precision matters.
        dtype = np.float64 if self._is_dense else np.float32
        self._counts = counts.astype(dtype)
        self._counts.sum_duplicates()
        self._transposed = self._counts.T.tocsr()
        self._mean = states.mean(0)
        self._scale = float((states - self._mean).std()) or 1.0
        self._mean_counts = np.asarray(counts.mean(0)).ravel()
        self._cross = self._transposed @ ((states - self._mean) / self._scale).astype(dtype)
        if self._is_dense:
            by_chance = len(states) * np.outer(self._mean_counts, self._mean_counts)
            self._gram = (self._transposed @ self._counts).toarray() - by_chance

    def solve(self, strength: float, start: Linear, tolerance: float) -> Linear:
        if self._is_dense:
            vectors = solve_symmetric(self._gram.copy(), self._cross, strength)
        else:
            vectors = (start.vectors / self._scale).astype(np.float32)
            step = max(32, NUMBERS_PER_SOLVE // len(vectors))
            for columns in (slice(i, i + step) for i in range(0, vectors.shape[1], step)):
                vectors[:, columns] += self._step(vectors[:, columns], columns, strength, tolerance)
        vectors *= self._scale
        return Linear(vectors, self._mean - self._mean_counts.astype(vectors.dtype) @ vectors)

    def _step(self, start: Array, columns: slice, strength: float, tolerance: float) -> Array:
        diagonal = np.asarray(self._transposed.power(2).sum(1)) + np.float32(strength)

        def apply(vectors: Array) -> Array:
            summed = self._counts @ vectors
            return np.asarray(self._transposed @ (summed - summed.mean(0)) + strength * vectors)

        left = self._cross[:, columns] - apply(start)
        return conjugate_gradients(apply, lambda x: x / diagonal, left, tolerance, steps=40)[0]


def tuning(counts: sparse.csr_matrix, states: Array, aside: Array) -> tuple[Linear, float]:
    """The best fit of the other rows, and its strength: from the top, until these gain no more."""
    trial = _Regression(counts[~aside], states[~aside])
    scored = counts[aside]
    nothing = np.zeros((counts.shape[1], states.shape[1]), np.float32)
    best, chosen = Linear(nothing, states[~aside].mean(0)), np.inf
    least = np.square(states[aside] - best.bias).sum()
    for strength in STRENGTHS:
        fitted = trial.solve(strength, best, tolerance=0.05)
        error = np.square(states[aside] - fitted.predict(scored)).sum()
        if error >= least:
            break
        best, chosen, least = fitted, strength, error
    return best, chosen


def tuned_ridge(counts: sparse.csr_matrix, states: Array, to_tune_on: Array) -> Linear:
    """Of all the rows."""
    best, strength = tuning(counts, states, to_tune_on)
    if strength == np.inf:
        return Linear(best.vectors, states.mean(0))
    return _Regression(counts, states).solve(strength, best, tolerance=0.01)
