"""The baseline that is as rich as a TPR, and knows no order.

Roles can reveal a row's length, its word classes and which words it has together. So the baseline
is the same fit on rows in another order that is as plausible: in a template, nouns only change
places with nouns. If states ignore order, those rows describe them as well as the real ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from discover.auditor.analyses.estimators import FittedTPR, Hypothesis
from discover.auditor.analyses.holdout import Encoder, Estimator, Holdout, Sample, Score
from discover.auditor.analyses.scores import r2
from discover.auditor.analyses.word_vectors import TPRFit
from discover.auditor.splitting import deal
from discover.auditor.subjects import Row, Subject
from discover.runs.arrays import Array
from discover.tpr.counts import numbered
from discover.tpr.errors import share

SWAPS = 4  # Tried for each symbol, to reach another order
PRIOR_COUNT = 0.5  # An order that was never seen is not impossible.


@dataclass(frozen=True)
class OrderBlind:
    estimator: TPRFit

    def fit(self, sample: Sample, rng: np.random.Generator) -> "FittedOrderBlind":
        scheme = self.estimator.scheme
        labels = scheme if isinstance(scheme, Hypothesis) else None
        seed, draw = int(rng.integers(2**32)), partial(reordered, sample.rows, labels, [], rng)
        others = sample.once((reordered, labels, seed), draw, of_rows_alone=True)
        fitted = self.estimator.fit(sample.with_rows(others), rng)
        return FittedOrderBlind(fitted, labels, sample.rows, seed)


@dataclass(frozen=True)
class FittedOrderBlind:
    fitted: FittedTPR
    labels: Hypothesis | None
    fit_rows: Sequence[Row]
    seed: int

    def encode(self, rows: Sequence[Row]) -> Array:
        others = reordered(rows, self.labels, self.fit_rows, np.random.default_rng(self.seed))
        # An order with a role that the fit never saw would be a handicap.
        choices = zip(others, rows, self.fitted.knows(others), strict=True)
        return self.fitted.encode([other if known else row for other, row, known in choices])


def _affinity(halves: Array, firsts: Array, seconds: Array) -> Callable[..., Array]:
    """Give the log of how much more often than by chance two things meet, in the other half."""
    first_shares, second_sizes = np.bincount(firsts) / len(firsts), np.bincount(seconds) / 2
    stride = len(second_sizes)
    codes, sizes = np.unique(2 * (firsts * stride + seconds) + 1 - halves, return_counts=True)

    def affinity(half: Array, first: Array, second: Array) -> Array:
        wanted = 2 * (first * stride + second) + half
        places = np.searchsorted(codes, wanted).clip(max=len(codes) - 1)
        met = sizes[places] * (codes[places] == wanted)
        by_chance = first_shares[first] * second_sizes[second]
        return np.asarray(np.log((met + PRIOR_COUNT) / (by_chance + PRIOR_COUNT)))

    return affinity


def reordered(
    rows: Sequence[Row], labels: Hypothesis | None, more: Sequence[Row], rng: np.random.Generator
) -> list[Row]:
    """Swap symbols at random, as often as their places and neighbours make the result plausible.

    That is judged from these rows and `more`. A place is a position, or a role of the `labels`.
    """
    every = [*rows, *more]
    lengths = np.array([len(row.symbols) for row in every])
    starts = np.cumsum(lengths + 1) - lengths  # With an edge before and after each row
    is_symbol = np.ones(starts[-1] + lengths[-1] + 1, bool)
    is_symbol[[*starts - 1, -1]] = False
    names, ids = numbered([row.symbols for row in every], "symbol")
    places = [labels.roles_of(row) if labels else range(len(row.symbols)) for row in every]
    symbols, slots = np.zeros((2, len(is_symbol)), int)
    symbols[is_symbol], slots[is_symbol] = ids + 1, numbered(places, "role")[1] + 1
    halves = np.append(np.repeat(deal(every, 2, rng), lengths + 1), 0)
    in_place = _affinity(halves, slots, symbols)
    beside = _affinity(halves[:-1], symbols[:-1], symbols[1:])

    def plausibility(at: Array) -> Array:
        half, own = halves[at], symbols[at]
        by_place = in_place(half, slots[at], own) + beside(half, symbols[at - 1], own)
        is_counted = at + 1 != at[::-1]  # Neighbours that are swapped share one pair.
        return np.asarray((by_place + is_counted * beside(half, own, symbols[at + 1])).sum(0))

    for step in range(SWAPS * lengths[: len(rows)].max(initial=0)):
        moving = np.flatnonzero(SWAPS * lengths[: len(rows)] > step)
        at = starts[moving] + rng.integers(lengths[moving], size=(2, len(moving)))
        before = plausibility(at)
        symbols[at] = symbols[at[::-1]]
        undone = at[:, plausibility(at) - before < np.log(1 - rng.random(len(moving)))]
        symbols[undone] = symbols[undone[::-1]]
    flat = (names[number - 1] for number in symbols[is_symbol].tolist())
    return [row.with_symbols(islice(flat, len(row.symbols))) for row in rows]


@dataclass(frozen=True)
class Order:
    """What a TPR explains with and without order, as shares of what a bag of words leaves."""

    tpr: Score
    order_blind: Score  # At least 0, since that bag knows no order either

    @property
    def lead(self) -> Score:
        return self.tpr - self.order_blind


def order(
    holdout: Holdout[Subject], estimator: TPRFit, baseline: Estimator[Encoder] | None = None
) -> Order:
    """Score the TPR beside its order-blind fit, or beside a `baseline` that does better still."""
    bag = r2(holdout, estimator.without_roles())
    blind = [share(r2(holdout, one), bag) for one in (OrderBlind(estimator), baseline) if one]
    return Order(share(r2(holdout, estimator), bag), np.max(blind, axis=0).clip(0))
