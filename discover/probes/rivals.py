"""Rivals: descriptions of the states that bind nothing, beside a TPR."""

from dataclasses import dataclass
from typing import Protocol

from discover.probes.descriptions import PairTable, RoleFiller
from discover.probes.features import SumOfFeatures, ngrams
from discover.probes.fit import r2
from discover.probes.mlp import MLPRival
from discover.probes.study import Description, Encoder, Score, Study
from discover.subjects.subject import Subject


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


def rivals(study: Study[Subject], description: RoleFiller, seed: int) -> Rivals:
    """`seed` draws the MLP's weights and batches."""

    def contender(rival: Description[_Counted]) -> Contender:
        return Contender(r2(study, rival), study.fitted(rival).n_parameters)

    return Rivals(
        tpr=contender(description),
        ngrams=contender(SumOfFeatures(ngrams)),
        mlp=contender(MLPRival(seed)),
        pair_table=contender(PairTable(description.scheme)),
    )
