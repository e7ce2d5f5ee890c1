"""What a rule is asked, and what it finds."""

import math
from dataclasses import dataclass
from typing import Literal

from discover.stats.looks import ALPHA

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
    comparison: Comparison
    margin: float
    margin_epsilon: float  # The relative rounding of its float type
    paired: bool  # As the caller said
    looks: tuple[int, ...] = ()  # If there are several
    lower_is_better: bool = False
    best_of: int = 1  # The number of methods that `a` was picked from

    @property
    def direction(self) -> int:
        """The effect is this times a − b."""
        return direction_of(self.comparison, self.lower_is_better)

    @property
    def most_rounding(self) -> float:
        """The most that is put down to rounding. Equal values are within any tolerance."""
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
        """What the effect must be above, but for an equivalence."""
        return threshold_of(self.comparison, self.margin)


def threshold_of(comparison: Comparison | None, margin: float) -> float:
    return 0.0 - margin if comparison == "no-worse" else margin


def direction_of(comparison: Comparison | None, lower_is_better: bool) -> int:
    return -1 if comparison == "less" or (comparison == "no-worse" and lower_is_better) else 1


@dataclass(frozen=True, kw_only=True)
class Measured:
    """Where missing runs or too few runs leave a value unbounded, it is infinite."""

    rule: Rule
    effect: float
    low: float
    high: float
    p_value: float  # Corrected for `best_of`
    p_refute: float
    per_seed: tuple[float | None, ...] = ()
    agreeing: int | None = None
    mean: float | None
    standardised: float | None
    can_decide: bool  # With so many runs, whatever their values
    seeds_to_decide: int | None

    @property
    def verdict(self) -> Literal["supported", "refuted", "inconclusive"]:
        """Before the ideal and the controls have their say."""
        if not self.can_decide:
            return "inconclusive"
        if self.p_value <= float(ALPHA):
            return "supported"
        return "refuted" if self.p_refute <= float(ALPHA) else "inconclusive"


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
class Record:
    """What a case keeps of its arms."""

    a: tuple[float | None, ...]
    b: tuple[float | None, ...]
    bar: float | None
    ideal: tuple[float | None, ...]
    seeds: tuple[int | str, ...]
    b_seeds: tuple[int | str, ...]
    unit: str
    items: Items | None = None
