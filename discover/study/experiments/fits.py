"""The claims' measurements of fit: R² on unseen sequences."""

from dataclasses import dataclass

from discover.auditor.analyses.holdout import Holdout, Score
from discover.auditor.analyses.scores import r2
from discover.auditor.subjects import Subject
from discover.study.analyses.exact_tpr import RoleFiller
from discover.study.analyses.ideals import r2_if_exact
from discover.study.analyses.residual import Residual, residual
from discover.study.analyses.scores import Fit, fit, within_budget
from discover.study.experiments.holdouts import SHORTEST_THAT_IS_COMMON, holdout_of, usual_tpr
from discover.study.networks.network import Network


@dataclass(frozen=True)
class FitWithIdeal(Fit):
    ideal: Score  # On states that are exactly the fitted TPR's


@dataclass(frozen=True)
class FitWithinBudget(FitWithIdeal):
    role_dim: Score
    filler_dim: Score


def _fit_with_ideal(holdout: Holdout[Subject], estimator: RoleFiller) -> FitWithIdeal:
    return FitWithIdeal(**vars(fit(holdout, estimator)), ideal=r2_if_exact(holdout, estimator))


def fit_at_full_rank(network: Network) -> FitWithIdeal:
    return _fit_with_ideal(holdout_of(network), usual_tpr(network))


def fit_within_budget(network: Network) -> FitWithinBudget:
    """With role dim × filler dim at most the width, as the notebook has it."""
    holdout = holdout_of(network)
    estimator = within_budget(holdout, usual_tpr(network))
    tpr = holdout.fitted(estimator).tpr
    scores = vars(_fit_with_ideal(holdout, estimator))
    return FitWithinBudget(**scores, role_dim=tpr.role_dim, filler_dim=tpr.filler_dim)


@dataclass(frozen=True)
class Shapes:
    """R², by role dim × filler dim."""

    square: Score  # 4×4
    flat: Score  # 16×1
    one_role: Score  # 1×16


def shapes(network: Network) -> Shapes:
    holdout, estimator = holdout_of(network), usual_tpr(network)
    return Shapes(*(r2(holdout, estimator.with_dims(*dims)) for dims in ((4, 4), (16, 1), (1, 16))))


def what_is_left(network: Network) -> Residual:
    holdout = holdout_of(network)
    long_rows = holdout.test.where(lambda row: len(row.symbols) >= SHORTEST_THAT_IS_COMMON)
    return residual(holdout.scoring(long_rows), usual_tpr(network))
