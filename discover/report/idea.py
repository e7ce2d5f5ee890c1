"""The picture of a tensor product representation, and of its two tests."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from discover.report.svg import COLOURS, INK, WIDTH, Sheet

DESCRIPTION = (
    "The symbols a, b and c are bound to the roles 1st, 2nd and 3rd, and summed. The sum is put "
    "into the network in place of its state, and the network answers a b c. With the roles of a "
    "and b swapped, it answers b a c."
)
HEIGHT, BOX = 178, 19  # In points
FILLER, ROLE, PLAIN = COLOURS[0], COLOURS[1], COLOURS[-1]


def _box(
    axes: Axes, x: float, y: float, width: float, text: str, colour: str, bold: bool = False
) -> None:
    shape = "round,pad=0,rounding_size=3"
    axes.add_patch(
        FancyBboxPatch((x, y), width, BOX, shape, fc=(colour, 0.16), ec=colour, lw=1 + bold)
    )
    _mark(axes, x + width / 2, y, text, bold)


def _mark(axes: Axes, x: float, y: float, text: str, bold: bool = False) -> None:
    axes.text(x, y + 13, text, ha="center", weight="bold" if bold else "normal")


def _sum(axes: Axes, y: float, roles: tuple[str, str, str], changed: int = 0) -> None:
    for place, (symbol, role) in enumerate(zip("abc", roles, strict=True)):
        x = 2 + 73 * place
        _box(axes, x, y, 17, symbol, FILLER)
        _mark(axes, x + 23.5, y, "⊗")
        _box(axes, x + 30, y, 28, role, ROLE, bold=place < changed)
        _mark(axes, x + 65.5, y, "+" if place < 2 else "=")
    _box(axes, 221, y, 36, "TPR", PLAIN)


def _run(axes: Axes, y: float, output: str) -> None:
    _box(axes, 2, y, 36, "TPR", PLAIN)
    _box(axes, 60, y, 122, "rest of the network", PLAIN)
    _box(axes, 204, y, 53, output, FILLER)
    for x in (41, 185):
        axes.arrow(x, y + BOX / 2, 11, 0, head_width=4, head_length=4, color=INK, lw=0.8)


def idea_plot() -> Figure:
    sheet = Sheet(HEIGHT)
    axes = sheet.axes(0, 0, WIDTH, HEIGHT, xlim=(0, WIDTH), ylim=(HEIGHT, 0))
    axes.set_axis_off()
    axes.text(1, 11, "1. Bind (⊗) each symbol to its role, and add up")
    _sum(axes, 18, ("1st", "2nd", "3rd"))
    axes.text(1, 62, "2. Put the sum in place of the network's state")
    _run(axes, 69, "a b c")
    axes.text(1, 113, "3. Surgery: swap two roles. Does the output follow?")
    _sum(axes, 120, ("2nd", "1st", "3rd"), changed=2)
    _run(axes, 148, "b a c")
    return sheet.figure
