"""Substitution: what the subject puts out when an estimator's states replace its own."""

from collections.abc import Callable

from discover.auditor.analyses.holdout import Encoder, Estimator, Holdout, Score
from discover.auditor.subject import Runnable
from discover.tpr.inputs import Array


def _accuracy(holdout: Holdout[Runnable], states_of: Callable[[slice], Array]) -> Score:
    rows = holdout.test.rows
    return holdout.average_by_batch(
        lambda batch: holdout.subject.run(states_of(batch), inputs=rows[batch], wanted=rows[batch])
    )


def accuracy_from(holdout: Holdout[Runnable], states: Array) -> Score:
    return _accuracy(holdout, states.__getitem__)


def real_accuracy(holdout: Holdout[Runnable]) -> Score:
    return accuracy_from(holdout, holdout.test.states)


def accuracy(holdout: Holdout[Runnable], estimator: Estimator[Encoder]) -> Score:
    return _accuracy(
        holdout, lambda batch: holdout.fitted(estimator).encode(holdout.test.rows[batch])
    )
