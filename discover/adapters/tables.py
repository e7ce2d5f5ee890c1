"""Find the sequences and the states in a text table, or say why that cannot be done."""

import ast
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from discover.adapters.numbers import count_numbers, number_words, parse_numbers
from discover.adapters.text import DELIMITERS, Line, Row, read_lines, split_rows
from discover.tpr.inputs import Array

SEQUENCE_NAMES = (
    "sequence",
    "input_seq",
    "sequences",
    "seq",
    "symbols",
    "tokens",
    "input",
    "text",
    "sentence",
)
INDEX_NAME = re.compile(r"|unnamed: ?\d+|index|idx|id|row|#|level_0")
SAMPLE = 200  # Rows that decide the layout. Every row is then held to it.


@dataclass(frozen=True)
class Table:
    sequences: list[tuple[str, ...]]
    states: Array
    notes: list[str]


def symbols(field: str) -> tuple[str, ...]:
    """Separated by spaces, or a Python list as pandas saves it. Symbols always stay text."""
    if re.fullmatch(r"[\[(](['\"].*['\"]|-?\d+(, -?\d+)*),?[\])]", field):
        try:
            listed = ast.literal_eval(field)
        except (ValueError, SyntaxError):
            listed = None
        if isinstance(listed, list | tuple):
            return tuple(map(str, listed))
    return tuple(field.split())


def _usual(values: Iterable[int]) -> int:
    return Counter(values).most_common(1)[0][0]


