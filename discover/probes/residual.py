"""Residual: what a TPR leaves unexplained, and whether pairs of bindings explain it."""

from dataclasses import dataclass

import numpy as np

from discover.probes.features import SumOfFeatures, pairs_of_bindings
from discover.probes.fit import r2
from discover.probes.study import Description, Encoder, Score, Study
from discover.subjects.subject import Subject


@dataclass(frozen=True)
class Residual:
    share: Score  # Of the states' variance
    predictable: Score  # R² of predicting it from pairs of bindings
    predictable_if_planted: Score  # The same, on states that are made of such pairs


def left_by(study: Study[Subject], description: Description[Encoder]) -> Study[Subject]:
    """The same rows, with what the description leaves of their states."""
    on_fit_rows = study.fitted(description).encode(study.fit.rows)
    return study.with_states(
        study.fit.states - on_fit_rows, study.test.states - study.predicted(description)
    )


def residual(study: Study[Subject], description: Description[Encoder]) -> Residual:
    predictor = SumOfFeatures(pairs_of_bindings)
    # The square of a sum of bindings is made of their pairs, so the predictor must find it.
    on_fit_rows = study.fitted(description).encode(study.fit.rows)
    squares = study.with_states(np.square(on_fit_rows), np.square(study.predicted(description)))
    return Residual(
        share=1 - r2(study, description),
        predictable=r2(left_by(study, description), predictor),
        predictable_if_planted=r2(left_by(squares, description), predictor),
    )
