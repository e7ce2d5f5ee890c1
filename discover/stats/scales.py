"""The scale of the scores: their bounds, and percentages that are mixed up with fractions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from discover.stats.outcome import Criterion

Bounds = tuple[float, float]
NO_SHARES = "If the scores are no shares, give their range, as in bounds=(0, math.inf)"


@dataclass(frozen=True)
class Extent:
    """Where one arm's values lie."""

    low: float
    high: float
    epsilon: float = 0.0  # The relative rounding of their float type
    is_a_bar: bool = False

    @property
    def fits_a_share(self) -> bool:
        return self.low >= 0 and self.high <= 1

    @property
    def has_fractions(self) -> bool:
        """A rank or a count that is always 0 or always 1 has none."""
        return self.fits_a_share and self.high > 0 and self.low < 1


def checked_bounds(given: Any) -> Bounds | None:
    if given is None:
        return None
    ends = list(given) if hasattr(given, "__iter__") else []
    ends = [end.tolist() if hasattr(end, "tolist") else end for end in ends]
    are_numbers = all(
        isinstance(end, Real) and not 1e150 < abs(float(end)) < math.inf for end in ends
    )
    if len(ends) != 2 or not are_numbers or not ends[0] < ends[1]:
        raise ValueError(
            "bounds must be the lowest and the highest possible score, as (0, 100) or "
            f"(0, math.inf), not {given!r:.60}"
        )
    return float(ends[0]), float(ends[1])


def _may_be_shares(bounds: Bounds | None) -> bool:
    """Bounds of 1 or 100 do not say which of the two scales each number is on."""
    return bounds is None or bounds[1] in (1, 100)


def check_scale(spans: Mapping[str, Extent], bounds: Bounds | None) -> None:
    """Refuse arms that look to be on two scales, or that lie outside their bounds."""
    fractions = [name for name, span in spans.items() if span.has_fractions]
    percentages = [name for name, span in spans.items() if span.low >= 0 and 10 < span.high <= 100]
    if fractions and percentages and _may_be_shares(bounds):
        small, large = fractions[0], percentages[0]
        raise ValueError(
            f"{large} reaches {spans[large].high:.3g} and {small} only {spans[small].high:.3g}, as "
            f"if {large} alone were in percent. If so, give {large} / 100. {NO_SHARES}"
        )
    lowest, highest = bounds or (-math.inf, math.inf)
    for name, span in spans.items():
        rounding = 4 * span.epsilon * max(abs(span.low), abs(span.high))
        is_no_rival = span.is_a_bar and span.high == 0  # The default b
        if not is_no_rival and (span.low < lowest - rounding or span.high > highest + rounding):
            raise ValueError(
                f"{name} runs from {span.low:g} to {span.high:g}, outside the bounds "
                f"({lowest:g}, {highest:g}) of the scores"
            )


def check_margin(criterion: Criterion, spans: Sequence[Extent], bounds: Bounds | None) -> None:
    """Refuse a margin that would settle the case whatever the scores are."""
    name = "tolerance" if criterion.comparison == "no-worse" else "margin"
    margin, is_lenient = criterion.margin, criterion.comparison in ("no-worse", "equivalent")
    are_shares = all(span.fits_a_share for span in spans) and _may_be_shares(bounds)
    if are_shares and margin >= 1 and (is_lenient or any(span.has_fractions for span in spans)):
        raise ValueError(
            f"the scores lie between 0 and 1, so a {name} of {margin:g} would settle this whatever "
            f"they are. For {margin:g} in points, write {margin / 100:g}. {NO_SHARES}"
        )
    if bounds and is_lenient and margin >= bounds[1] - bounds[0]:
        raise ValueError(
            f"a {name} of {margin:g} is met by any scores from {bounds[0]:g} to {bounds[1]:g}: "
            "give it in the scores' own units"
        )
