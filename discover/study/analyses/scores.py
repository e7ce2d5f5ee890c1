"""Held-out R² and accuracy of a TPR, each beside a bag of words and shuffled symbols."""

from dataclasses import dataclass

from discover.auditor.analyses.estimators import ShuffledSymbols
from discover.auditor.analyses.holdout import Holdout, Score
from discover.auditor.analyses.scores import accuracy, r2, real_accuracy
from discover.auditor.splitting import distinct, split
from discover.auditor.subjects import Runnable, Subject
from discover.study.analyses.exact_tpr import RoleFiller


@dataclass(frozen=True)
class Fit:
    """Held-out R²."""

    tpr: Score
    bag_of_words: Score
    shuffled_symbols: Score


def fit(holdout: Holdout[Subject], estimator: RoleFiller) -> Fit:
    return Fit(
        tpr=r2(holdout, estimator),
        bag_of_words=r2(holdout, estimator.without_roles()),
        shuffled_symbols=r2(holdout, ShuffledSymbols(estimator)),
    )


def within_budget(holdout: Holdout[Subject], estimator: RoleFiller) -> RoleFiller:
    """Choose the best dims whose product is at most the width, within the fit rows."""
    three_quarters = 3 * len(distinct(holdout.fit.rows)) // 4
    first, last = map(set, split(holdout.fit.rows, [three_quarters]))
    trial = Holdout(
        holdout.subject,
        fit=holdout.fit.where(first.__contains__),
        test=holdout.fit.where(last.__contains__),
        seed=holdout.seed,
    )
    width = holdout.fit.states.shape[1]
    full = trial.fitted(estimator.at_full_rank()).tpr
    # For each role dim, only the largest filler dim within the budget can be the best.
    filler_dims = {
        min(width // filler_dim, full.role_dim): filler_dim
        for filler_dim in range(1, min(width, full.filler_dim) + 1)
    }
    candidates = [estimator.with_dims(*dims) for dims in filler_dims.items()]
    return max(candidates, key=lambda candidate: float(r2(trial, candidate)))


@dataclass(frozen=True)
class Substitution:
    """Accuracy, by what is put in."""

    real_states: Score  # The ideal
    tpr: Score
    bag_of_words: Score
    shuffled_symbols: Score


def substitution(holdout: Holdout[Runnable], estimator: RoleFiller) -> Substitution:
    return Substitution(
        tpr=accuracy(holdout, estimator),
        real_states=real_accuracy(holdout),
        bag_of_words=accuracy(holdout, estimator.without_roles()),
        shuffled_symbols=accuracy(holdout, ShuffledSymbols(estimator)),
    )
