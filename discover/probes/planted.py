"""Planted states: ideals, which are a TPR by construction, and impostors, which only look it.

If even an ideal falls short, the fault is in the test or its rows, and not in the subject.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from discover.probes.descriptions import Assignment, FittedTPR, counts_of, roles_of
from discover.probes.edits import neighbours
from discover.probes.fit import r2
from discover.probes.study import Description, Encoder, Score, Study, sample_of
from discover.subjects.subject import Row, Runnable, Subject
from discover.tpr.bindings import Factors
from discover.tpr.inputs import Array
from discover.tpr.model import TPR

FULL_RANK = 256  # A side of more entries is planted with so many dims, to bound its memory.
ROWS_PER_READING = 50  # Each has up to a few hundred neighbours.


def rescaled(directions: Array, like: Array) -> Array:
    """Make each vector of `directions` as long as that vector of `like`."""
    lengths = np.maximum(np.linalg.norm(directions, axis=-1, keepdims=True), 1e-30)
    return np.asarray(directions * (np.linalg.norm(like, axis=-1, keepdims=True) / lengths))


def matched_noise(changes: Array, rng: np.random.Generator) -> Array:
    """Draw a direction for each row and site, as long as the change there."""
    return rescaled(rng.standard_normal(changes.shape, dtype=changes.dtype), like=changes)


def drawn_tpr(
    study: Study[Subject], scheme: Assignment, role_dim: int | None, filler_dim: int | None
) -> FittedTPR:
    """Draw a TPR for the study's rows, whose dims are all equally strong. None is full rank."""
    counts, width = counts_of(scheme, study.rows), study.fit.states.shape[-1]
    rng = study.rng("drawn TPR")
    roles, fillers = (
        np.linalg.qr(rng.normal(size=(len(names), dim or min(len(names), FULL_RANK))))[0]
        for names, dim in ((counts.roles, role_dim), (counts.fillers, filler_dim))
    )
    factors = Factors(roles, fillers, rng.normal(size=(roles.shape[1], fillers.shape[1], width)))
    names = tuple(counts.roles), tuple(counts.fillers)
    return FittedTPR(scheme, TPR(roles_of(scheme), *names, np.zeros(width), 0.0, True, factors))


def drawn_table(study: Study[Subject], scheme: Assignment) -> Array:
    """Draw states for the study's rows that add up over pairs, which have nothing in common."""
    matrix, width = counts_of(scheme, study.rows).matrix, study.fit.states.shape[-1]
    return np.asarray(matrix @ study.rng("drawn table").normal(size=(matrix.shape[1], width)))


def with_noise(study: Study[Subject], states: Array, noise: float) -> Study[Subject]:
    """Put these states in place of the subject's, with that share of their variance as noise."""
    signal = np.sqrt((1 - noise) / (states.var(0).mean() or 1.0)) * (states - states.mean(0))
    return study.with_states(signal + noise**0.5 * study.rng("noise").normal(size=states.shape))


def as_if_exact(study: Study[Subject], description: Description[Encoder]) -> Study[Subject]:
    """Put what the description gives for each row in place of its state."""
    return study.with_states(study.fitted(description).encode(study.rows))


def r2_if_exact(study: Study[Subject], description: Description[Encoder]) -> Score:
    """This is under 1 only if the rows are too few, or the fit misses its optimum."""
    return r2(as_if_exact(study, description), description)


@dataclass(frozen=True)
class TrueTPR:
    """A stand-in for a subject: an exact TPR, with the subject's answers and its mistakes.

    The TPR is drawn afresh. One that was fitted to the subject would share its shortfall.
    """

    original: Runnable
    tpr: Encoder
    alphabet: Sequence[Hashable]

    def in_place_of(self, study: Study[Runnable]) -> Study[Runnable]:
        """A study of this subject, on the other's rows."""
        fit, test = sample_of(self, study.fit.rows), sample_of(self, study.test.rows)
        return replace(study, subject=self, fit=fit, test=test)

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
        """Whether each state is nearer to its row's than to that of any row one edit away."""
        groups = [[row, *neighbours(row, self.alphabet)] for row in rows]
        encoded = self.tpr.encode([row for group in groups for row in group])
        ends = np.cumsum(list(map(len, groups)))[:-1]
        is_read = []
        for state, candidates in zip(states, np.split(encoded, ends), strict=True):
            distances = np.square(candidates - state).reshape(len(candidates), -1).sum(1)
            is_read.append(distances[0] < distances[1:].min(initial=np.inf))
        return np.array(is_read)
