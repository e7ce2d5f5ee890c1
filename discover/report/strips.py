"""The small plot in a row of the table of findings: a lane for each case, on one scale."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass

from discover.report import impostors
from discover.report.cases import case_name
from discover.report.contrasts import Contrast, interval_of_the_first_arm, pass_marks, score
from discover.report.findings import VERBS
from discover.report.numbers import exact
from discover.report.outline import examples
from discover.report.sizes import FEW_CASES
from discover.report.svg import FONT, wrapped
from discover.stats.cases import Case
from discover.stats.results import Claim

# In pixels
WIDTH, SIDE, TEXT, LINE = 280, 6, 11, 14
LANE, NARROW_LANE = 11, 7
MOST_LANES = 24


@dataclass(frozen=True)
class Lane:
    """Its numbers are places in the picture."""

    verdict: str
    label: str  # Above it, where the lanes are few
    tip: str
    y: float
    marks: dict[str, list[float]]  # By shape
    passing: tuple[float, float]
    bounds: list[float]  # Of a mean


@dataclass(frozen=True)
class Strip:
    lanes: list[Lane]
    left_out: int  # Cases
    lane: float  # Its height
    axis: float
    ends: tuple[str, str]
    left: float = SIDE
    right: float = WIDTH - SIDE
    width: float = WIDTH
    text: float = TEXT

    @property
    def height(self) -> float:
        return self.axis + LINE + 1


def _values(case: Case) -> dict[str, list[float]]:
    """Beside a rival there is no impostor: it has a rival of its own, and so another bar."""
    has_a_rival = case.bar is None
    shapes: dict[str, list[float | None]] = {
        "bar": [*pass_marks(case)],
        "ideal": [score(case, "ideal")],
        "rival": [score(case, "b")] * has_a_rival,
        "impostor": [impostors.score(case, one) for one in case.impostors if not has_a_rival],
        "score": [score(case, "a")],
    }
    return {shape: [x for x in values if x is not None] for shape, values in shapes.items()}


def _bounds(case: Case) -> list[float]:
    return interval_of_the_first_arm(case) if case.items and None not in case.interval else []


def _round_ends(values: list[float]) -> tuple[float, float]:
    low, high = min(values), max(values)
    if low == high:
        return low - (abs(low) or 1), high + (abs(high) or 1)
    # A whole span might overflow.
    half = max(high / 2 - low / 2, 1e-7 * abs(high), sys.float_info.min)
    step = 10.0 ** math.floor(math.log10(half))
    low, high = math.floor(low / step + 1e-9) * step, math.ceil(high / step - 1e-9) * step
    return (low, high) if low < high else (low - step, high + step)


def _passing(case: Case, bars: list[float]) -> tuple[float, float]:
    if len(bars) == 2:
        return bars[0], bars[1]
    return (SIDE, bars[0]) if case.direction < 0 else (bars[0], WIDTH - SIDE)


def strip_of(claim: Claim, contrast: Contrast) -> Strip:
    cases = contrast.cases if len(contrast.cases) <= MOST_LANES else examples(contrast.cases)
    values = list(map(_values, cases))
    every = [x for shapes in values for xs in shapes.values() for x in xs]
    low, high = _round_ends([*every, *(end for case in cases for end in _bounds(case))])

    def place(value: float) -> float:
        return round(SIDE + (WIDTH - 2 * SIDE) * (value / 2 - low / 2) / (high / 2 - low / 2), 1)

    are_named = len(cases) <= FEW_CASES and len(claim.cases) > 1
    lane = LANE if len(cases) <= 2 * FEW_CASES else NARROW_LANE
    pitch = lane + 1 + LINE * are_named
    lanes = [
        _lane(claim, case, its_values, place, pitch * (number + 1) - lane / 2, are_named)
        for number, (case, its_values) in enumerate(zip(cases, values, strict=True))
    ]
    ends = exact(low, 9), exact(high, 9)
    return Strip(lanes, len(contrast.cases) - len(cases), lane, pitch * len(cases) + 2, ends)


def _lane(
    claim: Claim,
    case: Case,
    values: dict[str, list[float]],
    place: Callable[[float], float],
    y: float,
    is_named: bool,
) -> Lane:
    name = case_name(claim, case)
    room = (WIDTH - 2 * SIDE) * FONT / TEXT
    label = "".join(wrapped(name, room, most=1)) if is_named else ""
    show = Contrast([case]).show
    numbers = ", ".join(f"{shape} {show(x)}" for shape, xs in values.items() for x in xs)
    tip = "".join(wrapped(f"{name or 'It'} {VERBS[case.verdict]}: {numbers}", math.inf, most=1))
    marks = {shape: list(map(place, xs)) for shape, xs in values.items()}
    bounds = list(map(place, _bounds(case)))
    return Lane(case.verdict, label, tip, y, marks, _passing(case, marks["bar"]), bounds)
