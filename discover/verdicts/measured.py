"""What a rule is asked, and what it finds."""

import math
from dataclasses import dataclass
from typing import Literal

Comparison = Literal["greater", "less", "equivalent", "no-worse"]
Rule = Literal["sign", "two one-sided sign", "rank-sum", "two one-sided rank-sum"]


@dataclass(frozen=True)
class Question:
    comparison: Comparison
    margin: float
    margin_epsilon: float  # The relative rounding of its float type
    paired: bool  # As the caller said
    looks: tuple[int, ...] = ()  # If there are several

    @property
    def direction(self) -> int:
        """The effect is this times a − b."""
        return -1 if self.comparison == "less" else 1

    @property
    def most_rounding(self) -> float:
        """The most that is put down to rounding. Equal values are within any tolerance."""
        forgives = self.comparison in ("equivalent", "no-worse") and self.margin
        return self.margin / 2 if forgives else math.inf

    def is_met_by(self, effect: float, rounding: float = 0.0) -> bool:
        room = (
            self.margin - abs(effect)
            if self.comparison == "equivalent"
            else effect - self.threshold
        )
        return room > min(rounding, self.most_rounding)

    @property
    def threshold(self) -> float:
        """What the effect must be above, but for an equivalence."""
        return -self.margin if self.comparison == "no-worse" else self.margin


@dataclass(frozen=True)
class Measured:
    """Where missing runs or too few runs leave a value unbounded, it is infinite."""

    rule: Rule
    effect: float
    low: float
    high: float
    p_value: float
    p_refute: float
    per_seed: tuple[float | None, ...]
    agreeing: int | None
    mean: float | None
    standardised: float | None
    can_decide: bool  # With so many runs, whatever their values
    seeds_to_decide: int | None
    doubt: str = ""  # Why these values break the test's assumptions, if they plainly do
