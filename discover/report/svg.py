"""A matplotlib figure as SVG for a page: real text, the page's own ink, and no styles.

Presentation attributes take the place of styles, which a strict content policy would block.
"""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
from markupsafe import Markup, escape
from matplotlib.figure import Figure

INK = "#010203"  # Becomes currentColor, and so follows the light or dark theme.
SETTINGS = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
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
    """Settings for one figure, whatever the user's own are. `name` keeps its ids apart."""
    settings = ["default", {**SETTINGS, "svg.hashsalt": name}]
    with matplotlib.style.context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.simplefilter("ignore")  # Such as missing glyphs: the browser draws the text.
        yield


def printable(text: str) -> str:
    """matplotlib cannot measure a lone surrogate."""
    return text.encode(errors="backslashreplace").decode()


def _attributes(match: re.Match[str]) -> str:
    rules = dict(rule.strip().split(": ", 1) for rule in match[1].split(";") if ": " in rule)
    if size := re.search(r"[\d.]+px", rules.pop("font", "")):
        rules["font-size"] = size[0]
    return "".join(f' {key}="{value}"' for key, value in rules.items() if key != "font-family")


def _tag(match: re.Match[str]) -> str:
    tag = re.sub(r' style="([^"]*)"', _attributes, match[0]).replace(INK, "currentColor")
    tag = re.sub(r'^<g id="[^"]*"', "<g", tag).replace("xlink:href", "href")
    return re.sub(r"\s+", " ", re.sub(r"(\d\.\d\d)\d+(?=[\s\")])", r"\1", tag))


def inline(figure: Figure, description: str) -> Markup:
    buffer = io.StringIO()
    figure.savefig(buffer, format="svg")
    text = buffer.getvalue()
    body = re.sub(r">\s+<", "><", re.sub(r"<[^>]*>", _tag, text[text.index('<g id="figure_1"') :]))
    width, height = (round(72 * inches) for inches in figure.get_size_inches())
    return Markup(
        f'<svg viewBox="0 0 {width} {height}" width="{round(1.33 * width)}" role="img" '
        f'font-family="sans-serif" aria-label="{escape(description)}">{body}'
    )
