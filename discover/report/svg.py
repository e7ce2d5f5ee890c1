"""A matplotlib figure as SVG for a page: real text, the page's own ink, and no styles.

Presentation attributes take the place of styles, which a strict content policy would block.
"""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from xml.etree import ElementTree

import matplotlib.style
from markupsafe import Markup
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


def printable(text: object) -> str:
    """With escapes for what XML cannot hold, such as control characters and lone surrogates."""
    letters = "" if text is None else str(text)
    return "".join(letter if _in_xml(letter) else ascii(letter)[1:-1] for letter in letters)


def _in_xml(letter: str) -> bool:
    if letter < " ":
        return letter in "\t\n"
    return not "\ud800" <= letter <= "\udfff" and letter not in "\ufffe\uffff"


def inline(figure: Figure, description: str) -> Markup:
    drawn = io.BytesIO()
    figure.savefig(drawn, format="svg")
    width, height = (round(72 * inches) for inches in figure.get_size_inches())
    attributes = {
        "viewBox": f"0 0 {width} {height}",
        "width": str(round(1.33 * width)),
        "role": "img",
        "font-family": "sans-serif",
        "aria-label": description,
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
    """Without its namespace, which HTML supplies."""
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
    return rules


def _shortened(value: str) -> str:
    """Two decimals are finer than a screen, and keep the page small."""
    words = []
    for word in value.replace(INK, "currentColor").split():
        whole, point, decimals = word.partition(".")
        words.append(whole + point + decimals[:2] if decimals.isdecimal() else word)
    return " ".join(words)
