"""A comparison as a figure: for each case, both arms, the ideal and the mark to pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from discover.report.cases import case_name
from discover.report.contrasts import Contrast, interval_of_the_first_arm, pass_marks
from discover.report.findings import VERBS
from discover.report.numbers import exact, sentence
from discover.report.svg import COLOURS, INK, LINE, WIDTH, wrapped
from discover.stats.cases import Case
from discover.stats.outcome import PerSeed
from discover.stats.results import Claim

# In points
LANE = 7
GAP = 7
SIDE = 16  # Room for half of a tick's label
AXIS = 22
MOST_POINTS = 60  # In a lane
LOG_FROM = 1e4  # A ratio of the largest value to the smallest


@dataclass(frozen=True)
class _Arm:
    field: str
    name: str
    style: dict[str, Any]  # Shapes differ as well as colours.


def _arms(contrast: Contrast) -> list[_Arm]:
    filled = {"marker": "o", "color": COLOURS[0], "ms": 4.2, "mew": 0}
    arms = [_Arm("a", contrast.method, filled)]
    hollow = {"mfc": "none", "mew": 0.9, "ms": 3.6}
    if contrast.has_a_rival:
        arms.append(_Arm("b", contrast.rival, hollow | {"marker": "s", "color": COLOURS[1]}))
    if contrast.has_an_ideal:
        arms.append(_Arm("ideal", "the ideal", hollow | {"marker": "D", "color": COLOURS[-1]}))
    return arms


def _points(values: PerSeed) -> list[float]:
    """Of very many, some at even steps from the least to the greatest."""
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
    """Laid out in points from the top, so that no label can meet another."""
    arms = _arms(contrast)
    keys: list[tuple[str, dict[str, Any]]] = [(arm.name, arm.style | {"ls": ""}) for arm in arms]
    keys.append((_name_of_the_mark(contrast), {"marker": "|", "ms": 9, "ls": "", "color": INK}))
    key_lines = [wrapped(name, WIDTH - 2 * SIDE - 12, most=3) for name, _ in keys]
    labels = [_label(claim, case) for case in cases]
    scale = contrast.first.scale or "score"
    title = wrapped(sentence(scale).removesuffix("."), WIDTH - 2 * SIDE, most=3)

    top = LINE * sum(map(len, key_lines)) + GAP
    body = sum(LINE * len(label) + LANE * len(arms) + GAP for label in labels)
    height = top + body + AXIS + LINE * len(title)
    figure = Figure((WIDTH / 72, height / 72))

    def write(lines: Sequence[str], x: float, y: float, **style: Any) -> float:
        for line in lines:
            y += LINE
            figure.text(x / WIDTH, 1 - (y - 3) / height, line, **style)
        return y

    y = 0.0
    for lines, (_, style) in zip(key_lines, keys, strict=True):
        figure.add_artist(Line2D([(SIDE + 3) / WIDTH], [1 - (y + LINE / 2) / height], **style))
        y = write(lines, SIDE + 12, y)
    write(title, WIDTH / 2, top + body + AXIS - 3, ha="center")

    box = (SIDE / WIDTH, 1 - (top + body) / height, 1 - 2 * SIDE / WIDTH, body / height)
    axes = figure.add_axes(box, ylim=(top + body, top), yticks=[])
    places: dict[str, list[tuple[float, float]]] = {arm.field: [] for arm in arms}
    marks, whiskers, bands = [], [], []
    y = top
    for case, label in zip(cases, labels, strict=True):
        start = y = write(label, SIDE, y)
        for arm in arms:
            values = _points(getattr(case, arm.field))
            # Spread within the lane, so that equal values can still be counted.
            heights = np.linspace(y + 1, y + LANE - 1, len(values) + 2)[1:-1]
            places[arm.field] += zip(values, heights, strict=True)
            y += LANE
        marks += [[(mark, start), (mark, y)] for mark in pass_marks(case)]
        if case.items and None not in case.interval:
            whiskers.append([(end, start + LANE / 2) for end in interval_of_the_first_arm(case)])
        bands.append((start, y))
        y += GAP
    _draw_bands(axes, bands)
    axes.add_collection(LineCollection(marks, color=INK, lw=1), autolim=False)
    axes.add_collection(LineCollection(whiskers, color=COLOURS[0], lw=1), autolim=False)
    for arm in arms:
        axes.plot(*zip(*places[arm.field], strict=True), ls="", clip_on=False, **arm.style)
    _set_scale(axes, [x for points in (*places.values(), *marks, *whiskers) for x, _ in points])
    return figure


def _name_of_the_mark(contrast: Contrast) -> str:
    if contrast.first.comparison == "equivalent":
        return "the bounds to stay between"
    must_be_lower = contrast.first.direction < 0
    return f"the bar: to pass is to lie {'left' if must_be_lower else 'right'} of it"


def _draw_bands(axes: Axes, bands: Sequence[tuple[float, float]]) -> None:
    spans = [(start, end - start) for start, end in bands]
    lines = [[(0, start + size / 2), (1, start + size / 2)] for start, size in spans]
    across = LineCollection(lines, color=COLOURS[-1], alpha=0.1, lw=spans[0][1])
    across.set_transform(axes.get_yaxis_transform())
    axes.add_collection(across, autolim=False)


def _set_scale(axes: Axes, values: Sequence[float]) -> None:
    low, high = min(values), max(values)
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
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: exact(float(f"{x:.5g}"))))
