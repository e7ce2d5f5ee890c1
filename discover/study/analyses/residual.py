"""What a TPR leaves unexplained, and whether pairs of bindings explain it."""

from dataclasses import dataclass

import numpy as np

from discover.auditor.analyses.holdout import Encoder, Estimator, Holdout, Score
from discover.auditor.analyses.residual import left_by
from discover.auditor.analyses.scores import r2
from discover.auditor.subjects import Subject
from discover.study.analyses.features import SumOfFeatures, pairs_of_bindings


@dataclass(frozen=True)
class Residual:
    share: Score  # Of the states' variance
    predictable: Score  # R² of predicting it from pairs of bindings
    predictable_if_planted: Score  # The same, on states that are made of such pairs


def residual(holdout: Holdout[Subject], estimator: Estimator[Encoder]) -> Residual:
    predictor = SumOfFeatures(pairs_of_bindings)
    # The square of a sum of bindings is made of their pairs, so the predictor must find it.
    squares = holdout.with_states(np.square(holdout.fitted(estimator).encode(holdout.rows)))
    return Residual(
        share=1 - r2(holdout, estimator),
        predictable=r2(left_by(holdout, estimator), predictor),
        predictable_if_planted=r2(left_by(squares, estimator), predictor),
    )
