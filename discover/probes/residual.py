"""Residual: what a TPR leaves unexplained, and whether pairs of bindings explain it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from discover.probes.features import SumOfFeatures, pairs_of_bindings
from discover.probes.fit import r2
from discover.probes.study import Description, Encoder, Sample, Score, Study
from discover.subjects.subject import Row, Subject
from discover.tpr.inputs import Array


@dataclass(frozen=True)
class Residual:
    share: Score  # Of the states' variance
    predictable: Score  # R² of predicting it from pairs of bindings
    predictable_if_planted: Score  # The same, on states that are made of such pairs


def left_by(study: Study[Subject], description: Description[Encoder]) -> Study[Subject]:
    """The same rows, with what the description leaves of their states."""
    real = np.concatenate([study.fit.states, study.test.states])
    return study.with_states(real - study.fitted(description).encode(study.rows))


@dataclass(frozen=True)
class OnTopOf:
    """One description, fitted to what another leaves."""

    added: Description[Encoder]
    base: Description[Encoder]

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


def residual(study: Study[Subject], description: Description[Encoder]) -> Residual:
    predictor = SumOfFeatures(pairs_of_bindings)
    # The square of a sum of bindings is made of their pairs, so the predictor must find it.
    squares = study.with_states(np.square(study.fitted(description).encode(study.rows)))
    return Residual(
        share=1 - r2(study, description),
        predictable=r2(left_by(study, description), predictor),
        predictable_if_planted=r2(left_by(squares, description), predictor),
    )
