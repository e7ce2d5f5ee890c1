"""Score an assignment of roles: roughly and at once, or by an exact fit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from discover.runs.arrays import Array
from discover.tpr.context.tokens import FlatSequences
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
class RoleTrial:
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
        self._lengths = np.bincount(tokens.row, minlength=len(states))
        self._states = states
        self.of_a_bag = self.exact(np.zeros_like(tokens.ids))
        self._states = self.of_a_bag.left

    def exact(self, roles: Array) -> RoleTrial:
        pairs = numbered(roles, self.tokens.ids)
        counts = _counts(pairs, self._lengths, pairs.max() + 1)
        fitted, _ = tuning(counts, self._states, self._aside)
        left = self._states - fitted.predict(counts)
        return RoleTrial(
            left.astype(np.float32), np.square(left[self._aside]).sum(1), fitted.vectors
        )

    def rough(self, left: Array) -> Callable[[Array], float]:
        """Give a score for roles: what one step of a fit to `left` gains on the rows set aside."""
        left_to_fit, left_aside = left[~self._aside], left[self._aside]
        is_aside = self._aside[self.tokens.row]
        to_fit, aside = np.flatnonzero(~is_aside), np.flatnonzero(is_aside)
        lengths_to_fit, lengths_aside = self._lengths[~self._aside], self._lengths[self._aside]

        def score(roles: Array) -> float:
            pairs = numbered(roles, self.tokens.ids)
            width = pairs.max() + 1
            sums = _counts(pairs[to_fit], lengths_to_fit, width).T @ left_to_fit
            sizes = np.bincount(pairs[to_fit], minlength=width).astype(np.float32) + SHRINKING
            predicted = _counts(pairs[aside], lengths_aside, width) @ (sums / sizes[:, None])
            predicted -= predicted.mean(0)
            overlap = max(float(np.vdot(predicted, left_aside)), 0.0)
            return overlap**2 / (float(np.vdot(predicted, predicted)) or 1.0) / len(predicted)

        return score


def _counts(pairs: Array, lengths: Array, width: int) -> sparse.csr_matrix:
    """From each token's pair, and each row's number of tokens."""
    starts = np.concatenate([[0], lengths.cumsum()])
    ones = np.ones(len(pairs), np.float32)
    return sparse.csr_matrix((ones, pairs, starts), shape=(len(lengths), width))
