"""Residual: what a TPR leaves unexplained, and whether pairs of bindings explain it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from discover.auditor.analyses.holdout import Encoder, Estimator, Holdout, Sample
from discover.auditor.subject import Row, Subject
from discover.tpr.inputs import Array


def left_by(holdout: Holdout[Subject], estimator: Estimator[Encoder]) -> Holdout[Subject]:
    """The same rows, with what the estimator leaves of their states."""
    real = np.concatenate([holdout.fit.states, holdout.test.states])
    return holdout.with_states(real - holdout.fitted(estimator).encode(holdout.rows))


@dataclass(frozen=True)
class OnTopOf:
    """One estimator, fitted to what another leaves."""

    added: Estimator[Encoder]
    base: Estimator[Encoder]

    def fit(self, sample: Sample, rng: np.random.Generator) -> "_Sum":
        base = sample.once(self.base, lambda: self.base.fit(sample, rng))
        left = Sample(sample.rows, sample.states - base.encode(sample.rows))
        return _Sum(base, self.added.fit(left, rng))


@dataclass(frozen=True)
class _Sum:
    first: Encoder
    second: Encoder

    def encode(self, rows: Sequence[Row]) -> Array:
        return np.asarray(self.first.encode(rows) + self.second.encode(rows))
