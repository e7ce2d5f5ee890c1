"""Draw synthetic states for positive controls, which we call ideals: TPRs by construction.

If even an ideal falls short, the fault is in the test or its rows, and not in the subject.
"""

import numpy as np

from discover.auditor.analyses.estimators import Assignment, FittedTPR, counts_of, roles_of
from discover.auditor.analyses.holdout import Holdout
from discover.auditor.subjects import Subject
from discover.runs.arrays import Array
from discover.tpr.bindings import Factors
from discover.tpr.model import TPR

FULL_RANK = 256  # The most dims of a synthetic TPR's roles or fillers, to bound its memory


def rescaled(directions: Array, like: Array) -> Array:
    """Make each vector of `directions` as long as that vector of `like`."""
    lengths = np.maximum(np.linalg.norm(directions, axis=-1, keepdims=True), 1e-30)
    return np.asarray(directions * (np.linalg.norm(like, axis=-1, keepdims=True) / lengths))


def matched_noise(changes: Array, rng: np.random.Generator) -> Array:
    """Draw a direction for each row and site, as long as the change there."""
    return rescaled(rng.standard_normal(changes.shape, dtype=changes.dtype), like=changes)


def drawn_tpr(
    holdout: Holdout[Subject], scheme: Assignment, role_dim: int | None, filler_dim: int | None
) -> FittedTPR:
    """Draw a TPR for the hold-out's rows, whose dims are all equally strong. None is full rank."""
    counts, width = counts_of(scheme, holdout.rows), holdout.fit.states.shape[-1]
    rng = holdout.rng("drawn TPR")
    roles, fillers = (
        np.linalg.qr(rng.normal(size=(len(names), dim or min(len(names), FULL_RANK))))[0]
        for names, dim in ((counts.roles, role_dim), (counts.fillers, filler_dim))
    )
    factors = Factors(roles, fillers, rng.normal(size=(roles.shape[1], fillers.shape[1], width)))
    names = tuple(counts.roles), tuple(counts.fillers)
    return FittedTPR(scheme, TPR(roles_of(scheme), *names, np.zeros(width), 0.0, True, factors))


def drawn_table(holdout: Holdout[Subject], scheme: Assignment) -> Array:
    """Draw states for the hold-out's rows that add up over pairs, which have nothing in common."""
    matrix, width = counts_of(scheme, holdout.rows).matrix, holdout.fit.states.shape[-1]
    return np.asarray(matrix @ holdout.rng("drawn table").normal(size=(matrix.shape[1], width)))


def with_noise(holdout: Holdout[Subject], states: Array, noise: float) -> Holdout[Subject]:
    """Put these states in place of the subject's, with that share of their variance as noise."""
    signal = np.sqrt((1 - noise) / (states.var(0).mean() or 1.0)) * (states - states.mean(0))
    return holdout.with_states(signal + noise**0.5 * holdout.rng("noise").normal(size=states.shape))
