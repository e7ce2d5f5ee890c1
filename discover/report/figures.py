"""The report's figures."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from textwrap import fill, shorten

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from discover.report.svg import INK, drawing, inline, printable
from discover.report.wording import cell_name, number_range, threshold
from discover.verdicts.cells import Cell
from discover.verdicts.exhibits import Curve, Points
from discover.verdicts.results import Claim

WIDTH = 5.0  # Inches
ROW = 0.42
ROWS_PER_FIGURE = 40
# Mid-tones, which show on white and on black.
COLOURS = ("#2f81c6", "#d9730d", "#1f9d73", "#c2569b", "#8a7be0", "#9a8c1f", "#7d8590")
VERDICT_COLOURS = {"supported": COLOURS[2], "refuted": "#dd5145", "inconclusive": COLOURS[1]}


def _known(values: Sequence[float | None]) -> list[float]:
    return [value for value in values if value is not None]


def _draw_effects(axes: Axes, cells: Sequence[Cell]) -> None:
    reach = [0.0]
    for cell in cells:
        reach += [*_known((*cell.per_seed, *cell.interval, cell.effect)), threshold(cell)]
        reach += [-threshold(cell)] if cell.comparison == "equivalent" else []
    pad = 0.05 * (max(reach) - min(reach)) or 1.0
    left, right = min(reach) - pad, max(reach) + pad
    axes.set(xlim=(left, right), ylim=(len(cells) - 0.6, -0.75))
    for row, cell in enumerate(cells):
        colour = VERDICT_COLOURS.get(cell.verdict, COLOURS[-1])
        margin = threshold(cell)
        bounds = [-margin, margin] if cell.comparison == "equivalent" else [margin, right]
        top, bottom = row - 0.25, row + 0.25
        axes.fill(
            np.repeat(bounds, 2), [top, bottom, bottom, top], color=COLOURS[2], alpha=0.13, lw=0
        )
        for edge in (bound for bound in bounds if bound != right):
            axes.plot([edge, edge], [top, bottom], color=INK, lw=1, ls=(0, (2, 1)))
        low, high = cell.interval
        if low is not None and high is not None:
            axes.plot([low, high], [row, row], color=colour, lw=2.5, alpha=0.55)
        # Spread vertically, so that equal values can still be counted.
        effects = _known(cell.per_seed)
        heights = row + np.linspace(-0.2, 0.2, len(effects) + 2)[1:-1]
        axes.plot(effects, heights, "o", color=colour, ms=3.8, mew=0)
        if cell.effect is not None:
            axes.plot([cell.effect] * 2, [row - 0.2, row + 0.2], color=INK, lw=1.6)
        name = cell_name(cell)
        label = f"{name if len(name) <= 56 else name[:55] + '…'}: " if name else ""
        label = label.replace("\n", " ") + cell.verdict
        if missing := (*cell.a, *cell.b).count(None):
            label += f" ({missing} missing)"
        axes.text(left, row - 0.36, printable(label), size=8.5)


def effect_figures(claim: Claim, name: str) -> Iterator[Markup]:
    """One row per cell: every seed's effect, the median, the interval and the margin."""
    weighed = [cell for cell in claim.cells if cell.is_weighed]
    for start in range(0, len(weighed), ROWS_PER_FIGURE):
        cells = weighed[start : start + ROWS_PER_FIGURE]
        height = 0.5 + ROW * len(cells)
        with drawing(f"{name}-{start}"):
            figure = Figure((WIDTH, height))
            axes = figure.add_axes((0.03, 0.42 / height, 0.94, 1 - 0.45 / height))
            axes.yaxis.set_visible(False)
            axes.spines["left"].set_visible(False)
            axes.xaxis.set_major_locator(MaxNLocator(5))
            axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:.6g}".replace("-", "−")))
            figure.text(0.5, 0.05 / height, "effect", ha="center")
            _draw_effects(axes, cells)
            ends = number_range(_known([cell.effect for cell in cells]))
            svg = inline(figure, f"Effects of {claim.id} by cell. Median effect: {ends}.")
        yield svg


def curve_figure(exhibit: Curve, name: str) -> Markup:
    """The median of each series, in a band from its lowest to its highest replicate."""
    with drawing(name):
        figure = Figure((WIDTH, 2.6 + 0.1 * len(exhibit.series)), layout="constrained")
        axes = figure.add_subplot()
        lines = []
        for series, colour, marker in zip(
            exhibit.series, cycle(COLOURS), cycle("os^vDP"), strict=False
        ):
            values = np.array(series.y, dtype=float)
            lines += axes.plot(series.x, np.median(values, 0), color=colour, marker=marker, ms=4)
            axes.fill_between(
                series.x, values.min(0), values.max(0), color=colour, alpha=0.15, lw=0
            )
        if exhibit.log_x:
            axes.set_xscale("log")
            axes.xaxis.set_minor_locator(NullLocator())
        elif all(x == int(x) for series in exhibit.series for x in series.x):
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}"))
        axes.set(xlabel=printable(exhibit.x_label), ylabel=printable(exhibit.y_label))
        # matplotlib would leave out a label that starts with an underscore.
        legend = figure.legend(lines, ["x"] * len(lines), loc="outside lower center", ncols=2)
        for text, series in zip(legend.get_texts(), exhibit.series, strict=True):
            text.set_text(printable(fill(series.name, 36)))
        names = shorten(", ".join(series.name for series in exhibit.series), 300)
        return inline(figure, f"{exhibit.y_label} against {exhibit.x_label}, for {names}.")


def points_figure(exhibit: Points, name: str) -> Markup:
    labels, xs, ys = zip(*exhibit.points, strict=True)
    with drawing(name):
        figure = Figure((WIDTH, 3.2), layout="constrained")
        axes = figure.add_subplot(xticks=[], yticks=[])
        axes.plot(xs, ys, "o", color=COLOURS[0], ms=4)
        axes.margins(0.1)
        for label, x, y in exhibit.points:
            axes.annotate(printable(label), (x, y), (3, 3), textcoords="offset points", size=8)
        return inline(figure, f"A scatter plot of {shorten(', '.join(labels), 300)}.")
