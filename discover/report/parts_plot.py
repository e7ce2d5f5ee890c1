"""The stacked bars of what states are made of."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from discover.report.svg import COLOURS, LINE, WIDTH, Sheet, text_width, wrapped
from discover.report.text import number_range, percent
from discover.stats.results import Parts

BAR = 16  # In points
EITHER = "binding plus any lookup table (split unknown)"
# Each part's colour, and what it is in the key
PARTS = {
    "words": (COLOURS[0], "which symbols occur"),
    "weights": (COLOURS[4], "a scale factor for each role"),
    "binding": (COLOURS[2], "binding: a linear map for each role"),
    "table": (COLOURS[1], "a lookup table of role and symbol"),
    "rest": ("#b4b9c0", "unexplained"),
}


def segments(parts: Parts) -> list[tuple[str, float, str]]:
    """Return each segment's colour, share and label. Without a size, two of the parts are one."""
    found = []
    for name, (colour, label) in PARTS.items():
        share, (low, high) = parts.shares[name], parts.intervals[name]
        if parts.binding is None and name == "binding":
            continue
        if parts.binding is None and name == "table":
            colour, label = COLOURS[5], EITHER
        if parts.shares["binding"] > 0.01 and name == "table":  # Binding is a lower bound.
            label = "a lookup table, or binding that the fit missed"
        bounds = number_range([low, high], percent)
        text = percent(share) + (f" ({bounds}) " if " to " in bounds else " ") + label
        found.append((colour, share, text))
    return found


def description(every: Sequence[Parts]) -> str:
    return " ".join(
        f"{one.name}: {', '.join(text for *_, text in segments(one))}." for one in every
    )


def parts_plot(every: Sequence[Parts]) -> Figure:
    names = [wrapped(one.name, WIDTH - 8, most=2) if every[1:] else [] for one in every]
    keys = {text: wrapped(text, WIDTH - 20, 2) for one in every for *_, text in segments(one)}
    lines = sum(map(len, names)) + sum(len(keys[it[2]]) for one in every for it in segments(one))
    sheet, y = Sheet(LINE * lines + (BAR + 14) * len(every)), 0.0
    for one, name in zip(every, names, strict=True):
        y = sheet.write(name, 4, y, weight="bold") + 3
        axes, left = sheet.axes(4, y, WIDTH - 8, BAR, xlim=(0, 1), ylim=(0, 1)), 0.0
        axes.set_axis_off()
        y += BAR + 4
        for colour, share, text in segments(one):
            axes.barh(0.5, share, 1, left, color=colour, lw=0)
            left += share
            y = sheet.key(keys[text], 4, y, color=colour, marker="s", ms=7)
        y += 7
    return sheet.figure


def bars_plot(rows: Sequence[tuple[str, Mapping[str, float | None]]]) -> Figure:
    """Draw many networks, each on one line. Binding comes first, so that it can be compared."""
    order = sorted(PARTS, key="binding".__ne__)
    labels = ["".join(wrapped(label, 0.63 * WIDTH, most=1)) for label, _ in rows]
    left, tall = max(map(text_width, labels)) + 6, LINE * len(rows)
    sheet = Sheet(tall + 22 + LINE * len(order))
    axes = sheet.axes(left, 0, WIDTH - left - 14, tall, xlim=(0, 1), ylim=(tall, 0), yticks=[])
    axes.set_xticks([0, 0.5, 1], ["0", "50%", "100%"])
    for number, (label, (_, shares)) in enumerate(zip(labels, rows, strict=True)):
        sheet.write([label], 0, LINE * number)
        sizes = np.clip([shares[name] or 0 for name in order], 0, None)
        sizes /= sizes.sum() or 1  # Medians over seeds need not add up.
        colours = [PARTS[name][0] for name in order]
        axes.barh(LINE * (number + 0.5), sizes, LINE - 3, sizes.cumsum() - sizes, color=colours)
    y = tall + 22
    for colour, label in map(PARTS.__getitem__, order):
        y = sheet.key([label], 0, y, color=colour, marker="s", ms=7)
    return sheet.figure
