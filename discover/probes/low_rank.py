"""Low rank: whether fewer role dimensions than roles cost less than they would cost a table."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from discover.probes.descriptions import RoleFiller
from discover.probes.fit import r2
from discover.probes.planted import matched_pair_table
from discover.probes.residual import left_by
from discover.probes.study import Sample, Score, Study
from discover.subjects.subject import Subject
from discover.tpr.errors import Errors

LOOK_ALIKES = 5


@dataclass(frozen=True)
class LowRank:
    """Held-out R²."""

    tpr: Score
    bag_of_words: Score
    pair_table: Score  # The TPR at full rank, less what the cut costs a look-alike pair table
    cost_to_a_table: Score


def low_rank(study: Study[Subject], cut: RoleFiller, spare: Sample) -> LowRank:
    """`cut` has the lower ranks. The `spare` rows, neither fitted nor scored, show the noise."""
    full = cut.at_full_rank()
    with_cut = r2(study, cut)
    variance = study.test.states.var(0).mean()

    def cost_of_the_cut(table: Study[Subject]) -> Score:
        before = Errors.of(table.predicted(full), table.test.states)
        after = Errors.of(table.predicted(cut), table.test.states)
        return study.average((after.by_row - before.by_row) / variance)

    # The luck of one deal would reach every block alike, so the hardest of several counts.
    costs = map(cost_of_the_cut, _look_alikes(study, cut, spare))
    cost = min(costs, key=lambda by_block: float(np.mean(by_block)))
    return LowRank(
        tpr=with_cut,
        bag_of_words=r2(study, cut.without_roles()),
        pair_table=r2(study, full) - cost,
        cost_to_a_table=cost,
    )


def _look_alikes(study: Study[Subject], cut: RoleFiller, spare: Sample) -> Iterator[Study[Subject]]:
    """Planted states in which no pair has anything to do with another.

    Each keeps the subject's first role dimension, which a weighted bag of words has too, the length
    of each pair's remaining vector, and the noise. Those vectors' directions are dealt at random.
    """
    weighted_bag = cut.with_dims(1, cut.filler_dim)
    rest = left_by(study, weighted_bag).fitted(cut.at_full_rank())
    rows = [*study.fit.rows, *study.test.rows]
    kept = study.fitted(weighted_bag).encode(rows)
    left = spare.states - study.fitted(weighted_bag).encode(spare.rows)
    noise = left - rest.encode(spare.rows)
    # Scaled to what the table gains on unseen rows, since its vectors hold fitted noise too.
    gain = max(left.var(0).sum() - noise.var(0).sum(), 0.0)
    for _ in range(LOOK_ALIKES):
        dealt = matched_pair_table(rest, rows, study.rng)
        dealt *= math.sqrt(gain / (dealt.var(0).sum() or 1.0))
        states = kept + dealt + study.rng.choice(noise, len(rows))
        yield study.with_states(*np.split(states, [len(study.fit.rows)]))
