"""A vector table's delimiter, its titles and its header."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from discover.readers.columns import SEQUENCE_NAMES
from discover.readers.printed import MISSING, count_numbers, number_words
from discover.readers.text import Reading, delimiters, read_fields

SAMPLE = 100  # Rows that decide the layout. Every row is then held to it.
SAMPLE_LETTERS = 2**20
FRACTION = re.compile(r"[-+]?\d*[.,]\d+")


def usual(values: Iterable[int]) -> int:
    return Counter(values).most_common(1)[0][0]


def _is_split(row: Sequence[str]) -> bool:
    """A wrong delimiter leaves the numbers joined to the symbols."""
    return any(row[1:]) and any(count_numbers(f) == len(number_words(f)) for f in row[:SAMPLE])


def _fields(path: Path, text: str) -> pd.DataFrame:
    head = text if len(text) < SAMPLE_LETTERS else text[: text.find("\n", SAMPLE_LETTERS)]
    for delimiter in delimiters(head):
        rows = read_fields(path, head, delimiter).to_numpy()[-SAMPLE:]
        if 2 * sum(map(_is_split, rows)) >= len(rows) > 0:
            return read_fields(path, text, delimiter)
    raise ValueError(f"{path}: found no rows of symbols and numbers, split by tabs, commas or ;")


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


def read_body(path: Path, text: str, reading: Reading) -> tuple[pd.DataFrame, list[str | None]]:
    """The rows of data, and their columns' names."""
    frame = _fields(path, text)
    rows, lines = frame.to_numpy(), frame.index
    widths = rows.shape[1] - (rows != "")[:, ::-1].argmax(1)
    width = least = usual(widths[::-1])
    numbers = usual(sum(map(count_numbers, row[1:])) for row in rows[:-20:-1])
    has_fractions = any(map(FRACTION.match, rows[-1]))
    start = next((i for i, r in enumerate(rows) if _is_data(r, numbers, has_fractions)), len(rows))
    named = [
        i for i in range(start) if _names_sequences(rows[i]) and widths[i] >= max(width - 1, 2)
    ]
    # R leaves the index column out of its header.
    others = [
        i
        for i in range(start)
        if widths[i] == width or (i + 1 == start and widths[i] == width - 1 > 1)
    ]
    names: list[str | None] = [None] * width
    is_data = np.arange(len(rows)) >= start
    if headers := named[:1] or others[-1:]:
        start = headers[0]
        width = max(width, widths[start])
        names = [""] * (width - widths[start]) + [n.strip() for n in rows[start, : widths[start]]]
        # The header comes again where files were joined.
        is_data = (np.arange(len(rows)) > start) & (rows != rows[start]).any(1)
        # A last column of remarks may be empty.
        is_numeric = [
            any(map(count_numbers, column[:SAMPLE])) for column in rows[is_data].T[:width]
        ]
        least = width - is_numeric[::-1].index(True) if any(is_numeric) else width
        if not named:
            reading.notes.append(f"{path}, line {lines[start]}: taken as the header")
    reading.notes.extend(f"{path}, line {line}: skipped as a title" for line in lines[:start])
    if not is_data.any():
        raise ValueError(f"{path} has a header, but no rows of symbols and numbers")
    for i in np.flatnonzero(is_data & ((widths < least) | (widths > width)))[:1]:
        raise ValueError(f"{path}, line {lines[i]}: {widths[i]} fields, where it needs {width}")
    return frame.iloc[is_data, :width], names
