"""A text table's delimiter, its titles and its header."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from discover.readers.columns import SEQUENCE_NAMES
from discover.readers.printed import MISSING, count_numbers, number_words
from discover.readers.text import Reading, composed, delimiters, read_fields

SAMPLE = 100  # Rows that decide the layout. Every row is then held to it.
SAMPLE_LETTERS = 2**20
FRACTION = re.compile(r"[-+]?\d*[.,]\d+")


def usual(values: Iterable[int]) -> int:
    return Counter(values).most_common(1)[0][0]


def _is_split(row: Sequence[str]) -> bool:
    """A wrong delimiter leaves the numbers joined to the symbols."""
    return any(row[1:]) and any(count_numbers(f) == len(number_words(f)) for f in row[:SAMPLE])


def _names_sequences(row: Sequence[str]) -> bool:
    return any(field.strip().lower() in SEQUENCE_NAMES for field in row)


def _is_data(row: Sequence[str], numbers_a_row: int, has_fractions: bool) -> bool:
    """A row with a fault is still data, so that it is reported and not skipped as a title."""
    whole = [int(field) for field in row if field.isdecimal()]
    if whole and not any(count_numbers(field) for field in row if not field.isdecimal()):
        # pandas names the dimensions by number.
        rises = whole == sorted(whole) and len(set(whole)) > 1
        if _names_sequences(row) or (rises and (has_fractions or not row[0])):
            return False
    is_faulty = any(MISSING.fullmatch(field) or FRACTION.match(field) for field in row[1:])
    return is_faulty or 2 * sum(map(count_numbers, row[1:])) >= max(numbers_a_row, 1)


def _of_numbers(path: Path, head: str) -> tuple[str, int | None, int]:
    """Find the delimiter, the header's line if there is one, and the first line of the table."""
    for delimiter in delimiters(head):
        frame = read_fields(path, head, delimiter)
        rows = frame.to_numpy()
        if 2 * sum(map(_is_split, rows[-SAMPLE:])) >= len(rows[-SAMPLE:]) > 0:
            break
    else:
        raise ValueError(
            f"{path}: found no rows of symbols and numbers, split by tabs, commas or ;"
        )
    widths = _widths(rows)
    width = usual(widths[::-1])
    numbers = usual(sum(map(count_numbers, row[1:])) for row in rows[:-20:-1])
    has_fractions = any(map(FRACTION.match, rows[-1]))
    start = next((i for i, r in enumerate(rows) if _is_data(r, numbers, has_fractions)), len(rows))
    above = [i for i in range(start) if widths[i] >= max(width - 1, 2)]
    named = [i for i in above if _names_sequences(rows[i])]
    # R leaves the index column out of its header.
    others = [i for i in above if widths[i] == width or (i + 1 == start and widths[i] < width)]
    for header in named[:1] or others[-1:]:
        return delimiter, frame.index[header], frame.index[header]
    return delimiter, None, frame.index[min(start, len(rows) - 1)]


def _of_text(path: Path, head: str, names: Sequence[str]) -> tuple[str, int | None, int]:
    """Find the same, by the earliest row that has one of these names beside another."""
    found = []
    for delimiter in delimiters(head):
        for line, *row in read_fields(path, head, delimiter).itertuples():
            if sum(map(bool, row)) > 1 and any(_name(field).lower() in names for field in row):
                found.append((delimiter, line, line))
        if any(line == 1 for _, line, _ in found):  # None is earlier, and some cannot be parsed.
            break
    if not found:
        raise ValueError(f"{path} needs a header with a column {names[0]!r}, and one for each role")
    return min(found, key=lambda header: header[2])


def _name(field: str) -> str:
    return composed(field.strip().removeprefix("# "))  # numpy writes a #.


def _widths(rows: Any) -> Any:
    return rows.shape[1] - (rows != "")[:, ::-1].argmax(1)


def read_body(
    path: Path, text: str, reading: Reading, header_has: Sequence[str]
) -> tuple[pd.DataFrame, list[str | None]]:
    """The rows of data, and their columns' names. Text is trimmed only if the header is padded."""
    if header_has:
        delimiter, header, start = _of_text(path, "\n".join(text.split("\n", 20)[:20]), header_has)
    else:
        end = text.find("\n", SAMPLE_LETTERS)
        delimiter, header, start = _of_numbers(path, text if end < 0 else text[:end])
    top = text.split("\n", start)[start - 1] + delimiter
    frame = read_fields(path, text, delimiter, bool(header_has) and f"{delimiter} " not in top)
    if header_has and f" {delimiter}" in top:
        frame = frame.map(lambda field: field.rstrip(" "))
    titles = frame.index[frame.index < start]
    reading.notes.extend(f"{path}, line {line}: skipped as a title" for line in titles)
    frame = frame.loc[start:]
    rows = frame.to_numpy()
    widths = _widths(rows)
    is_data = np.array([any(map(str.strip, row)) for row in rows])
    names: list[str | None] = [None] * usual(widths[::-1])
    if header:
        is_data &= (rows != rows[0]).any(1)  # The header comes again where files were joined.
        longer = rows[is_data & (widths > widths[0])]
        has_an_index = 2 * len(longer) > is_data.sum() and all(
            row[0].isdecimal() or not header_has for row in longer
        )
        names = [*[""] * int(has_an_index), *map(_name, rows[0, : widths[0]])]
        if not header_has and not _names_sequences(rows[0]):
            reading.notes.append(f"{path}, line {header}: taken as the header")
    if not is_data.any():
        raise ValueError(f"{path} has a header, but no rows")
    # A last column of remarks or of roles may be empty. One of numbers may not.
    sample = rows[is_data][:SAMPLE, : 0 if header_has else len(names)]
    least = max((n for n, one in enumerate(sample.T, 1) if any(map(count_numbers, one))), default=0)
    for i in np.flatnonzero(is_data & ((widths < least) | (widths > len(names))))[:1]:
        raise ValueError(
            f"{path}, line {frame.index[i]}: {widths[i]} fields, where it needs {len(names)}"
            + f". Quote a sentence that contains {delimiter!r}" * bool(header_has)
        )
    return frame.iloc[is_data, : len(names)], names
