"""Independent runs: the rank-sum test, studentised as by Brunner and Munzel, by permutation.

Permuting keeps it exact where the arms differ by a shift alone. Dividing by the arms' own spreads
of ranks keeps it near α where one arm scatters more, which the plain rank sum does not.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import combinations
from statistics import NormalDist

import numpy as np

from discover.runs.arrays import Array
from discover.stats.arms import MAX_RUNS, MIN_RUNS, Arm
from discover.stats.looks import ALPHA, POWER, ROUND_SEEDS
from discover.stats.outcome import Criterion, Outcome, tested

MOST_DEALS = 19_999  # Past this, so many are drawn.
MOST_NUMBERS = 20_000_000  # In all the drawn deals: fewer are drawn of over 1,000 runs.
DEALS_PER_BATCH = 1000
ROUNDING = 1e-9  # Between two statistics that are equal in theory


def _statistics(firsts: Array, tie_sizes: Array) -> Array:
    """Return each permutation's statistic. `firsts` counts a's runs in each group of ties."""

    def placements(own: Array, other: Array) -> tuple[Array, Array]:
        """Return the mean share of the other arm that a run beats, and that mean's variance."""
        runs = own[0].sum()
        beaten = (other.cumsum(1) - other / 2) / other[0].sum()
        mean = (own * beaten).sum(1) / runs
        squares = (own * np.square(beaten - mean[:, None])).sum(1)
        return mean, squares / (runs * max(1, runs - 1))

    wins, first_variance = placements(firsts, tie_sizes - firsts)
    _, second_variance = placements(tie_sizes - firsts, firsts)
    # Arms that lie apart have no variance, and are the most extreme of all.
    return np.asarray((wins - 0.5) / np.sqrt(first_variance + second_variance + 1e-30))


