"""A table of text, such as a CSV. Its header is the first line that names its sequence column."""

import io
import re
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import pandas as pd

from discover.readers.text import MAX_FIELDS, Reading, composed

# Tabs first and commas last: a file that has the first may use the last as text or as decimals.
DELIMITERS = ("\t", ";", ",", "|")
TOP = 100  # Lines among which the header is looked for
# A fraction, a vector or a missing number is no column's name.
DATA = re.compile(r"([\w.]+\()?\W*(\d*[.,]\d|\d+e-\d|\d+[,\s]+-?\d|nan\b|inf\b)")


def _name(field: str) -> str:
    return composed(field.strip().strip('"').removeprefix("# "))  # numpy writes a #.


def _first_row(lines: Sequence[str], wanted: Sequence[str]) -> tuple[int, str, bool]:
    """Give its index among the lines, the delimiter, and whether that row is a header."""
    for start, line in enumerate(lines):
        for delimiter in (*DELIMITERS, " ") if line.startswith('"') else DELIMITERS:  # As R does
            names = [_name(field).lower() for field in line.split(delimiter)]
            if any(names[1:]) and set(wanted) & set(names) and not any(map(DATA.match, names)):
                return start, delimiter, True
    usual = (one for one in DELIMITERS if 2 * sum(one in line for line in lines) > len(lines))
    delimiter = next(usual, "\t")
    rows = [[*map(_name, line.split(delimiter))] for line in lines]
    start = next((n for n, row in enumerate(rows) if any(row[1:])), 0)
    numbers = [int(name) for name in rows[start][1:] if name.removeprefix("-").isdecimal()]
    # pandas names columns by number.
    counts_up = numbers in (list(range(len(numbers))), list(range(1, len(numbers) + 1)))
    return start, delimiter, counts_up and not any(map(DATA.match, rows[start]))


def _quoted(text: str, delimiter: str, is_prose: bool, is_spaced: bool) -> str:
    """Quote each field that pandas would change.

    A quotation mark may be a symbol, or open a speech. Where the header has one space after each
    delimiter, a second space is the field's own.
    """
    d = re.escape(delimiter)
    inside = '[^"\t]*' if delimiter == "\t" else '[^"]*'
    opening = '"' if is_prose else '"(?! )'
    quoted = rf' *{opening}{inside}(?:""{inside})*" *(?={d}|$)'
    stray = r' *(?=")| (?= \S)' if is_prose and is_spaced else ' *(?=")'
    fields = re.compile(rf"(?:^|(?<={d}))(?:{quoted}|(?:{stray})([^{d}\n]*))", re.MULTILINE)
    return fields.sub(
        lambda m: '"{}"'.format(m[1].replace('"', '""')) if m[1] else m[0].strip(" "), text
    )


def read_delimited(
    path: Path, text: str, reading: Reading, wanted: Sequence[str], is_prose: bool
) -> pd.DataFrame:
    """Give every field as text, by line. Prose keeps its spaces, unless the header is padded."""
    lines = text.split("\n")
    start, delimiter, has_a_header = _first_row(text.rstrip().split("\n", TOP)[:TOP], wanted)
    titles = (n for n, line in enumerate(lines[:start], 1) if line.strip(f" {delimiter}"))
    reading.notes.extend(f"{path}, line {number}: skipped as a title" for number in titles)
    top = lines[start] + delimiter
    width = top.count(delimiter) + 1  # With one to spare: R leaves the index out of its header.
    if width * len(lines) > MAX_FIELDS:
        raise ValueError(f"{path} is over the limit of {MAX_FIELDS:,} fields")
    body = "\n" * start + "\n".join(lines[start:])
    is_padded = f"{delimiter} " in top
    if '"' in body or is_padded:
        body = _quoted(body, delimiter, is_prose, is_padded and f"{delimiter}  " not in top)
    advice = f"The table begins on line {start + 1}. Quote a field that contains {delimiter!r}"
    try:
        frame = pd.read_csv(
            io.BytesIO(body.encode()),
            sep=delimiter,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=is_padded or not is_prose,
        )
    except pd.errors.ParserError as error:
        raise ValueError(f"{path}: {str(error).strip()}. {advice}") from None
    frame = frame.map(lambda field: field.rstrip(" ")) if f" {delimiter}" in top else frame
    joined = pd.Series(map("".join, frame.to_numpy()))
    frame.index = list(accumulate(1 + joined.str.count("\n"), initial=1))[:-1]  # By line
    is_data = (joined.str.strip() != "") & ~(has_a_header & (joined == joined[start]))
    first, rows = frame.iloc[start], frame[is_data.to_numpy()]  # Joined files repeat the header.
    count = max(first[first != ""].index, default=0) + 1
    names = list(map(_name, first[:count])) if has_a_header else [""] * count
    longer = rows.index[(rows.iloc[:, len(names) :] != "").any(axis=1)]
    if len(longer) == len(rows) and rows[0].str.isdecimal().all():
        names, longer = ["", *names], longer[:0]
    unquoted = (line for line in rows.index if not is_prose and '"' not in lines[line - 1])
    shorter = [line for line in unquoted if lines[line - 1].count(delimiter) < len(names) - 1]
    if line := min([*longer, *shorter], default=0):
        raise ValueError(f"{path}, line {line}: it does not have {len(names)} fields. {advice}")
    return rows.iloc[:, : len(names)].set_axis(names, axis=1)
