"""The claims' measurements of fit: R² on unseen sequences."""

from dataclasses import dataclass

import numpy as np

from discover.experiments.studies import SHORTEST_THAT_IS_COMMON, study_of, usual_tpr
from discover.networks.network import Network
from discover.probes.descriptions import RoleFiller
from discover.probes.fit import Fit, fit, r2, within_budget
from discover.probes.planted import drawn_table, drawn_tpr, matched_table, r2_if_exact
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
class TwoShapes:
    square: Score  # R² with dims 4×4
    flat: Score  # With 16×1

    @property
    def gap(self) -> Score:
        return self.square - self.flat


@dataclass(frozen=True)
class Gaps:
    states: TwoShapes
    even_table: TwoShapes  # A planted pair table whose pairs are equally strong
    matched_table: TwoShapes  # One whose pairs are as strong as those of the states

    @property
    def of_the_harder_table(self) -> Score:
        return np.maximum(self.even_table.gap, self.matched_table.gap)


@dataclass(frozen=True)
class SquareAgainstFlat:
    network: Gaps
    ideal: Gaps  # Of a true 4×4 TPR with the network's noise


def square_against_flat(network: Network) -> SquareAgainstFlat:
    study = study_of(network)
    description = usual_tpr(network)
    # Drawn afresh: the network's own 4×4 fit would have the network's own lead, large or small.
    planted = drawn_tpr(study, description.scheme, 4, 4).encode(study.rows)
    explained = study.predicted(description)
    planted *= np.sqrt(explained.var(0).sum() / planted.var(0).sum())
    planted += study.rng("noise").choice(study.test.states - explained, len(planted))
    ideal = study.with_states(planted)
    return SquareAgainstFlat(network=_gaps(study, description), ideal=_gaps(ideal, description))


def _gaps(study: Study[Subject], description: RoleFiller) -> Gaps:
    def two_shapes(of: Study[Subject]) -> TwoShapes:
        return TwoShapes(r2(of, description.with_dims(4, 4)), r2(of, description.with_dims(16, 1)))

    even = drawn_table(study, description.scheme)
    matched = matched_table(study, study.fitted(description))
    return Gaps(
        states=two_shapes(study),
        even_table=two_shapes(study.with_states(even)),
        matched_table=two_shapes(study.with_states(matched)),
    )


def what_is_left(network: Network) -> Residual:
    study = study_of(network)
    long_rows = study.test.where(lambda row: len(row.symbols) >= SHORTEST_THAT_IS_COMMON)
    return residual(study.scoring(long_rows), usual_tpr(network))
