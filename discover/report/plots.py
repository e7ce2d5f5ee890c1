"""Draw a comparison: a labelled row for each case, with its difference and the side that passes.

Against a fixed bar, the score itself is drawn.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from discover.report.cases import case_name
from discover.report.contrasts import Contrast, score
from discover.report.sizes import is_a_gate_on_shares
from discover.report.svg import COLOURS, INK, LINE, WIDTH, Sheet, wrapped
from discover.report.text import exact, sentence
from discover.stats.cases import Case
from discover.stats.results import Claim
from discover.stats.verdicts import OUTCOMES

# In points
LANE, GAP, AXIS = 11, 4, 22
SIDE = 16  # Room for half of a tick's label
MOST_POINTS = 60  # In a lane
LOG_FROM = 1e4  # A ratio of the largest value to the smallest
HOLLOW = {"mfc": "none", "mew": 0.9, "ms": 4.2}
STYLES: dict[str, dict[str, Any]] = {  # Shapes differ as well as colours.
    "replicates": {"marker": "o", "color": COLOURS[0], "ms": 2.6, "mew": 0, "alpha": 0.6},
    "estimate": {"marker": "o", "color": COLOURS[0], "ms": 6, "mew": 0},
    "ideal": HOLLOW | {"marker": "D", "color": COLOURS[-1]},
    "impostors": HOLLOW | {"marker": "x", "color": COLOURS[3]},
}


def _on_the_axis(case: Case, effects: Sequence[float | None]) -> list[float]:
    known = [effect for effect in effects if effect is not None]
    return known if case.bar is None else [case.bar + case.direction * one for one in known]


def _bars(case: Case) -> list[float]:
    both = [-case.threshold] if case.comparison == "equivalent" else []
    return _on_the_axis(case, [*both, case.threshold])


def _points(case: Case) -> dict[str, list[float]]:
    """Of very many replicates, take some at even steps from the least to the greatest."""
    ideal, baseline = score(case, "ideal"), score(case, "b")
    each = _on_the_axis(case, () if case.items else case.per_seed)
    if len(each) > MOST_POINTS:
        each = list(np.quantile(each, np.linspace(0, 1, MOST_POINTS), method="nearest"))
    lead = None if ideal is None or baseline is None else case.direction * (ideal - baseline)
    return {
        "replicates": each,
        "estimate": _on_the_axis(case, [case.effect]),
        "ideal": _on_the_axis(case, [lead]),
        "impostors": _on_the_axis(case, [one.effect for one in case.impostors]),
    }


def _label(claim: Claim, case: Case) -> list[str]:
    outcome = OUTCOMES[case.verdict]
    if missing := (*case.a, *case.b).count(None):
        outcome += f" ({missing} missing)"
    name = " ".join(wrapped(case_name(claim, case), WIDTH - 2 * SIDE, most=2))
    return wrapped(f"{name}: {outcome}" if name else outcome, WIDTH - 2 * SIDE, most=4)


def comparison_plot(claim: Claim, contrast: Contrast, cases: Sequence[Case], unit: str) -> Figure:
    names = {
        "estimate": "the estimate, with its 90% interval",
        "replicates": f"one {unit}",
        "ideal": "the ideal: built to pass",
        "impostors": "an impostor: built to fool the test",
    }
    points = list(map(_points, cases))
    keys = [(names[n], STYLES[n]) for n in names if any(its[n] for its in points)]
    keys.append(("the limit: the green side passes", {"marker": "|", "ms": 9, "color": INK}))
    legend = [(wrapped(name, WIDTH - 2 * SIDE - 12, most=3), style) for name, style in keys]
    labels = [_label(claim, case) for case in cases]
    what = contrast.difference if contrast.has_a_rival else contrast.method
    axis = sentence(": ".join(filter(None, [contrast.first.scale, what]))).removesuffix(".")
    in_points = contrast.has_a_rival and all(map(is_a_gate_on_shares, cases))
    title = wrapped(f"{axis}, in points" if in_points else axis, WIDTH - 2 * SIDE, most=4)
    bottom = sum(LINE * len(label) + LANE + GAP for label in labels)
    sheet = Sheet(bottom + AXIS + LINE * (len(title) + sum(len(lines) for lines, _ in legend)))
    y = sheet.write(title, WIDTH / 2, bottom + AXIS - 5, ha="center") + 4
    for lines, style in legend:
        y = sheet.key(lines, SIDE, y, **style)
    axes = sheet.axes(SIDE, 0, WIDTH - 2 * SIDE, bottom, ylim=(bottom, 0))
    starts, y = [], 0.0
    for label in labels:
        starts.append(sheet.write(label, SIDE, y))
        y = starts[-1] + LANE + GAP
    _draw(axes, cases, points, starts)
    times = 100 if in_points else 1
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: exact(float(f"{times * x:.5g}"))))
    return sheet.figure


def _draw(
    axes: Axes,
    cases: Sequence[Case],
    by_case: Sequence[dict[str, list[float]]],
    starts: Sequence[float],
) -> None:
    points: dict[str, list[tuple[float, float]]] = defaultdict(list)
    bars, intervals = [], []
    for case, its, y in zip(cases, by_case, starts, strict=True):
        for name, values in its.items():
            # They are spread within the lane, so that equal values can still be counted.
            points[name] += zip(
                values, y + np.linspace(0, LANE, len(values) + 2)[1:-1], strict=True
            )
        bars += [[(bar, y), (bar, y + LANE)] for bar in _bars(case)]
        if None not in case.interval:
            intervals.append([(end, y + LANE / 2) for end in _on_the_axis(case, case.interval)])
    drawn = [x for line in (*points.values(), *bars, *intervals) for x, _ in line]
    _set_scale(axes, [*drawn, 0.0] if cases[0].bar is None else drawn)
    low, high = axes.get_xlim()
    passing = [
        _box(*_passing_range(case, low, high), y)
        for case, y in zip(cases, starts, strict=True)
        if case.verdict not in ("void", "error")
    ]
    for shapes in (
        PolyCollection([_box(low, high, y) for y in starts], color=COLOURS[-1], alpha=0.1, lw=0),
        PolyCollection(passing, color=COLOURS[2], alpha=0.18, lw=0),
        LineCollection(bars, color=INK, lw=1),
        LineCollection(intervals, color=COLOURS[0], lw=1.4),
    ):
        axes.add_collection(shapes, autolim=False)
    for name, places in points.items():
        if places:
            axes.plot(*zip(*places, strict=True), ls="", clip_on=False, label=name, **STYLES[name])


def _passing_range(case: Case, low: float, high: float) -> tuple[float, float]:
    first, *second = _bars(case)
    if second:
        return first, second[0]
    return (low, first) if case.bar is not None and case.direction < 0 else (first, high)


def _box(left: float, right: float, top: float) -> list[tuple[float, float]]:
    return [(left, top), (right, top), (right, top + LANE), (left, top + LANE)]


def _set_scale(axes: Axes, values: Sequence[float]) -> None:
    low, high = min(values), max(values)
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
    if low > 0 and high > LOG_FROM * low and sorted(values)[len(values) // 3] < high / LOG_FROM:
        axes.set(xscale="log", xlim=(low / 2, high * 2))
        axes.xaxis.set_major_locator(LogLocator(numticks=4))
        axes.xaxis.set_minor_locator(NullLocator())
        return
    # Narrower than this, the ticks' labels would need more digits than there is room for.
    pad = max(0.04 * (high - low), 1e-3 * abs(high)) or 1.0
    axes.set_xlim(low - pad, high + pad)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
