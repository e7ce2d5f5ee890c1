"""The test of a mean over items. It allows for one more item or cluster, as bad as can be."""

import math

import numpy as np

from discover.runs.arrays import Array
from discover.stats.estimates import Estimate, EstimateTest
from discover.stats.items import ItemArms, ItemScores
from discover.stats.mean_bounds import (
    LARGE,
    LARGE_CLUSTER,
    Gaffke,
    Seeds,
    Source,
    Student,
    Widest,
    or_as_a_large_effect,
)
from discover.stats.outcome import Criterion, Outcome

# Where scores have no bound, the unseen cluster lies this over log(clusters) times as far from the
# median as the worst seen. On pilot seeds that kept α for lognormal scores with a σ of 1.5.
TAIL = 11


def _range_of(scores: ItemScores, arms: ItemArms, seen: bool) -> tuple[float, float]:
    """Return the arm's bounds. With `seen`, the scores' own range stands in for infinite ones."""
    if scores.is_one_number:
        return scores.span.low, scores.span.high
    low, high = arms.bounds
    spans = [arm.span for arm in (arms.a, arms.b)]
    if seen and low == -math.inf:
        low = min(span.low for span in spans)
    if seen and high == math.inf:
        high = max(span.high for span in spans)
    return min(low, scores.span.low), max(high, scores.span.high)


def _lowest(terms: list[tuple[int, ItemScores]], arms: ItemArms, seen: bool = False) -> float:
    return sum(min(sign * end for end in _range_of(arm, arms, seen)) for sign, arm in terms)


def _error_of(terms: list[tuple[int, ItemScores]], arms: ItemArms) -> Source:
    """Model the error of the mean of a sum of arms, which have signs and the same items."""
    values: Array = np.sum([sign * arm.table.mean(1) for sign, arm in terms], 0)
    clusters, mean = terms[0][1].clusters, float(values.mean())
    sums, sizes = np.bincount(clusters, values - mean), np.bincount(clusters).astype(float)
    rounding = sum(arm.epsilon * max(-arm.span.low, arm.span.high) for _, arm in terms)
    by_t, lowest = Student.of(sums, sizes, rounding), _lowest(terms, arms)
    by_cluster = mean + sums / sizes
    worst_seen = float(by_cluster.min())

    if lowest == -math.inf:
        median = float(np.median(by_cluster))
        lowest = median - max(1, TAIL / math.log(max(2, len(sizes)))) * (median - worst_seen)
        # Where most items tie, as ratings do, their spread says nothing of a rare change.
        if 2 * np.count_nonzero(values == np.median(values)) > len(values):
            lowest = min(lowest, _lowest(terms, arms, seen=True))
        if mean - lowest <= rounding:
            return Student(math.inf, 1)
        return Widest([Gaffke.of(sums, sizes, mean - lowest, sizes.max()), by_t])

    strict = Gaffke.of(sums, sizes, max(0.0, mean - lowest), sizes.max())
    large = LARGE * (arms.bounds[1] - arms.bounds[0])
    if len(terms) == 1 or mean < large or not _are_averages(arms):
        return strict
    plausible = max(lowest, min(worst_seen, -mean))
    lenient = Gaffke.of(sums, sizes, mean - plausible, sizes.mean())
    return or_as_a_large_effect(strict, Widest([lenient, by_t]), large)


def _are_averages(arms: ItemArms) -> bool:
    """Return whether each cluster averages many scores, and so is seldom as bad as can be."""
    clusters, sizes = arms.a.clusters, np.bincount(arms.a.clusters)
    if sizes.mean() < LARGE_CLUSTER and not arms.a.seeds and "dataset" not in arms.unit:
        return False
    columns = [
        column for arm in (arms.a, arms.b) if not arm.is_one_number for column in arm.table.T
    ]
    means = [np.bincount(clusters, column) / sizes for column in columns]
    return not np.isin(means, arms.bounds).all()  # Else each is right or wrong as a whole.


def _mean_of(arms: ItemArms, sign: int) -> Estimate:
    """Estimate the mean of a − b, or with a sign of −1 that of b − a."""
    a, b = arms.a, arms.b
    terms = [(sign, a), (-sign, b)]
    items = [_error_of(terms, arms)] if arms.paired else [_error_of([t], arms) for t in terms]
    if arms.paired and a.seeds and a.seeds == b.seeds:
        seeds = [Seeds.of(a.table - b.table, a.clusters)]
    else:
        seeds = [Seeds.of(arm.table, arm.clusters) for arm in (a, b) if arm.seeds]
    return Estimate(sign * float(a.table.mean(1).mean() - b.table.mean(1).mean()), items, seeds)


def estimates(arms: ItemArms, criterion: Criterion) -> tuple[Estimate, Estimate]:
    """Return that of the effect, and that of its opposite."""
    return _mean_of(arms, criterion.direction), _mean_of(arms, -criterion.direction)


def mean_test(arms: ItemArms, criterion: Criterion) -> Outcome:
    effect, negated = estimates(arms, criterion)
    sources = [*effect.items, *negated.items]
    is_exact = arms.paired and not effect.seeds and all(isinstance(s, Gaffke) for s in sources)
    return EstimateTest(effect, negated, criterion).outcome(
        "bounded mean" if is_exact else "approximate mean",
        len(arms.a.table),
        _standardised(effect.value, arms),
    )


def _standardised(mean: float, arms: ItemArms) -> float | None:
    x, y = arms.a.table.mean(1), arms.b.table.mean(1)
    spread = float((x - y).std() if arms.paired else math.sqrt((x.var() + y.var()) / 2))
    return mean / spread if spread > 1e-12 * max(abs(x).max(), abs(y).max()) else None