@lru_cache(maxsize=64)
def _by_chance(tie_sizes: tuple[int, ...], firsts: int) -> Array:
    """Return the sorted statistics of the ways to give `firsts` of the pooled runs to a."""
    sizes = np.array(tie_sizes)
    pooled = int(sizes.sum())
    if math.comb(pooled, firsts) > MOST_DEALS:
        draw = partial(np.random.default_rng(0).multivariate_hypergeometric, sizes, firsts)
        has_few_ties = pooled < 10 * len(sizes)
        count = min(MOST_DEALS, MOST_NUMBERS // len(sizes))
        batches = np.diff([*range(0, count, DEALS_PER_BATCH), count])
        deals = (
            draw(int(size), method="count" if has_few_ties else "marginals") for size in batches
        )
        return np.sort(np.concatenate([_statistics(deal, sizes) for deal in deals]))
    fewer = min(firsts, pooled - firsts)
    chosen = np.array(list(combinations(np.repeat(range(len(sizes)), sizes).tolist(), fewer)))
    dealt = np.zeros((len(chosen), len(sizes)), dtype=int)
    np.add.at(dealt, (np.arange(len(chosen))[:, None], chosen), 1)
    return np.sort(_statistics(dealt if fewer == firsts else sizes - dealt, sizes))


def _p_higher(levels: Array, firsts: int, sign: int, ignore_ties: bool = False) -> float:
    """Test that a is higher, or with a sign of −1 lower. `levels` rank the pooled runs."""
    sizes = np.bincount(levels)
    (observed,) = _statistics(np.bincount(levels[:firsts], minlength=len(sizes))[None], sizes)
    deals = math.comb(len(levels), firsts)
    if (sign * levels[:firsts]).min() > (sign * levels[firsts:]).max():
        return 1 / deals
    by_chance = _by_chance((1,) * len(levels) if ignore_ties else tuple(sizes.tolist()), firsts)
    least = sign * observed - ROUNDING * (1 + abs(observed))
    as_extreme = int((sign * by_chance >= least).sum())
    is_drawn = deals > MOST_DEALS  # The observed deal then counts as one more.
    return (as_extreme + is_drawn) / (len(by_chance) + is_drawn)


def _levels(x: Array, y: Array, tolerance: Callable[[float], float]) -> Array:
    """Number each pooled run by its group of tied values, from the lowest up."""
    pooled = np.concatenate([x, y])
    levels = np.empty(len(pooled), dtype=int)
    level = -1
    top = None  # The highest value that still ties with the group's lowest
    for place in np.argsort(pooled, kind="stable"):
        value = float(pooled[place])
        if top is None or value > top:
            level += 1
            top = value + tolerance(value) if math.isfinite(value) else value
        levels[place] = level
    return levels


def _differences(x: Array, y: Array) -> Array:
    with np.errstate(invalid="ignore"):
        differences = (x[:, None] - y).ravel()
    return np.where(np.isnan(differences), -math.inf, differences)


def _lower_bound(x: Array, y: Array, level: float) -> float:
    """Return the least shift of y at which x is no longer significantly higher."""
    if 1 / math.comb(len(x) + len(y), len(x)) > level:
        return -math.inf
    shifts = np.unique(_differences(x, y))
    shifts = shifts[np.isfinite(shifts)]
    if not len(shifts):
        return -math.inf
    # The ranks change only at those shifts, so one point between each two stands for all.
    beyond = 1 + np.abs(shifts).max()
    between = np.r_[shifts[0] - beyond, (shifts[:-1] + shifts[1:]) / 2]

    def is_plausible(shift: float) -> bool:
        levels = np.unique(np.concatenate([x - shift, y]), return_inverse=True)[1]
        return _p_higher(levels, len(x), 1, ignore_ties=True) > level

    ruled_out = bisect_left(between, True, key=is_plausible)
    return float(shifts[ruled_out - 1]) if ruled_out else -math.inf


@dataclass(frozen=True)
class _Side:
    """The one-sided tests of "the shift is above a threshold"."""

    p_value: float
    p_refute: float
    median: float
    low: float
    high: float


def _side(a: Arm, b: Arm, direction: int, threshold: float, criterion: Criterion) -> _Side:
    def values(arm: Arm, missing: float) -> Array:
        return np.array([missing if value is None else direction * value for value in arm.values])

    # A missing run is the worst for the claim. The rival's, though, is no reason to refute it.
    x = values(a, missing=-math.inf)
    y_for_support = values(b, missing=math.inf)
    y_for_refutation = values(b, missing=-math.inf)

    def tolerance(value: float) -> float:
        """0.3 − 0.1 ties with 0.2. With no margin, neighbouring floats of one type do not tie."""
        if not threshold:
            return 0.0 if a.epsilon == b.epsilon else max(a.epsilon, b.epsilon) * abs(value)
        rounding = (a.epsilon + b.epsilon) * (abs(value) + abs(threshold))
        return min(rounding + criterion.margin_epsilon * abs(threshold), criterion.most_rounding)

    level = float(ALPHA) / max(1, len(criterion.looks))
    return _Side(
        p_value=_p_higher(_levels(x - threshold, y_for_support, tolerance), len(x), 1),
        p_refute=_p_higher(_levels(x - threshold, y_for_refutation, tolerance), len(x), -1),
        median=float(np.median(_differences(x, y_for_support))),
        low=_lower_bound(x, y_for_support, level / criterion.best_of),
        high=-_lower_bound(-x, -y_for_refutation, level),
    )


def rank_sum_test(a: Arm, b: Arm, criterion: Criterion) -> Outcome:
    """Test independent runs. Every look has an equal share of α."""
    if max(len(a), len(b)) > MAX_RUNS:
        raise ValueError(
            f"with paired=False an arm may have {MAX_RUNS:,} runs at most. "
            'If these are the scores of test items, say over="items"'
        )
    is_equivalence = criterion.comparison == "equivalent"
    if is_equivalence:
        above = _side(a, b, 1, -criterion.margin, criterion)
        below = _side(a, b, -1, -criterion.margin, criterion)
        found = _Side(
            p_value=max(above.p_value, below.p_value),
            p_refute=2 * min(above.p_refute, below.p_refute),  # Either side could refute.
            median=max(above.median, -below.median, key=abs),
            low=above.low,
            high=-below.low,
        )
    else:
        found = _side(a, b, criterion.direction, criterion.threshold, criterion)
    looks = max(1, len(criterion.looks))
    mean, standardised = _difference_of_means(a, b, criterion.direction)
    typical_runs = 2 / (1 / len(a) + 1 / len(b))
    leaning, tries = min((found.p_value, criterion.best_of), (found.p_refute, 1))
    to_decide = runs_for_a_p_value(leaning, typical_runs, tries)
    if min(len(a), len(b)) < MIN_RUNS:
        found = replace(found, low=-math.inf, high=math.inf)
        to_decide = MIN_RUNS if leaning * tries * looks <= ALPHA else to_decide
    return tested(
        "two one-sided studentised rank-sum" if is_equivalence else "studentised rank-sum",
        looks * criterion.best_of * found.p_value,
        looks * found.p_refute,
        effect=found.median,
        interval=(found.low, found.high),
        mean=mean,
        standardised=standardised,
        seeds_to_decide=to_decide,
    )


def _difference_of_means(a: Arm, b: Arm, direction: int) -> tuple[float | None, float | None]:
    """Return it as it is, and over the pooled standard deviation."""
    if None in a.values or None in b.values:
        return None, None
    x, y = np.array(a.values), np.array(b.values)
    mean = direction * float(x.mean() - y.mean())
    if not math.isfinite(mean):
        raise ValueError("the difference of the means is not a finite number")
    squares = len(x) * x.var() + len(y) * y.var()
    spread = math.sqrt(squares / max(1, len(x) + len(y) - 2))
    return mean, mean / spread if spread > 1e-12 * max(abs(x).max(), abs(y).max()) else None


def runs_for_a_p_value(p_value: float, runs: float, best_of: int = 1) -> int | None:
    """Estimate the runs of each arm that would decide it, as z grows with their square root."""
    if p_value >= 0.5:
        return None
    z = NormalDist().inv_cdf
    level = float(ALPHA) / best_of
    growth = ((z(1 - level) + z(POWER)) / z(1 - max(p_value, level))) ** 2
    return next((count for count in ROUND_SEEDS if count >= growth * runs), None)
