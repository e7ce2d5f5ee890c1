"""From an estimate over items and the sources of its error to p-values, bounds and advice."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from scipy import optimize, special

from discover.stats.looks import ALPHA, POWER
from discover.stats.mean_bounds import Seeds, Source
from discover.stats.outcome import Criterion, Outcome, Rule, tested

SUGGESTIONS = [step * 10**power for power in range(7) for step in (10, 15, 20, 30, 50, 70)]
MOST_GROWTH = 1000  # Past so many times the items, a suggestion would be no more than noise.
SMALLEST_P = 1e-15  # Where errors are joined


def z_of(level: float) -> float:
    return -float(special.ndtri(level))


@dataclass(frozen=True)
class Estimate:
    """A value, with the independent sources of its error on the low side."""

    value: float
    items: Sequence[Source]
    seeds: Sequence[Seeds] = ()

    def reach(self, z: float) -> float:
        return math.hypot(*(source.reach(z) for source in self._sources))

    @property
    def _sources(self) -> list[Source | Seeds]:
        return [*self.items, *self.seeds]

    @property
    def standard_error(self) -> float:
        return math.hypot(*(source.standard_error for source in self._sources))

    def bound(self, level: float) -> float:
        return self.value - self.reach(z_of(level))

    def p_above(self, threshold: float) -> float:
        gap = self.value - threshold
        if len(self.items) == 1 and not self.seeds:
            return float(special.ndtr(-self.items[0].z(gap)))
        least, most = 1e-3, z_of(SMALLEST_P)
        if gap <= 0 or gap <= self.reach(least):  # It decides nothing, so roughly will do.
            return max(0.5, float(special.ndtr(-gap / (self.standard_error or 1e-300))))
        if gap > self.reach(most):
            return SMALLEST_P
        z = optimize.brentq(lambda z: self.reach(z) - gap, least, most, xtol=1e-5)
        return float(special.ndtr(-z))

    def items_to_clear(self, threshold: float, level: float, count: int) -> int | None:
        """Estimate how many items would clear it with the usual power, if these are typical."""

        def is_enough(suggestion: int) -> bool:
            times = suggestion / count
            items = [source.grown(times) for source in self.items]
            grown = Estimate(self.value, items, [source.grown(times) for source in self.seeds])
            return grown.bound(level) + z_of(POWER) * grown.standard_error > threshold

        larger = [number for number in SUGGESTIONS if count < number <= MOST_GROWTH * count]
        place = bisect_left(larger, True, key=is_enough)
        return larger[place] if place < len(larger) else None


class EstimateTest:
    """The one-sided tests of a question, from an estimate of its effect and of the opposite."""

    def __init__(self, effect: Estimate, negated: Estimate, criterion: Criterion) -> None:
        self._effect, self._negated, self._criterion = effect, negated, criterion
        # Each is an estimate, and what it must be above. Support needs all, and refutation any.
        if criterion.comparison == "equivalent":
            self._supporting = [(effect, -criterion.margin), (negated, -criterion.margin)]
            self._refuting = [(effect, criterion.margin), (negated, criterion.margin)]
        else:
            self._supporting = [(effect, criterion.threshold)]
            self._refuting = [(negated, -criterion.threshold)]

    def p_value(self) -> float:
        return self._criterion.best_of * max(one.p_above(bar) for one, bar in self._supporting)

    def p_refute(self) -> float:
        return len(self._refuting) * min(one.p_above(bar) for one, bar in self._refuting)

    def outcome(self, rule: Rule, count: int, standardised: float | None) -> Outcome:
        """Run the tests, and find the bounds. `count` is the number of items."""
        alpha, effect, best_of = float(ALPHA), self._effect.value + 0.0, self._criterion.best_of
        p_value, p_refute = self.p_value(), self.p_refute()
        return tested(
            rule,
            p_value,
            p_refute,
            effect=effect,
            interval=(self._effect.bound(alpha / best_of), 0.0 - self._negated.bound(alpha)),
            mean=None if rule == "bootstrap" else effect,
            standardised=standardised,
            seeds_to_decide=self._to_decide(count) if min(p_value, p_refute) > alpha else None,
        )

    def _to_decide(self, count: int) -> int | None:
        if self._criterion.is_met_by(self._effect.value):
            estimate, bar = min(self._supporting, key=lambda side: side[0].value)
            tries = self._criterion.best_of
        else:
            estimate, bar = max(self._refuting, key=lambda side: side[0].value)
            tries = len(self._refuting)
        return estimate.items_to_clear(bar, float(ALPHA) / tries, count)
