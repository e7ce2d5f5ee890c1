"""The rank-sum test of a shift between two sets of independent runs, and its interval.

scipy's exact test ignores ties, and gives no critical value for the Hodges–Lehmann interval. So
the exact distribution is counted here, and scipy takes over where that would be slow.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from discover.verdicts.advice import runs_for_a_p_value
from discover.verdicts.arms import Arm
from discover.verdicts.looks import ALPHA
from discover.verdicts.measured import Measured, Question

Array = NDArray[Any]
MAX_RUNS = 2000  # In each arm
MAX_EXACT_PAIRS = 150 * 150
PERMUTATIONS = 9999  # Past that


@lru_cache(maxsize=256)
def _tails(tie_sizes: tuple[int, ...], firsts: int) -> Array:
    """P(2U ≥ u) for each u, over all ways to give `firsts` of the pooled runs to the first arm.

    U counts the pairs of runs in which the first arm's is higher, and a tie as a half.
    `tie_sizes` are those of the groups of equal values, from the lowest up.
    """
    seconds = sum(tie_sizes) - firsts
    ways = {0: np.ones(1)}  # By the runs given to the first arm so far, then by 2U
    passed = 0
    for size in tie_sizes:
        totals = range(max(0, passed + size - seconds), min(firsts, passed + size) + 1)
        after = {total: np.zeros(2 * total * (passed + size - total) + 1) for total in totals}
        for given, counts in ways.items():
            for more in (more for more in range(size + 1) if given + more in after):
                gain = 2 * more * (passed - given) + more * (size - more)
                after[given + more][gain : gain + len(counts)] += (
                    float(math.comb(size, more)) * counts
                )
        ways = after
        passed += size
    at_least = np.cumsum(ways[firsts][::-1])[::-1]
    return np.asarray(at_least / at_least[0])


def _levels(x: Array, y: Array, tolerance: Callable[[float], float]) -> Array:
    """For each pooled run, the number of its group of tied values, from the lowest up."""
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


def _p_higher(x: Array, y: Array, tolerance: Callable[[float], float]) -> float:
    """One-sided."""
    levels = _levels(x, y, tolerance)
    first, second = levels[: len(x)], levels[len(x) :]
    if len(x) * len(y) > MAX_EXACT_PAIRS:
        return _p_by_random_permutations(levels, len(x))
    twice_u = int((np.sign(first[:, None] - second) + 1).sum())
    return float(_tails(tuple(np.bincount(levels).tolist()), len(x))[twice_u])


def _p_by_random_permutations(levels: Array, firsts: int) -> float:
    """Unlike the normal approximation, this keeps α where nearly all the runs are tied."""
    from scipy import stats

    found = stats.permutation_test(
        np.split(stats.rankdata(levels), [firsts]),
        lambda first, _, axis: first.sum(axis),
        vectorized=True,
        n_resamples=PERMUTATIONS,
        batch=1000,
        alternative="greater",
        random_state=np.random.default_rng(0),
    )
    return float(found.pvalue)


def _pairs_needed(firsts: int, seconds: int, level: float) -> int | None:
    """The least U that is significant without ties."""
    pairs = firsts * seconds
    if pairs > MAX_EXACT_PAIRS:
        spread = math.sqrt(pairs * (firsts + seconds + 1) / 12)
        return math.ceil(pairs / 2 + 0.5 + NormalDist().inv_cdf(1 - level) * spread)
    significant = np.flatnonzero(_tails((1,) * (firsts + seconds), firsts)[::2] <= level)
    return int(significant[0]) if len(significant) else None


@dataclass(frozen=True)
class _Side:
    """The one-sided tests of "the shift is above a threshold"."""

    p_value: float
    p_refute: float
    median: float
    low: float
    high: float


def _side(a: Arm, b: Arm, direction: int, threshold: float, question: Question) -> _Side:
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
        return min(rounding + question.margin_epsilon * abs(threshold), question.most_rounding)

    with np.errstate(invalid="ignore"):
        lows = np.sort((x[:, None] - y_for_support).ravel())
        highs = (x[:, None] - y_for_refutation).ravel()
    highs = np.sort(np.where(np.isnan(highs), math.inf, highs))
    enough = _pairs_needed(len(a), len(b), float(ALPHA) / max(1, len(question.looks)))
    return _Side(
        p_value=_p_higher(x - threshold, y_for_support, tolerance),
        p_refute=_p_higher(y_for_refutation, x - threshold, tolerance),
        median=float(np.median(lows)),
        low=float(lows[len(lows) - enough]) if enough else -math.inf,
        high=float(highs[enough - 1]) if enough else math.inf,
    )


def rank_sum_test(a: Arm, b: Arm, question: Question, look: int) -> Measured:
    """Every look has an equal share of α."""
    if max(len(a), len(b)) > MAX_RUNS:
        raise ValueError(f"with paired=False an arm may have {MAX_RUNS:,} runs at most")
    if question.comparison == "equivalent":
        above = _side(a, b, 1, -question.margin, question)
        below = _side(a, b, -1, -question.margin, question)
        found = _Side(
            p_value=max(above.p_value, below.p_value),
            p_refute=2 * min(above.p_refute, below.p_refute),  # Either side could refute.
            median=max(above.median, -below.median, key=abs),
            low=above.low,
            high=-below.low,
        )
    else:
        found = _side(a, b, question.direction, question.threshold, question)
    looks = max(1, len(question.looks))
    mean, standardised = _difference_of_means(a, b, question.direction)
    typical_runs = 2 / (1 / len(a) + 1 / len(b))
    return Measured(
        rule="two one-sided rank-sum" if question.comparison == "equivalent" else "rank-sum",
        effect=found.median,
        low=found.low,
        high=found.high,
        p_value=min(1.0, looks * found.p_value),
        p_refute=min(1.0, looks * found.p_refute),
        per_seed=(),
        agreeing=None,
        mean=mean,
        standardised=standardised,
        can_decide=math.comb(len(a) + len(b), len(a)) * ALPHA >= looks,
        seeds_to_decide=runs_for_a_p_value(min(found.p_value, found.p_refute), typical_runs),
        doubt=_doubt(found, mean, question),
    )


def _doubt(found: _Side, mean: float | None, question: Question) -> str:
    """Pass-or-fail scores are no shift of each other, and their median difference is always 0."""
    if not question.margin or found.median != 0 or mean is None:
        return ""
    if question.is_met_by(mean) == question.is_met_by(0.0):
        return ""
    return (
        f"the typical pair of runs is tied, while the means differ by {abs(mean):.3g}: "
        "these scores are too coarse for a rank-sum test with a margin"
    )


def _difference_of_means(a: Arm, b: Arm, direction: int) -> tuple[float | None, float | None]:
    """And the same over the pooled standard deviation."""
    if None in a.values or None in b.values:
        return None, None
    x, y = np.array(a.values), np.array(b.values)
    mean = direction * float(x.mean() - y.mean())
    if not math.isfinite(mean):
        raise ValueError("the difference of the means is not a finite number")
    squares = len(x) * x.var() + len(y) * y.var()
    spread = math.sqrt(squares / max(1, len(x) + len(y) - 2))
    return mean, mean / spread if spread > 1e-12 * max(abs(x).max(), abs(y).max()) else None
