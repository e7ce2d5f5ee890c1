"""How far predicted states are from real ones: the project's one R²."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from discover.runs.arrays import Array

# Of the variance. Less than this is rounding, which nothing should be credited with explaining.
LEAST_LEFT = 1e-4


def share(r2: float | Array, simpler: float | Array) -> Array:
    """Give a gain in R² as a share of what a simpler account leaves."""
    return np.asarray((r2 - simpler) / np.maximum(1 - simpler, LEAST_LEFT))


@dataclass(frozen=True)
class Errors:
    by_row: Array  # Each row's squared error, averaged over dimensions
    variance: float  # Of the real states around their own mean, averaged over dimensions

    @classmethod
    def of(cls, predicted: Array, real: Array) -> "Errors":
        return cls.over([(predicted, real)])

    @classmethod
    def over(cls, batches: Iterable[tuple[Array, Array]]) -> "Errors":
        """From (predicted, real) states that come a batch at a time."""
        errors, squares, sums = [], [], []
        origin = None
        for predicted, real in batches:
            # Measured from the first row, so that a large offset does not swamp the variance.
            origin = real[0] if origin is None else origin
            errors.append(np.square(real - predicted).mean(1))
            squares.append(np.square(real - origin).sum(0))
            sums.append((real - origin).sum(0))
        by_row = np.concatenate(errors)
        mean = np.sum(sums, axis=0) / len(by_row)
        variances = np.sum(squares, axis=0) / len(by_row) - np.square(mean)
        return cls(by_row, float(variances.mean()))

    @property
    def mse(self) -> float:
        return float(self.by_row.mean())

    @property
    def r2_by_row(self) -> Array:
        """Their mean over any rows is those rows' R², against the variance of all rows."""
        if self.variance <= 0:
            raise ValueError("states do not vary from row to row, so R² is undefined")
        return 1 - self.by_row / self.variance

    @property
    def r2(self) -> float:
        return float(self.r2_by_row.mean())
