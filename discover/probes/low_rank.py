"""Low rank: whether a cut to few dimensions costs less than it would cost a pair table."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from discover.probes.fit import r2
from discover.probes.planted import dealt_pair_table
from discover.probes.regularised import Cut, Table, counts_of, weighted_bag
from discover.probes.residual import left_by
from discover.probes.study import Sample, Score, Study
from discover.subjects.subject import Subject
from discover.tpr.errors import Errors

# The luck of one deal would reach every block alike. Among many pairs it evens out.
LOOK_ALIKES = 4
MANY_PAIRS = 500


@dataclass(frozen=True)
class LowRank:
    """Held-out R²."""

    tpr: Score
    full_rank: Score
    pair_table: Score  # That, less what the cut costs a look-alike pair table


def low_rank(study: Study[Subject], cut: Cut, spare: Sample) -> LowRank:
    """The `spare` rows, neither fitted nor scored, show the noise."""
    full = Table(cut.scheme)
    variance = study.test.states.var(0).mean()

    def cost_of_the_cut(table: Study[Subject]) -> float:
        before = Errors.of(table.predicted(full), table.test.states)
        after = Errors.of(table.predicted(cut), table.test.states)
        return float((after.mse - before.mse) / variance)

    least_cost = min(map(cost_of_the_cut, _look_alikes(study, cut, spare)))
    at_full_rank = r2(study, full)
    return LowRank(r2(study, cut), at_full_rank, pair_table=at_full_rank - least_cost)


def _look_alikes(study: Study[Subject], cut: Cut, spare: Sample) -> Iterator[Study[Subject]]:
    """Planted states in which no pair has anything to do with another.

    Each keeps the subject's weighted bag of words, the length of each pair's remaining vector, and
    the noise. Those vectors' directions are dealt at random.
    """
    full, bag = Table(cut.scheme), weighted_bag(cut.scheme)
    rest = left_by(study, bag).fitted(full)
    rows = [*study.fit.rows, *study.test.rows]
    kept = study.fitted(bag).encode(rows)
    left = spare.states - study.fitted(bag).encode(spare.rows)
    # A fit's own error passes for noise, so the noise is what the better of two fits leaves.
    residuals = left - rest.encode(spare.rows), spare.states - study.fitted(cut).encode(spare.rows)
    noise = min(residuals, key=lambda residual: float(residual.var(0).sum()))
    # Scaled to what that fit gains on unseen rows, since its vectors hold fitted noise too.
    gain = max(left.var(0).sum() - noise.var(0).sum(), 0.0)
    counts = counts_of(full.scheme, rows)
    vectors = rest.vectors_of(counts)
    for _ in range(LOOK_ALIKES if len(vectors) < MANY_PAIRS else 1):
        dealt = dealt_pair_table(counts, vectors, study.rng)
        dealt *= math.sqrt(gain / (dealt.var(0).sum() or 1.0))
        states = kept + dealt + study.rng.choice(noise, len(rows))
        yield study.with_states(*np.split(states, [len(study.fit.rows)]))
