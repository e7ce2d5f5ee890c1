"""Baselines: estimators of the states that bind nothing, beside a TPR."""

from dataclasses import dataclass
from typing import Protocol

from discover.auditor.analyses.estimators import PairTable
from discover.auditor.analyses.holdout import Encoder, Estimator, Holdout, Score
from discover.auditor.analyses.scores import r2
from discover.auditor.subjects import Subject
from discover.study.analyses.exact_tpr import RoleFiller
from discover.study.analyses.features import SumOfFeatures, ngrams
from discover.study.analyses.mlp import MLPRival


class _Counted(Encoder, Protocol):
    @property
    def n_parameters(self) -> int: ...


@dataclass(frozen=True)
class Contender:
    r2: Score
    parameters: Score


@dataclass(frozen=True)
class Rivals:
    tpr: Contender
    ngrams: Contender
    mlp: Contender
    pair_table: Contender


def rivals(holdout: Holdout[Subject], estimator: RoleFiller, seed: int) -> Rivals:
    """`seed` draws the MLP's weights and batches."""

    def contender(rival: Estimator[_Counted]) -> Contender:
        return Contender(r2(holdout, rival), holdout.fitted(rival).n_parameters)

    return Rivals(
        tpr=contender(estimator),
        ngrams=contender(SumOfFeatures(ngrams)),
        mlp=contender(MLPRival(seed)),
        pair_table=contender(PairTable(estimator.scheme)),
    )
