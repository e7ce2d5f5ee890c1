"""Withheld pairs: fit without some role-filler pairs, and score on rows that have them.

A table with a free vector per pair knows nothing of a pair that it never saw. A TPR of low rank
does, from that role with other fillers and that filler in other roles.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from discover.probes.descriptions import PairTable, RoleFiller
from discover.probes.study import Description, Encoder, Score, Study
from discover.subjects.subject import CannotTest, Row, Subject

S = TypeVar("S", bound=Subject)
NOTHING_TO_WITHHOLD = "no pair can be withheld without losing a role or a filler"


@dataclass(frozen=True)
class WithheldPairs:
    tpr: Score
    bag_of_words: Score
    pair_table: Score  # It falls back on what the role and the filler add alone.
    full_rank: Score  # A pair table that does not


def withhold(study: Study[S], has_pair: Callable[[Row], object]) -> Study[S]:
    """Fit on the rows that have none of the pairs, and score on those that have one."""
    seen = study.fit.where(lambda row: not has_pair(row))
    if len(seen.rows) < 2:
        raise CannotTest(NOTHING_TO_WITHHOLD)
    return replace(study, fit=seen, test=study.test.where(has_pair))


def withheld_pairs(
    study: Study[S],
    description: RoleFiller,
    score: Callable[[Study[S], Description[Encoder]], Score],
) -> WithheldPairs:
    """`study` comes from `withhold`. `score` is R², or accuracy for a subject that runs."""
    return WithheldPairs(
        tpr=score(study, description),
        bag_of_words=score(study, description.without_roles()),
        pair_table=score(study, PairTable(description.scheme)),
        full_rank=score(study, description.at_full_rank()),
    )