def _spread(rows: list[Row]) -> list[Row]:
    return rows[:: max(1, len(rows) // SAMPLE)]


def _rows(path: Path, lines: list[Line]) -> list[Row]:
    for delimiter in DELIMITERS:
        sample = split_rows(lines[-SAMPLE:], delimiter)
        # Numbers alone in some field: a wrong delimiter leaves them joined to the symbols.
        fitting = sum(
            len(row.fields) > 1
            and any(count_numbers(f) == len(number_words(f)) > 0 for f in row.fields)
            for row in sample
        )
        if sample and 2 * fitting >= len(sample):
            return split_rows(lines, delimiter)
    raise ValueError(
        f"{path}, line {lines[0].number}: found no rows of symbols and numbers, with a tab, a "
        "comma or a semicolon between the two"
    )


def _counts_up(fields: list[str]) -> bool:
    return any(fields == [str(start + i) for i in range(len(fields))] for start in (0, 1))


def _is_data(row: Row, usual_numbers: int) -> bool:
    """A row with a fault is still data, so that it is reported and not skipped as a title."""
    named = any(field.lower() in SEQUENCE_NAMES for field in row.fields)
    numeric = [field for field in row.fields if field.isdecimal()]
    # pandas names the dimensions 0, 1, 2 …
    if _counts_up(numeric) and len(numeric) >= (1 if named else 3) and "." not in row.fields[-1]:
        others = [field for field in row.fields if not field.isdecimal()]
        if not any(map(count_numbers, others)):
            return False
    return len(row.fields) > 1 and 2 * sum(map(count_numbers, row.fields[1:])) >= max(
        usual_numbers, 1
    )


def _header_and_body(path: Path, rows: list[Row]) -> tuple[list[str] | None, list[Row], list[str]]:
    usual = _usual(sum(map(count_numbers, row.fields[1:])) for row in _spread(rows)[::-1])
    start = next((i for i, row in enumerate(rows) if _is_data(row, usual)), None)
    if start is None:
        raise ValueError(f"{path} has a header, but no rows of symbols and numbers")
    above, body = rows[:start], rows[start:]
    width = _usual(len(row.fields) for row in body)
    headers = [row for row in above if len(row.fields) == width]
    # R leaves the index column out of its header.
    headers = headers or [row for row in above[-1:] if len(row.fields) == width - 1 > 1]
    notes = [
        f"{path}, line {row.number}: skipped as a title" for row in above if row not in headers[-1:]
    ]
    header = None
    if headers:
        body = [row for row in body if row.fields != headers[-1].fields]  # Files that were joined.
        header = [""] * (width - len(headers[-1].fields)) + [f.lower() for f in headers[-1].fields]
    for row in body:
        if len(row.fields) != width:
            raise ValueError(
                f"{path}, line {row.number}: {len(row.fields)} fields, where most rows have {width}"
            )
    return header, body, notes


def _columns(path: Path, header: list[str] | None, body: list[Row]) -> tuple[int, list[int]]:
    """The column of the sequences, and those of the states."""
    sample = _spread(body)
    fields = dict(enumerate(zip(*(row.fields for row in sample), strict=True)))
    fields = {c: own for c, own in fields.items() if any(row.fields[c] for row in body)}
    name = dict(enumerate(header)) if header else dict.fromkeys(fields, "?")

    def mostly(column: int, pattern: str) -> bool:
        return 2 * sum(bool(re.fullmatch(pattern, f)) for f in fields[column]) > len(sample)

    def is_index(column: int) -> bool:
        if header:
            return bool(INDEX_NAME.fullmatch(name[column]))
        values = [row.fields[column] for row in body]
        return column == min(fields) and len(fields) > 2 and _counts_up(values)

    columns = [column for column in fields if not is_index(column) and name[column] != "target_seq"]
    numbers = {c: _usual(map(count_numbers, fields[c])) for c in columns}
    whole = [c for c in columns if mostly(c, r"[\d ]+")]
    named = [c for known in SEQUENCE_NAMES for c in columns if name[c] == known]
    single = [
        c
        for c in columns
        if 2 * sum(count_numbers(f) == len(number_words(f)) == 1 for f in fields[c]) > len(sample)
    ]
    packed = [c for c in columns if numbers[c] > 1 and c not in named[:1]]
    packed = [c for c in packed if c not in whole] or (
        packed[-1:] if not set(single) - set(whole) else []
    )
    packed = [c for c in packed[-1:] if c != columns[0] or named]
    texts = [c for c in columns if c not in single and c not in packed]
    if not named and len(texts) > 1:
        raise ValueError(
            f"{path}, line {body[0].number}: columns {texts[0] + 1} and {texts[1] + 1} could both "
            "be the sequences. Name the right one 'sequence' in a header"
        )
    sequence = (named or texts or columns)[0]
    states = packed or [c for c in single if c != sequence]
    if not states:
        raise ValueError(f"{path}, line {body[0].number}: found no column of numbers")
    if packed:
        return sequence, states

    stem, members = Counter(re.sub(r"\d+", "0", name[c]) for c in states).most_common(1)[0]
    family = [c for c in columns if re.sub(r"\d+", "0", name[c]) == stem and c != sequence]
    if header and members > 1:
        strays = [c for c in states if c not in family]
        states = family  # With any column of the family that is mostly faulty, to report it.
    else:
        strays = [c for c in states if c in whole and c < sequence and len(whole) < len(states)]
        states = [c for c in columns if c in states or states[0] < c < states[-1]]
        states = [c for c in states if c != sequence]
    if doubtful := [c for c in strays if not header or c not in whole or c in states]:
        raise ValueError(
            f"{path}, line {body[0].number}: cannot tell whether column {doubtful[0] + 1} is a "
            "dimension of the states. Remove it, or name the columns index, sequence, d0, d1 …"
        )
    return sequence, states


def read_table(path: Path) -> Table:
    header, body, notes = _header_and_body(path, _rows(path, read_lines(path)))
    sequence, states = _columns(path, header, body)
    if header and (
        unused := [n for c, n in enumerate(header) if n and c not in (sequence, *states)]
    ):
        notes.append(f"{path}: did not use the columns {', '.join(unused[:8])}")
    if len(states) == 1:
        words = [(row.number, number_words(row.fields[states[0]])) for row in body]
    else:
        words = [(row.number, [row.fields[column] for column in states]) for row in body]
    width = _usual(len(own) for _, own in words)
    for row, (line, own) in zip(body, words, strict=True):
        if len(own) != width:
            raise ValueError(
                f"{path}, line {line}: {len(own)} numbers, where most rows have {width}"
            )
        if not row.fields[sequence]:
            raise ValueError(f"{path}, line {line}: the sequence is empty")
    return Table([symbols(row.fields[sequence]) for row in body], parse_numbers(path, words), notes)
