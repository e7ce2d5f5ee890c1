"""Fit: how much of the states' variance an estimator explains, on rows that it did not see."""

import numpy as np

from discover.auditor.analyses.holdout import Encoder, Estimator, Holdout, Score
from discover.auditor.subject import CannotTest, Subject
from discover.tpr.errors import Errors
from discover.tpr.inputs import Array


def r2(holdout: Holdout[Subject], estimator: Estimator[Encoder]) -> Score:
    holdout.check_rows()
    encoder = holdout.fitted(estimator)

    def predicted_and_real(batch: slice) -> tuple[Array, Array]:
        """With all of a row's sites side by side."""
        rows = holdout.test.rows[batch]
        real = np.asarray(holdout.test.states[batch], dtype=float).reshape(len(rows), -1)
        scales = (
            1 if holdout.weights is None else np.sqrt(holdout.weights)[holdout.block_of_row[batch]]
        )
        return scales * encoder.encode(rows).reshape(len(rows), -1), scales * real

    errors = Errors.over(map(predicted_and_real, holdout.test.batches()))
    if errors.variance <= 0:
        raise CannotTest("the held-out states do not vary")
    return holdout.average(errors.r2_by_row)
