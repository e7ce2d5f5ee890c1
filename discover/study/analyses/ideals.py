"""Positive controls for our networks: subjects whose states are exactly a TPR."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from discover.auditor.analyses.holdout import Encoder, Estimator, Holdout, Score, sample_of
from discover.auditor.analyses.scores import r2
from discover.auditor.subjects import Row, Runnable, Subject
from discover.runs.arrays import Array
from discover.study.analyses.edits import neighbours

ROWS_PER_READING = 50  # Each has up to a few hundred neighbours.


def r2_if_exact(holdout: Holdout[Subject], estimator: Estimator[Encoder]) -> Score:
    """This is under 1 only if the rows are too few, or the fit misses its optimum."""
    return r2(holdout.with_states(holdout.fitted(estimator).encode(holdout.rows)), estimator)


@dataclass(frozen=True)
class TrueTPR:
    """A stand-in for a subject: an exact TPR, with the subject's answers and its mistakes.

    The TPR is drawn afresh. One that was fitted to the subject would share its shortfall.
    """

    original: Runnable
    tpr: Encoder
    alphabet: Sequence[Hashable]

    def in_place_of(self, holdout: Holdout[Runnable]) -> Holdout[Runnable]:
        """Return a hold-out of this subject, on the other's rows."""
        fit, test = sample_of(self, holdout.fit.rows), sample_of(self, holdout.test.rows)
        return replace(holdout, subject=self, fit=fit, test=test)

    def states(self, rows: Sequence[Row]) -> Array:
        return self.tpr.encode(rows)

    def answers(self, rows: Sequence[Row]) -> list[object]:
        return self.original.answers(rows)

    def run(self, states: Array, inputs: Sequence[Row], wanted: Sequence[Row]) -> Array:
        """It scores as the subject does on a row, provided that the state reads as that row."""
        starts = range(0, len(wanted), ROWS_PER_READING)
        batches = (slice(start, start + ROWS_PER_READING) for start in starts)
        is_read = np.concatenate([self._reads_as(states[b], wanted[b]) for b in batches])
        return np.asarray(is_read * self.original.run(self.original.states(wanted), wanted, wanted))

    def _reads_as(self, states: Array, rows: Sequence[Row]) -> Array:
        """Return whether each state is nearer its row's than that of any row one edit away."""
        groups = [[row, *neighbours(row, self.alphabet)] for row in rows]
        encoded = self.tpr.encode([row for group in groups for row in group])
        ends = np.cumsum(list(map(len, groups)))[:-1]
        is_read = []
        for state, candidates in zip(states, np.split(encoded, ends), strict=True):
            distances = np.square(candidates - state).reshape(len(candidates), -1).sum(1)
            is_read.append(distances[0] < distances[1:].min(initial=np.inf))
        return np.array(is_read)
