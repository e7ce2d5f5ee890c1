"""Numbers in text, with decimal points or decimal commas."""

import re
from pathlib import Path

import numpy as np

from discover.tpr.inputs import Array

_NUMBER = re.compile(r"[-+−]?([0-9]+([.,][0-9]+)*[.,]?|[.,][0-9]+)([eE][-+−]?[0-9]+)?")
# These mark a column as numeric, so that they are reported instead of being taken for text.
_MISSING = re.compile(r"[-+]?(nan|inf|infinity)", re.IGNORECASE)


def number_words(field: str) -> list[str]:
    """The numbers of one field: alone, spaced, or as a printed list."""
    if " " not in field and "[" not in field and field.count(",") < 2:
        return [field]
    bare = field.strip("[]() ")
    listed = ", " in bare or (" " not in bare and (bare != field or bare.count(",") > 1))
    return (bare.replace(",", " ") if listed else bare).split()


def count_numbers(field: str) -> int:
    return sum(bool(_NUMBER.fullmatch(w) or _MISSING.fullmatch(w)) for w in number_words(field))


def _value(word: str) -> float:
    try:
        return float(word) if _NUMBER.fullmatch(word) else np.nan
    except ValueError:
        return np.nan


def parse_numbers(path: Path, rows: list[tuple[int, list[str]]]) -> Array:
    """A matrix from (line number, words), where every line has as many words."""
    values = np.empty((len(rows), len(rows[0][1])))
    first_with: dict[str, tuple[int, str]] = {}
    for i, (line, words) in enumerate(rows):
        text = "\n".join(words)
        for mark in ".,":
            if mark in text and mark not in first_with:
                first_with[mark] = line, next(word for word in words if mark in word)
        if len(first_with) == 2:
            (comma_line, comma), (point_line, point) = first_with[","], first_with["."]
            raise ValueError(
                f"{path}, line {comma_line}: {comma!r} has a comma, but {point!r} on line "
                f"{point_line} has a point. Use one decimal mark, and no thousands separator"
            )
        plain = text.replace(",", ".").replace("−", "-").split("\n")
        try:
            values[i] = np.nan if "_" in text else plain
        except ValueError:
            values[i] = np.nan
        if not np.isfinite(values[i]).all():
            column = next((j for j, word in enumerate(plain) if not np.isfinite(_value(word))), 0)
            shown = repr(words[column][:40]) if words[column] else "an empty field"
            raise ValueError(
                f"{path}, line {line}: {shown} (dimension {column + 1}) is not a finite number"
            )
    return values
