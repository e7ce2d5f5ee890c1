"""The criterion that a comparison must meet, and the outcome of testing it."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from discover.stats.looks import ALPHA
from discover.stats.verdicts import Verdict

PerSeed = tuple[float | None, ...]  # None for a run that diverged or is missing
Comparison = Literal["greater", "less", "equivalent", "no-worse"]
Rule = Literal[
    "sign",
    "two one-sided sign",
    "studentised rank-sum",
    "two one-sided studentised rank-sum",
    "bounded mean",
    "approximate mean",
    "bootstrap",
    # In stored files alone
    "rank-sum",
    "two one-sided rank-sum",
]


@dataclass(frozen=True)
class Criterion:
    """What a comparison claims of the effect, which is the difference between its two arms."""

    comparison: Comparison
    margin: float
    margin_epsilon: float  # The relative rounding of its float type
    paired: bool  # As the caller said
    looks: tuple[int, ...] = ()  # If there are several
    lower_is_better: bool = False
    best_of: int = 1  # The number of methods that `a` was picked from

    @property
    def direction(self) -> int:
        """Return the sign by which a − b is multiplied to give the effect."""
        return direction_of(self.comparison, self.lower_is_better)

    @property
    def most_rounding(self) -> float:
        """Return the most that is put down to rounding. Equal values are within any tolerance."""
        forgives = self.comparison in ("equivalent", "no-worse") and self.margin
        return self.margin / 2 if forgives else math.inf

    def is_met_by(self, effect: float, rounding: float = 0.0) -> bool:
        if self.comparison == "no-worse" and not self.margin:
            return effect >= -rounding  # As good is no worse.
        room = (
            self.margin - abs(effect)
            if self.comparison == "equivalent"
            else effect - self.threshold
        )
        return room > min(rounding, self.most_rounding)

    @property
    def threshold(self) -> float:
        """Return what the effect must be above, unless this is an equivalence."""
        return threshold_of(self.comparison, self.margin)


def threshold_of(comparison: Comparison | None, margin: float) -> float:
    return 0.0 - margin if comparison == "no-worse" else margin


def direction_of(comparison: Comparison | None, lower_is_better: bool) -> int:
    return -1 if comparison == "less" or (comparison == "no-worse" and lower_is_better) else 1


@dataclass(frozen=True)
class Items:
    """What a mean or a metric was taken over. The items' own scores are in `items.csv`."""

    count: int
    b_count: int | None = None  # Where b has other items
    repeats: int = 1  # The most rows that any item had
    clusters: int | None = None
    cluster_unit: str = ""
    bounds: tuple[float | None, float | None] | None = None  # None at an infinite end
    metric: str = ""  # Its function's name, if it is no mean
    # Where both arms scored the same items: on how many a is worse and better than b
    worse: int | None = None
    better: int | None = None
    fell_most: tuple[int | str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The result of one comparison. docs/reference.md describes each field.

    A test gives infinities where missing runs or too few runs leave a value unbounded. They become
    None before the outcome is returned or stored.
    """

    verdict: Verdict
    reason: str = ""
    # What was compared
    a: PerSeed = ()
    b: PerSeed = ()
    bar: float | None = None
    ideal: PerSeed = ()
    seeds: tuple[int | str, ...] = ()
    b_seeds: tuple[int | str, ...] = ()
    unit: str = ""
    items: Items | None = None
    # How it was tested
    rule: Rule | None = None
    margin: float | None = None
    alpha: float | None = None
    looks: tuple[int, ...] = ()
    lower_is_better: bool = False
    best_of: int = 1
    # What the test found
    effect: float | None = None
    interval: tuple[float | None, float | None] = (None, None)
    p_value: float | None = None  # Corrected for `best_of`
    p_refute: float | None = None
    per_seed: PerSeed = ()
    agreeing: int | None = None
    mean: float | None = None
    standardised: float | None = None
    shortfall: str | None = None
    seeds_to_decide: int | None = None

    @property
    def low(self) -> float:
        return -math.inf if self.interval[0] is None else self.interval[0]

    @property
    def high(self) -> float:
        return math.inf if self.interval[1] is None else self.interval[1]


def tested(rule: Rule, p_value: float, p_refute: float, **estimates: Any) -> Outcome:
    """Return a test's own outcome, before the ideal and the controls have their say."""
    verdict: Verdict = "inconclusive"
    if min(p_value, p_refute) <= float(ALPHA):
        verdict = "supported" if p_value <= float(ALPHA) else "refuted"
    p_value, p_refute = min(1.0, p_value), min(1.0, p_refute)
    return Outcome(verdict=verdict, rule=rule, p_value=p_value, p_refute=p_refute, **estimates)
