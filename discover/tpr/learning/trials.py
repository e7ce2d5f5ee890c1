"""Score an assignment of roles: roughly and at once, or by an exact fit."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from discover.tpr.context.tokens import FlatSequences
from discover.tpr.inputs import Array
from discover.tpr.ridge import tuning

SHRINKING = 3  # In rows, for a rough score


def numbered(*columns: Array) -> Array:
    """A number from 0 for each distinct set of values, in their order."""
    first, *others = (column - column.min() for column in columns)
    codes = first.astype(int)
    for values in others:
        codes = _ranks(codes * (values.max() + 1) + values)
    return codes if others else _ranks(codes)


def _ranks(codes: Array) -> Array:
    if codes.max() > 8 * len(codes):
        return np.unique(codes, return_inverse=True)[1]
    return np.asarray((np.cumsum(np.bincount(codes) > 0) - 1)[codes])


@dataclass(frozen=True)
class Trial:
    left: Array  # Of every row's state
    errors: Array  # Of the rows that were set aside
    vectors: Array  # Of each pair

    @property
    def error(self) -> float:
        return float(self.errors.mean())


class Trials:
    """Roles are fitted to what a bag of words leaves, and scored on the rows set `aside`."""

    def __init__(self, tokens: FlatSequences, states: Array, aside: Array) -> None:
        self.tokens = tokens
        self._aside = aside
        self._starts = np.searchsorted(tokens.row, np.arange(len(states) + 1))
        self._states = states
        self.of_a_bag = self.exact(np.zeros_like(tokens.ids))
        self._states = self.of_a_bag.left

    def exact(self, roles: Array) -> Trial:
        counts = self._counts(roles)
        fitted, _ = tuning(counts, self._states, self._aside)
        left = self._states - fitted.predict(counts)
        return Trial(left.astype(np.float32), np.square(left[self._aside]).sum(1), fitted.vectors)

    def rough(self, roles: Array, left: Array) -> float:
        """What one step of a fit would gain on the rows set aside."""
        counts = self._counts(roles)
        is_fitted = (~self._aside).astype(np.float32)
        sizes = counts.T @ is_fitted + SHRINKING
        predicted = (counts @ (counts.T @ (left * is_fitted[:, None]) / sizes[:, None]))[
            self._aside
        ]
        predicted -= predicted.mean(0)
        overlap = max(float(np.vdot(predicted, left[self._aside])), 0.0)
        return overlap**2 / (float(np.vdot(predicted, predicted)) or 1.0) / len(predicted)

    def _counts(self, roles: Array) -> sparse.csr_matrix:
        pairs = numbered(roles, self.tokens.ids)
        return sparse.csr_matrix((np.ones(len(pairs), np.float32), pairs, self._starts.copy()))
