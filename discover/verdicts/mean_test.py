"""The test of a mean over items."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from discover.verdicts.advice import POWER
from discover.verdicts.items import Array, ItemArms, ItemScores
from discover.verdicts.looks import ALPHA
from discover.verdicts.mean_bounds import Gaffke, Seeds, Student
from discover.verdicts.measured import Measured, Question

SUGGESTIONS = [step * 10**power for power in range(7) for step in (10, 15, 20, 30, 50, 70)]
MOST_GROWTH = 1000  # Past so many times the items, a suggestion would be no more than noise.
SMALLEST_P = 1e-15  # Where errors are joined


def _z_of(level: float) -> float:
    return -float(special.ndtri(level))


@dataclass(frozen=True)
class _Mean:
    """A mean, with the independent sources of its error on the low side."""

    value: float
    items: Sequence[Gaffke | Student]
    seeds: Sequence[Seeds]

    def reach(self, z: float) -> float:
        return math.hypot(*(source.reach(z) for source in (*self.items, *self.seeds)))

    def bound(self, level: float) -> float:
        return self.value - self.reach(_z_of(level))

    def p_above(self, threshold: float) -> float:
        gap = self.value - threshold
        if len(self.items) == 1 and not self.seeds:
            return float(special.ndtr(-self.items[0].z(gap)))
        least, most = 1e-3, _z_of(SMALLEST_P)
        if gap <= 0 or gap <= self.reach(least):  # It decides nothing, so roughly will do.
            error = math.hypot(*(source.standard_error for source in (*self.items, *self.seeds)))
            return max(0.5, float(special.ndtr(-gap / (error or 1e-300))))
        if gap > self.reach(most):
            return SMALLEST_P
        z = optimize.brentq(lambda z: self.reach(z) - gap, least, most, xtol=1e-5)
        return float(special.ndtr(-z))

    def items_to_clear(self, threshold: float, level: float, count: int) -> int | None:
        """With the usual power, if the scores are as they look."""

        def is_enough(suggestion: int) -> bool:
            times = suggestion / count
            items = [source.grown(times) for source in self.items]
            seeds = [source.grown(times) for source in self.seeds]
            sources: list[Gaffke | Student | Seeds] = [*items, *seeds]
            bad_luck = -_z_of(POWER) * math.hypot(*(source.standard_error for source in sources))
            return _Mean(self.value - bad_luck, items, seeds).bound(level) > threshold

        larger = [number for number in SUGGESTIONS if count < number <= MOST_GROWTH * count]
        place = bisect_left(larger, True, key=is_enough)
        return larger[place] if place < len(larger) else None


def _range_of(scores: ItemScores, arms: ItemArms) -> tuple[float, float]:
    """Without bounds, the range that was seen stands in for them."""
    seen = [scores] if scores.is_one_number or arms.bounds else [arms.a, arms.b]
    ends = [end for arm in seen for end in (arm.table.min(), arm.table.max())]
    ends += arms.bounds if arms.bounds and not scores.is_one_number else ()
    return float(min(ends)), float(max(ends))


def _error_of(values: Array, clusters: Array, lowest: float, arms: ItemArms) -> Gaffke | Student:
    mean = float(values.mean())
    sums, sizes = np.bincount(clusters, values - mean), np.bincount(clusters).astype(float)
    room = max(0.0, mean - lowest)
    if arms.bounds:
        return Gaffke.of(sums, sizes, room)
    rounding = sum(arm.epsilon * float(np.abs(arm.table).max()) for arm in (arms.a, arms.b))
    # Where most items tie, as ratings do, a t-test takes rare changes for impossible ones.
    if 2 * np.count_nonzero(values == np.median(values)) > len(values):
        return Gaffke.of(sums, sizes, room) if room > rounding else Student(math.inf, 1)
    return Student.of(sums, sizes, rounding)


def _mean_of(arms: ItemArms, sign: int) -> _Mean:
    """Of a − b, or with a sign of −1 of b − a."""
    a, b = arms.a, arms.b
    x, y = sign * a.table.mean(1), -sign * b.table.mean(1)
    lowest_x = min(sign * end for end in _range_of(a, arms))
    lowest_y = min(-sign * end for end in _range_of(b, arms))
    if arms.paired:
        items = [_error_of(x + y, a.clusters, lowest_x + lowest_y, arms)]
    else:
        items = [_error_of(x, a.clusters, lowest_x, arms), _error_of(y, b.clusters, lowest_y, arms)]
    if arms.paired and a.seeds and a.seeds == b.seeds:
        seeds = [Seeds.of(a.table - b.table, a.clusters)]
    else:
        seeds = [Seeds.of(arm.table, arm.clusters) for arm in (a, b) if arm.seeds]
    return _Mean(float(x.mean() + y.mean()), items, seeds)


class MeanTest:
    def __init__(self, arms: ItemArms, question: Question) -> None:
        self._question = question
        self._count = len(arms.a.table)
        self.effect = _mean_of(arms, question.direction)
        self.negated = _mean_of(arms, -question.direction)
        # Each is a mean, and what it must be above. Support needs them all, and refutation any.
        if question.comparison == "equivalent":
            self._supporting = [(self.effect, -question.margin), (self.negated, -question.margin)]
            self._refuting = [(self.effect, question.margin), (self.negated, question.margin)]
        else:
            self._supporting = [(self.effect, question.threshold)]
            self._refuting = [(self.negated, -question.threshold)]

    def p_value(self) -> float:
        weakest = max(mean.p_above(bar) for mean, bar in self._supporting)
        return min(1.0, self._question.best_of * weakest)

    def p_refute(self) -> float:
        strongest = min(mean.p_above(bar) for mean, bar in self._refuting)
        return min(1.0, len(self._refuting) * strongest)

    def items_to_decide(self) -> int | None:
        if self._question.is_met_by(self.effect.value):
            mean, bar = min(self._supporting, key=lambda side: side[0].value)
            tries = self._question.best_of
        else:
            mean, bar = max(self._refuting, key=lambda side: side[0].value)
            tries = len(self._refuting)
        return mean.items_to_clear(bar, float(ALPHA) / tries, self._count)


def mean_test(arms: ItemArms, question: Question) -> Measured:
    test = MeanTest(arms, question)
    effect, alpha = test.effect, float(ALPHA)
    p_value, p_refute = test.p_value(), test.p_refute()
    is_exact = arms.bounds and arms.paired and not effect.seeds
    return Measured(
        rule="bounded mean" if is_exact else "approximate mean",
        effect=effect.value + 0.0,
        low=effect.bound(alpha / question.best_of),
        high=0.0 - test.negated.bound(alpha),
        p_value=p_value,
        p_refute=p_refute,
        mean=effect.value + 0.0,
        standardised=_standardised(effect.value, arms),
        can_decide=True,
        seeds_to_decide=test.items_to_decide() if min(p_value, p_refute) > alpha else None,
    )


def _standardised(mean: float, arms: ItemArms) -> float | None:
    x, y = arms.a.table.mean(1), arms.b.table.mean(1)
    spread = float((x - y).std() if arms.paired else math.sqrt((x.var() + y.var()) / 2))
    return mean / spread if spread > 1e-12 * max(abs(x).max(), abs(y).max()) else None
