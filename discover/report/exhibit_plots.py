"""The figures of exhibits: curves, maps, and points in a plane."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from discover.report.joining import Grid, columns
from discover.report.svg import COLOURS, INK, LINE, WIDTH, Sheet, text_width, wrapped
from discover.report.text import exact, printable
from discover.stats.cases import Curve, Points

# In points
LEFT, RIGHT, PLOT, TICKS = 46, 16, 130, 20
MOST_SERIES = 12  # In one figure


def curve_caption(curve: Curve, replicate: str) -> str:
    text = ""
    if any(len(series.y) > 1 for series in curve.series):
        text = f"Lines are medians, in a band from the lowest {replicate} to the highest."
    if len(curve.series) > MOST_SERIES:
        text += f" The JSON has {len(curve.series) - MOST_SERIES} more series."
    return text


def curve_plot(exhibit: Curve) -> Figure:
    """Draw the median of each series, in a band from its lowest to its highest replicate."""
    shown = exhibit.series[:MOST_SERIES]
    names = [series.name for series in shown] + list(exhibit.marked[1:] if exhibit.marked else ())
    keys = [wrapped(name, WIDTH - LEFT - 24, most=3) for name in names]
    above = wrapped(exhibit.y_label, WIDTH - 8, most=2)
    below = wrapped(exhibit.x_label, WIDTH - LEFT - RIGHT, most=2)
    top = LINE * len(above) + 8
    height = top + PLOT + TICKS + LINE * (len(below) + sum(map(len, keys))) + 8
    sheet = Sheet(height)
    axes = sheet.axes(LEFT, top, WIDTH - LEFT - RIGHT, PLOT)
    sheet.write(above, 4, 0)
    y = sheet.write(below, (WIDTH + LEFT - RIGHT) / 2, top + PLOT + TICKS - 2, ha="center") + 6
    for series, key, colour, marker in zip(shown, keys, cycle(COLOURS), cycle("os^vDPX*<>ph")):
        values = np.array(series.y, dtype=float)
        axes.plot(series.x, np.median(values, 0), color=colour, marker=marker, ms=4, lw=1.2)
        axes.fill_between(series.x, values.min(0), values.max(0), color=colour, alpha=0.15, lw=0)
        y = sheet.key(key, LEFT, y, color=colour, marker=marker, ms=4)
    if exhibit.marked:
        axes.axvline(exhibit.marked[0], color=INK, lw=0.8, zorder=0)
        sheet.key(keys[-1], LEFT, y, color=INK, marker="|", ms=9)
    if exhibit.log_x:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(numticks=4))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        are_whole = all(x == int(x) for series in shown for x in series.x)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=are_whole))
    axes.yaxis.set_major_locator(MaxNLocator(5))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda x, _: exact(float(f"{x:.4g}"))))
    return sheet.figure


def map_plot(exhibit: Grid) -> Figure:
    """Draw a heat map. A missing value is blank, and one past the scale has its end's colour."""
    assert exhibit.colours
    colours, names = exhibit.colours, columns(row for _, row in exhibit.rows)
    labels = ["".join(wrapped(label, WIDTH / 2.5, most=1)) for label, _ in exhibit.rows]
    scale = wrapped(colours.scale, WIDTH - 2 * RIGHT, most=3)
    left, tall = max(map(text_width, labels), default=0) + 10 + LINE, LINE * len(labels)
    bar = 4 + tall + TICKS + LINE + 4
    sheet = Sheet(bar + 8 + TICKS + LINE * len(scale))

    def panel(x: float, y: float, size: float, values: Any, edges: Any) -> Axes:
        axes = sheet.axes(x, y, WIDTH - x - RIGHT, size)
        rows = np.arange(len(values) + 1) - 0.5
        axes.pcolormesh(edges, rows, values, vmin=colours.low, vmax=colours.high, edgecolors="face")
        axes.spines[:].set_visible(False)
        return axes

    values = np.array([[row.get(name) for name in names] for _, row in exhibit.rows], float)
    axes = panel(left, 4, tall, values, np.arange(len(names) + 1) - 0.5)
    step = -(-len(names) // 8)
    axes.set_xticks(range(0, len(names), step), list(map(printable, names[::step])))
    axes.set_yticks(range(len(labels)), labels)
    axes.set_xlabel(printable(colours.x_label), labelpad=3)
    axes.set_ylabel(printable(colours.y_label), labelpad=2)
    axes.tick_params("y", length=0)
    axes.invert_yaxis()
    edges = np.linspace(colours.low, colours.high, 21)
    key = panel(RIGHT, bar, 8, [(edges[1:] + edges[:-1]) / 2], edges)
    key.set_yticks([])
    key.set_xlabel("\n".join(scale), labelpad=3)
    return sheet.figure


def points_plot(exhibit: Points) -> Figure:
    """Draw labelled points. A label that would meet an earlier one is left out."""
    height = 190
    sheet = Sheet(height)
    axes = sheet.axes(0, 0, WIDTH, height, xlim=(0, WIDTH), ylim=(0, height))
    axes.set_axis_off()
    places = np.array([place for _, *place in exhibit.points])
    places -= (places.max(0) + places.min(0)) / 2
    # One scale for both directions, so that distances mean the same in each
    stretch = max(np.abs(places / [WIDTH / 2 - 20, height / 2 - 16]).max(), 1e-300)
    places = places / stretch + [WIDTH / 2, height / 2]
    axes.plot(*places.T, "o", color=COLOURS[0], ms=4)
    taken: list[tuple[float, float, float]] = []
    for (name, *_), (x, y) in zip(exhibit.points, places, strict=True):
        label = "".join(wrapped(name, WIDTH / 2 - 10, most=1))
        width = text_width(label)
        left = x + 4 if x + 4 + width < WIDTH else x - 4 - width
        if all(
            left > end + 2 or left + width < start - 2 or abs(y - at) > LINE
            for start, end, at in taken
        ):
            taken.append((left, left + width, y))
            axes.text(left, y + 2, label)
    return sheet.figure
