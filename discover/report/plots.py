"""Draw a comparison: for each case, both arms, the ideal, any impostors, and the side that passes.

A claim's card has the plot in full. The table of findings has it small, with a point for each arm.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from discover.report import impostors
from discover.report.cases import case_name
from discover.report.contrasts import Contrast, interval_of_the_first_arm, pass_marks, score
from discover.report.findings import VERBS
from discover.report.outline import MOST_SMALL_CASES, examples
from discover.report.sizes import FEW_CASES
from discover.report.svg import COLOURS, INK, LINE, WIDTH, Sheet, wrapped
from discover.report.text import exact, sentence
from discover.stats.cases import Case
from discover.stats.results import Claim

# In points
LANE, GAP, AXIS = 7, 7, 22
SIDE = 16  # Room for half of a tick's label
SMALL_WIDTH = 200
MOST_POINTS = 60  # In a lane
LOG_FROM = 1e4  # A ratio of the largest value to the smallest
HOLLOW = {"mfc": "none", "mew": 0.9, "ms": 3.6}
STYLES: dict[str, dict[str, Any]] = {  # Shapes differ as well as colours.
    "a": {"marker": "o", "color": COLOURS[0], "ms": 4.2, "mew": 0},
    "a, not supported": HOLLOW | {"marker": "o", "color": COLOURS[0]},
    "b": HOLLOW | {"marker": "s", "color": COLOURS[1]},
    "ideal": HOLLOW | {"marker": "D", "color": COLOURS[-1]},
    "impostors": HOLLOW | {"marker": "x", "color": COLOURS[3]},
}


def _names(contrast: Contrast) -> dict[str, str]:
    """Name what is drawn. An impostor has a rival of its own, so it is drawn only against a bar."""
    names = {"a": contrast.method}
    if contrast.has_a_rival:
        names["b"] = contrast.rival
    if contrast.has_an_ideal:
        names["ideal"] = "the ideal"
    if not contrast.has_a_rival and any(case.impostors for case in contrast.cases):
        names["impostors"] = "the impostors"
    return names


def _points(case: Case, arm: str, is_small: bool) -> list[float]:
    """Of very many values, return some at even steps from the least to the greatest."""
    if arm == "impostors":
        values = [impostors.score(case, one) for one in case.impostors]
    else:
        values = [score(case, arm)] if is_small else getattr(case, arm)
    known = [value for value in values if value is not None]
    if len(known) <= MOST_POINTS:
        return known
    return list(np.quantile(known, np.linspace(0, 1, MOST_POINTS), method="nearest"))


def _label(claim: Claim, case: Case) -> list[str]:
    verb = VERBS[case.verdict].removeprefix("is ")
    if missing := (*case.a, *case.b).count(None):
        verb += f" ({missing} missing)"
    name = " ".join(wrapped(case_name(claim, case), WIDTH - 2 * SIDE, most=2))
    return wrapped(f"{name}: {verb}" if name else verb, WIDTH - 2 * SIDE, most=4)


def comparison_plot(claim: Claim, contrast: Contrast, cases: Sequence[Case]) -> Figure:
    names = _names(contrast)
    keys = [(name, STYLES[arm]) for arm, name in names.items()]
    keys.append((_name_of_the_bar(contrast.first), {"marker": "|", "ms": 9, "color": INK}))
    legend = [(wrapped(name, WIDTH - 2 * SIDE - 12, most=3), style) for name, style in keys]
    labels = [_label(claim, case) for case in cases]
    title = wrapped(
        sentence(contrast.first.scale or "score").removesuffix("."), WIDTH - 2 * SIDE, most=3
    )
    top = LINE * sum(len(lines) for lines, _ in legend) + GAP
    bottom = top + sum(LINE * len(label) + LANE * len(names) + GAP for label in labels)
    sheet, y = Sheet(bottom + AXIS + LINE * len(title)), 0.0
    for lines, style in legend:
        y = sheet.key(lines, SIDE, y, **style)
    sheet.write(title, WIDTH / 2, bottom + AXIS - 3, ha="center")
    axes = sheet.axes(SIDE, top, WIDTH - 2 * SIDE, bottom - top, ylim=(bottom, top))
    starts, y = [], top
    for label in labels:
        starts.append(sheet.write(label, SIDE, y))
        y = starts[-1] + LANE * len(names) + GAP
    _draw(axes, cases, starts, list(names), is_small=False)
    return sheet.figure


def small_plot(claim: Claim, contrast: Contrast) -> Figure:
    """Its cases are named only if they are few. The page has one legend for all these plots."""
    cases = examples(contrast.cases) if len(contrast.cases) > MOST_SMALL_CASES else contrast.cases
    are_named = len(cases) <= FEW_CASES and len(claim.cases) > 1
    pitch, width = LANE + 1 + (LINE if are_named else 0), SMALL_WIDTH - 2 * SIDE
    bottom = pitch * len(cases) + 1
    sheet = Sheet(bottom + AXIS - 3, SMALL_WIDTH)
    starts = [pitch * number - LANE for number in range(1, len(cases) + 1)]
    for case, start in zip(cases, starts, strict=True) if are_named else ():
        sheet.write(wrapped(case_name(claim, case), width, most=1), SIDE, start - LINE)
    axes = sheet.axes(SIDE, 0, width, bottom, ylim=(bottom, 0))
    _draw(axes, cases, starts, list(_names(contrast)), is_small=True)
    return sheet.figure


def _name_of_the_bar(case: Case) -> str:
    if case.comparison == "equivalent":
        return "the bounds to stay between"
    if case.direction < 0:
        return "the bar: to pass is to lie left of it"
    return "the bar: to pass is to lie right of it"


def _draw(
    axes: Axes, cases: Sequence[Case], starts: Sequence[float], arms: list[str], is_small: bool
) -> None:
    """Draw each case from its start down, with a lane for each arm or, if small, one for all."""
    step, height = (0, LANE) if is_small else (LANE, LANE * len(arms))
    points: dict[str, list[tuple[float, float]]] = defaultdict(list)
    bars, whiskers = [], []
    for case, y in zip(cases, starts, strict=True):
        for number, arm in enumerate(arms):
            values = _points(case, arm, is_small)
            # They are spread within the lane, so that equal values can still be counted.
            heights = y + number * step + np.linspace(1, LANE - 1, len(values) + 2)[1:-1]
            is_hollow = is_small and arm == "a" and case.verdict != "supported"
            points["a, not supported" if is_hollow else arm] += zip(values, heights, strict=True)
        bars += [[(mark, y), (mark, y + height)] for mark in pass_marks(case)]
        if case.items and None not in case.interval:
            whiskers.append([(end, y + LANE / 2) for end in interval_of_the_first_arm(case)])
    drawn = [x for line in (*points.values(), *bars, *whiskers) for x, _ in line]
    _set_scale(axes, drawn, most_ticks=3 if is_small else 4)
    low, high = axes.get_xlim()
    bands = [_box(low, high, y, height) for y in starts]
    passing = [
        _box(*passing_range(case, low, high), y, height)
        for case, y in zip(cases, starts, strict=True)
        if case.verdict not in ("void", "error")
    ]
    for shapes in (
        PolyCollection(bands, color=COLOURS[-1], alpha=0.1, lw=0),
        PolyCollection(passing, color=COLOURS[2], alpha=0.18, lw=0),
        LineCollection(bars, color=INK, lw=1),
        LineCollection(whiskers, color=COLOURS[0], lw=1),
    ):
        axes.add_collection(shapes, autolim=False)
    for style, places in points.items():
        axes.plot(*zip(*places, strict=True), ls="", clip_on=False, **STYLES[style])


def passing_range(case: Case, low: float, high: float) -> tuple[float, float]:
    """Return the scores between `low` and `high` that are on the right side of the case's bar."""
    first, *second = pass_marks(case)
    if second:
        return first, second[0]
    return (low, first) if case.direction < 0 else (first, high)


def _box(left: float, right: float, top: float, height: float) -> list[tuple[float, float]]:
    return [(left, top), (right, top), (right, top + height), (left, top + height)]


def _set_scale(axes: Axes, values: Sequence[float], most_ticks: int) -> None:
    low, high = min(values), max(values)
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
    if low > 0 and high > LOG_FROM * low and sorted(values)[len(values) // 3] < high / LOG_FROM:
        axes.set(xscale="log", xlim=(low / 2, high * 2))
        axes.xaxis.set_major_locator(LogLocator(numticks=4))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: exact(x)))
        return
    # Narrower than this, the ticks' labels would need more digits than there is room for.
    pad = max(0.04 * (high - low), 1e-3 * abs(high)) or 1.0
    axes.set_xlim(low - pad, high + pad)
    axes.xaxis.set_major_locator(MaxNLocator(most_ticks, steps=[1, 2, 2.5, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: exact(float(f"{x:.5g}"))))
