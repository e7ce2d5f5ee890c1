"""The claims' measurements of fit: R² on unseen sequences."""

from dataclasses import dataclass

from discover.experiments.studies import SHORTEST_THAT_IS_COMMON, study_of, usual_tpr
from discover.networks.network import Network
from discover.probes.descriptions import RoleFiller
from discover.probes.fit import Fit, fit, r2, within_budget
from discover.probes.planted import r2_if_exact
from discover.probes.residual import Residual, residual
from discover.probes.study import Score, Study
from discover.subjects.subject import Subject


@dataclass(frozen=True)
class FitWithIdeal(Fit):
    ideal: Score  # On states that are exactly the fitted TPR's


@dataclass(frozen=True)
class FitWithinBudget(FitWithIdeal):
    role_dim: Score
    filler_dim: Score


def _fit_with_ideal(study: Study[Subject], description: RoleFiller) -> FitWithIdeal:
    return FitWithIdeal(**vars(fit(study, description)), ideal=r2_if_exact(study, description))


def fit_at_full_rank(network: Network) -> FitWithIdeal:
    return _fit_with_ideal(study_of(network), usual_tpr(network))


def fit_within_budget(network: Network) -> FitWithinBudget:
    """With role dim × filler dim at most the width, as the notebook has it."""
    study = study_of(network)
    description = within_budget(study, usual_tpr(network))
    tpr = study.fitted(description).tpr
    scores = vars(_fit_with_ideal(study, description))
    return FitWithinBudget(**scores, role_dim=tpr.role_dim, filler_dim=tpr.filler_dim)


@dataclass(frozen=True)
class Shapes:
    """R², by role dim × filler dim."""

    square: Score  # 4×4
    flat: Score  # 16×1
    one_role: Score  # 1×16


def shapes(network: Network) -> Shapes:
    study, description = study_of(network), usual_tpr(network)
    return Shapes(*(r2(study, description.with_dims(*dims)) for dims in ((4, 4), (16, 1), (1, 16))))


def what_is_left(network: Network) -> Residual:
    study = study_of(network)
    long_rows = study.test.where(lambda row: len(row.symbols) >= SHORTEST_THAT_IS_COMMON)
    return residual(study.scoring(long_rows), usual_tpr(network))
