"""What all figures share: their style, their layout, and saving them as PDF or as inline SVG.

The SVG has real text in the page's own ink. Presentation attributes take the place of
styles, which a strict content policy would block.
"""

import io
import warnings
from bisect import bisect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import accumulate
from typing import Any
from xml.etree import ElementTree

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox

from discover.report.text import printable

INK = "#010203"  # Becomes currentColor, and so follows the light or dark theme.
# In points. A figure is as wide as a paper's column, and its text is 12 px high on a phone.
WIDTH, FONT, LINE = 260, 9, 12.5
# Mid-tones, which show on white and on black
COLOURS = ("#2f81c6", "#d9730d", "#1f9d73", "#c2569b", "#8a7be0", "#9a8c1f", "#7d8590")
SETTINGS = {
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "text.hinting": "none",
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": FONT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.facecolor": "none",
    "figure.facecolor": "none",
    "legend.frameon": False,
    **dict.fromkeys(
        ("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), INK
    ),
}


@contextmanager
def drawing(name: str) -> Iterator[None]:
    """Apply our settings, whatever the user's own are. `name` keeps a figure's ids apart."""
    settings = ["default", {**SETTINGS, "svg.hashsalt": name}]
    with matplotlib.style.context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.simplefilter("ignore")  # Such as missing glyphs: the browser draws the text.
        yield


@cache
def _letter_width(letter: str) -> float:
    """Measure it in DejaVu Sans, the widest usual font. What that lacks is taken to be wide."""
    font = get_font(findfont("DejaVu Sans"))
    font.set_size(FONT, 72)
    if not font.get_char_index(ord(letter)):
        return 1.3 * FONT
    return float(font.load_char(ord(letter)).linearHoriAdvance) / 65536 * 1.02


def text_width(text: str) -> float:
    return sum(map(_letter_width, text))


def wrapped(text: object, width: float, most: int) -> list[str]:
    """Break text into lines of at most this width. Past `most` lines, it is cut short."""
    rest = " ".join(printable("" if text is None else str(text)).split())[:1000]
    lines: list[str] = []
    while rest and len(lines) < most:
        end = bisect(list(accumulate(map(_letter_width, rest))), width) or 1
        if end < len(rest) and len(lines) == most - 1:
            return [*lines, f"{rest[: max(end - 3, 1)]}…"]
        if end < len(rest) and " " in rest[: end + 1]:
            end = rest.rindex(" ", 0, end + 1)
        lines.append(rest[:end])
        rest = rest[end:].lstrip()
    return lines


class Sheet:
    """A figure that is laid out in points from its top left, so that no label can meet another."""

    def __init__(self, height: float, width: float = WIDTH) -> None:
        self.figure, self._width, self._height = Figure((width / 72, height / 72)), width, height

    def axes(self, x: float, y: float, width: float, height: float, **options: Any) -> Axes:
        box = *self._place(x, y + height), width / self._width, height / self._height
        return self.figure.add_axes(box, **options)

    def write(self, lines: Sequence[str], x: float, y: float, **style: Any) -> float:
        """Write these lines from `y` down, and return where they end."""
        for line in lines:
            y += LINE
            self.figure.text(*self._place(x, y - 3), line, **style)
        return y

    def key(self, lines: Sequence[str], x: float, y: float, **style: Any) -> float:
        """Write an entry of the legend, beside a marker in this style."""
        across, up = self._place(x + 3, y + LINE / 2)
        self.figure.add_artist(Line2D([across], [up], ls="", **style))
        return self.write(lines, x + 12, y)

    def _place(self, x: float, y: float) -> tuple[float, float]:
        return x / self._width, 1 - y / self._height


def titled(figure: Figure, title: str) -> Bbox:
    """Write a title above the figure, so that its file stands alone. Return the frame of both."""
    lines, (width, height) = wrapped(title, 0.86 * WIDTH, most=5), figure.get_size_inches()
    for number, line in enumerate(reversed(lines)):
        figure.text(0, 1 + (LINE * number + 8) / 72 / height, line, weight="bold")
    return Bbox.from_bounds(0, 0, width, height + (LINE * len(lines) + 6) / 72)


def as_pdf(figure: Figure, frame: Bbox) -> bytes:
    drawn = io.BytesIO()
    figure.savefig(drawn, format="pdf", bbox_inches=frame, metadata={"CreationDate": None})
    return drawn.getvalue()


def as_svg(figure: Figure, frame: Bbox, description: str, is_a_file: bool = True) -> Markup:
    """Only a file of its own needs the namespace."""
    drawn = io.BytesIO()
    figure.savefig(drawn, format="svg", bbox_inches=frame)
    width, height = (round(72 * inches) for inches in frame.size)
    attributes = {"xmlns": "http://www.w3.org/2000/svg"} if is_a_file else {}
    attributes |= {
        "viewBox": f"0 0 {width} {height}",
        "width": str(round(1.5 * width)),
        "role": "img",
        "font-family": "sans-serif",
        "aria-label": printable(description),
    }
    svg = ElementTree.Element("svg", attributes)
    for child in ElementTree.fromstring(drawn.getvalue()):
        # matplotlib's notes on the file and its style sheet mean nothing inside a page.
        if _local(child.tag) != "metadata" and child.find("{*}style") is None:
            svg.append(child)
            for element in child.iter():
                _simplify(element)
    return Markup(ElementTree.tostring(svg, encoding="unicode"))


def _local(name: str) -> str:
    """Return a name without its namespace, which the root declares."""
    return name.rpartition("}")[2]


def _simplify(element: ElementTree.Element) -> None:
    element.tag = _local(element.tag)
    element.tail = None
    if len(element):
        element.text = None
    attributes = {_local(name): value for name, value in element.attrib.items()}
    attributes |= _presentation(attributes.pop("style", ""))
    if element.tag == "g":  # Every figure numbers its groups alike, and a page's ids are unique.
        attributes.pop("id", None)
    element.attrib = {name: _shortened(value) for name, value in attributes.items()}


def _presentation(style: str) -> dict[str, str]:
    rules = dict(rule.strip().split(": ", 1) for rule in style.split(";") if ": " in rule)
    rules.pop("font-family", None)
    for word in rules.pop("font", "").split():  # The shorthand has no attribute of its own.
        if word.endswith("px"):
            rules["font-size"] = word
        elif word == "700":
            rules["font-weight"] = word
    return rules


def _shortened(value: str) -> str:
    """Two decimals are finer than a screen, and keep the page small."""
    words = []
    for word in value.replace(INK, "currentColor").split():
        whole, point, decimals = word.partition(".")
        words.append(whole + point + decimals[:2] if decimals.isdecimal() else word)
    return " ".join(words)
