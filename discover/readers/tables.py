"""Find the sequences and the states in a text table, or say why that cannot be done."""

import ast
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from discover.readers.columns import SAMPLE, SEQUENCE_NAMES, choose_columns, counts_up, spread
from discover.readers.numbers import count_numbers, number_words, parse_numbers
from discover.readers.text import DELIMITERS, Line, Row, read_lines, split_rows
from discover.tpr.inputs import Array

ITEM = r"""'(?:[^'\\]|\\[^xuUN])*'|"(?:[^"\\]|\\[^xuUN])*"|-?\d+\b"""
# "[ 1 2 ]", with a space before the closing bracket, is four symbols.
LISTED = re.compile(rf"[\[(] *(?:{ITEM})(?:[, ]+(?:{ITEM}))*,?[\])]")
TOTAL = re.compile(r"(grand )?total:?|sum|mean|average", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    sequences: list[tuple[str, ...]]
    states: Array
    notes: list[str]


def symbols(fields: list[str]) -> list[tuple[str, ...]]:
    """Separated by spaces, or printed as lists or arrays. Symbols always stay text.

    Brackets can be symbols too, so a field is a list only if every field is one.
    """
    bare = [re.sub(r"np\.\w+\(('.*?'|\".*?\"|-?\d+)\)", r"\1", field) for field in fields]
    if all(map(LISTED.fullmatch, bare)):
        items = (re.findall(ITEM, field) for field in bare)
        return [
            tuple(ast.literal_eval(i) if i[0] in "'\"" else i for i in entry) for entry in items
        ]
    return [tuple(field.split()) for field in fields]


def _usual(values: Iterable[int]) -> int:
    return Counter(values).most_common(1)[0][0]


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


def _is_data(row: Row, usual_numbers: int) -> bool:
    """A row with a fault is still data, so that it is reported and not skipped as a title."""
    numeric = [field for field in row.fields if field.isdecimal()]
    others = sum(count_numbers(field) for field in row.fields if not field.isdecimal())
    # pandas names the dimensions 0, 1, 2 …
    if counts_up(numeric) and len(numeric) >= (1 if _names_sequences(row) else 3) and not others:
        return False
    rest = row.fields[1:]
    faulty = any(
        re.fullmatch(r"(?i)#?n/?a|null|none|[-+]?\d*[.,]\d+( .*)?", field) for field in rest
    )
    return faulty or 2 * sum(map(count_numbers, rest)) >= max(usual_numbers, 1)


def _names_sequences(row: Row) -> bool:
    return any(field.lower() in SEQUENCE_NAMES for field in row.fields)


def _header_and_body(path: Path, rows: list[Row]) -> tuple[list[str] | None, list[Row], list[str]]:
    usual = _usual(sum(map(count_numbers, row.fields[1:])) for row in spread(rows)[::-1])
    width = _usual(len(row.fields) for row in reversed(rows))
    start = next((i for i, row in enumerate(rows) if _is_data(row, usual)), len(rows))
    headers = [i for i in range(start) if len(rows[i].fields) == width]
    # R leaves the index column out of its header.
    headers = headers or [i for i in range(start)[-1:] if len(rows[i].fields) == width - 1 > 1]
    headers = [i for i in headers if _names_sequences(rows[i])][:1] or headers[-1:]
    titles = rows[:start]
    body = rows[start:]
    header = None
    if headers:
        names = rows[headers[0]].fields
        titles = rows[: headers[0]]
        # The header comes again where files were joined.
        body = [row for row in rows[headers[0] :] if row.fields != names]
        header = [""] * (width - len(names)) + [name.lower() for name in names]
    if not body:
        raise ValueError(f"{path} has a header, but no rows of symbols and numbers")
    for row in body:
        if len(row.fields) != width:
            raise ValueError(
                f"{path}, line {row.number}: {len(row.fields)} fields, where most rows have {width}"
            )
    notes = [f"{path}, line {row.number}: skipped as a title" for row in titles]
    if header and not _names_sequences(rows[headers[0]]):
        notes.append(f"{path}, line {rows[headers[0]].number}: taken as the header")
    return header, body, notes


def _refuse_summary_row(path: Path, body: list[Row], sequence: int) -> None:
    *others, last = (row.fields[sequence] for row in body)
    if others and TOTAL.fullmatch(last) and not any(last in entry.split() for entry in others):
        raise ValueError(
            f"{path}, line {body[-1].number}: {last!r} looks like a summary row: remove it"
        )


def read_table(path: Path) -> Table:
    header, body, notes = _header_and_body(path, _rows(path, read_lines(path)))
    try:
        sequence, states = choose_columns(header, body)
    except ValueError as error:
        raise ValueError(f"{path}, line {body[0].number}: {error}") from None
    unused = [name for i, name in enumerate(header or ()) if name and i not in (sequence, *states)]
    if unused:
        notes.append(f"{path}: did not use the columns {', '.join(unused[:8])}")
    _refuse_summary_row(path, body, sequence)
    if len(states) == 1:
        words = [(row.number, number_words(row.fields[states[0]])) for row in body]
    else:
        words = [(row.number, [row.fields[column] for column in states]) for row in body]
    width = _usual(len(entry) for _, entry in words)
    for row, (line, entry) in zip(body, words, strict=True):
        if len(entry) != width:
            raise ValueError(
                f"{path}, line {line}: {len(entry)} numbers, where most rows have {width}"
            )
        if not row.fields[sequence]:
            raise ValueError(f"{path}, line {line}: the sequence is empty")
    return Table(symbols([row.fields[sequence] for row in body]), parse_numbers(path, words), notes)
