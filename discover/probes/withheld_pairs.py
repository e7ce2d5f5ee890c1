"""Withheld pairs: fit without some role-filler pairs, and score on rows that have them.

A table with a free vector per pair knows nothing of a pair that it never saw. A TPR of low rank
does, from that role with other fillers and that filler in other roles.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress
from typing import TypeVar

import numpy as np

from discover.probes.descriptions import RoleFiller
from discover.probes.pair_table import PairTable
from discover.probes.regularised import Assignment, counts_of
from discover.probes.study import Description, Encoder, Score, Study
from discover.subjects.subject import CannotTest, Row, Subject
from discover.tpr.fitting import WITHHELD_SHARE, CannotWithhold, withheld_rows

S = TypeVar("S", bound=Subject)
NOTHING_TO_WITHHOLD = "no pair can be withheld without losing a role or a filler"


@dataclass(frozen=True)
class WithheldPairs:
    tpr: Score
    bag_of_words: Score
    pair_table: Score  # It falls back on the filler alone.
    full_rank: Score  # A pair table that does not


def withhold(study: Study[S], has_pair: Callable[[Row], object]) -> Study[S]:
    """Fit on the rows that have none of the pairs, and score on those that have one."""
    seen = study.fit.where(lambda row: not has_pair(row))
    if len(seen.rows) < 2:
        raise CannotTest(NOTHING_TO_WITHHOLD)
    return replace(study, fit=seen, test=study.test.where(has_pair))


def withhold_at_random(study: Study[S], scheme: Assignment, rng: np.random.Generator) -> Study[S]:
    """Pairs are drawn until about 40% of the rows have one."""
    rows = [*study.fit.rows, *study.test.rows]
    counts = counts_of(scheme, rows)
    try:
        with_a_pair = set(compress(rows, withheld_rows(counts, WITHHELD_SHARE, rng)))
    except CannotWithhold:
        raise CannotTest(NOTHING_TO_WITHHOLD) from None
    return withhold(study, with_a_pair.__contains__)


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
