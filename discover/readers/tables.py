"""Find the sequences and the states in a table, or say why that cannot be done."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from discover.readers.arrays import is_parquet, read_parquet
from discover.readers.columns import (
    SEQUENCE_NAMES,
    Column,
    choose_columns,
    counts_up,
    named_columns,
)
from discover.readers.printed import MISSING, count_numbers, number_words, symbols
from discover.readers.text import DELIMITERS, Reading, read_fields, read_text
from discover.tpr.inputs import Array

SAMPLE = 200  # Rows that decide the layout. Every row is then held to it.
SAMPLE_LETTERS = 2**20
Sequences = list[tuple[str, ...]]
TOTAL = re.compile(r"(grand )?total:?|sum|mean|average", re.IGNORECASE)


def _usual(values: Iterable[int]) -> int:
    return Counter(values).most_common(1)[0][0]


def _fields(path: Path, text: str) -> pd.DataFrame:
    head = text if len(text) < SAMPLE_LETTERS else text[: text.find("\n", SAMPLE_LETTERS)]
    # Only R separates fields by spaces, and it quotes its header.
    for delimiter in (d for d in DELIMITERS if d in head and (d != " " or head[0] == '"')):
        rows = read_fields(path, head, delimiter).to_numpy()[-SAMPLE:, :SAMPLE]
        # Numbers alone in some field: a wrong delimiter leaves them joined to the symbols.
        fitting = sum(
            any(count_numbers(f) == len(number_words(f)) for f in row[1:])
            or (any(row[1:]) and count_numbers(row[0]) == 1 == len(number_words(row[0])))
            for row in rows
        )
        if len(rows) and 2 * fitting >= len(rows):
            return read_fields(path, text, delimiter)
    raise ValueError(
        f"{path}: found no rows of symbols and numbers, with a tab, a comma or a semicolon between"
    )


def _names_sequences(row: Sequence[str]) -> bool:
    return any(field.strip().lower() in SEQUENCE_NAMES for field in row)


def _is_data(row: Sequence[str], usual_numbers: int) -> bool:
    """A row with a fault is still data, so that it is reported and not skipped as a title."""
    numeric = [field for field in row if field.isdecimal()]
    others = sum(count_numbers(field) for field in row if not field.isdecimal())
    is_named = _names_sequences(row) or not row[0]
    if counts_up(numeric) and len(numeric) >= (1 if is_named else 3) and not others:
        return False  # pandas names the dimensions 0, 1, 2 …
    is_faulty = any(
        MISSING.fullmatch(f) or re.fullmatch(r"[-+]?\d*[.,]\d+( .*)?", f) for f in row[1:]
    )
    return is_faulty or 2 * sum(map(count_numbers, row[1:])) >= max(usual_numbers, 1)


def _body(
    path: Path, frame: pd.DataFrame, reading: Reading
) -> tuple[pd.DataFrame, list[str | None]]:
    """The rows of data, and their columns' names."""
    rows, lines = frame.to_numpy(), frame.index
    widths = rows.shape[1] - (rows != "")[:, ::-1].argmax(1)
    width = _usual(widths[::-1])
    usual = _usual(sum(map(count_numbers, row[1:])) for row in rows[-20:][::-1])
    start = next((i for i, row in enumerate(rows) if _is_data(row, usual)), len(rows))
    headers = [i for i in range(start) if widths[i] == width]
    # R leaves the index column out of its header.
    headers = headers or [i for i in range(start)[-1:] if widths[i] == width - 1 > 1]
    headers = [i for i in headers if _names_sequences(rows[i])][:1] or headers[-1:]
    names: list[str | None] = [None] * width
    is_data = np.arange(len(rows)) >= start
    for header in headers:
        start = header
        names = [""] * (width - widths[header]) + [
            name.strip() for name in rows[header][: widths[header]]
        ]
        # The header comes again where files were joined.
        is_data = (np.arange(len(rows)) > header) & (rows != rows[header]).any(1)
        if not _names_sequences(rows[header]):
            reading.notes.append(f"{path}, line {lines[header]}: taken as the header")
    reading.notes.extend(f"{path}, line {line}: skipped as a title" for line in lines[:start])
    if not is_data.any():
        raise ValueError(f"{path} has a header, but no rows of symbols and numbers")
    for i in np.flatnonzero(is_data & (widths != width))[:1]:
        raise ValueError(
            f"{path}, line {lines[i]}: {widths[i]} fields, where most rows have {width}"
        )
    return frame.iloc[is_data, :width], names


def _numbers(where: str, lines: Sequence[int], rows: Sequence[Sequence[Any]]) -> Array:
    """`where` is the file, and the word for its rows."""
    values = np.empty((len(rows), _usual(map(len, rows))))
    first_with: dict[str, str] = {}
    for i, (line, words) in enumerate(zip(lines, rows, strict=True)):
        if len(words) != values.shape[1]:
            raise ValueError(
                f"{where} {line}: {len(words)} numbers, where most rows have {values.shape[1]}"
            )
        plain = words
        if isinstance(words[0], str):
            text = "\t".join(words)
            for mark in (mark for mark in ".," if mark in text and mark not in first_with):
                first_with[mark] = f"{line}: {next(word for word in words if mark in word)!r}"
            plain = text.replace(",", ".").replace("−", "-").replace("_", "?").split("\t")
        if len(first_with) == 2 and "..." not in words:
            raise ValueError(
                f"{where} {first_with[',']} has a comma, but line {first_with['.']} has a point. "
                "Use one decimal mark, and no thousands separator"
            )
        try:
            values[i] = plain
        except (ValueError, TypeError):
            values[i] = pd.to_numeric(pd.Series(plain[: len(words)], dtype=object), errors="coerce")
        for column in np.flatnonzero(~np.isfinite(values[i]))[:1]:
            shown = repr(str(words[column])[:40]) if words[column] != "" else "an empty field"
            hint = ": the array was cut short when it was printed" if shown == "'...'" else ""
            raise ValueError(
                f"{where} {line}: {shown} (dimension {column + 1}) is not a finite number{hint}"
            )
    return values


def _as_text(value: Any) -> str:
    """A Parquet value, as a CSV would have it."""
    return "" if value is None else str(value.tolist() if hasattr(value, "tolist") else value)


def read_table(path: Path, reading: Reading) -> tuple[Sequences, Array, dict[str, Sequences]]:
    """The sequences, the states, and the columns of roles that were asked for."""
    names: Sequence[str | None]
    if is_parquet(path):
        body, where = read_parquet(path), f"{path}, row"
        names = list(map(str, body.columns))
    else:
        (body, names), where = (
            _body(path, _fields(path, read_text(path, reading)), reading),
            f"{path}, line",
        )
    lines = body.index.tolist()
    sample = body.iloc[: SAMPLE // 2].to_numpy().T
    columns = [
        Column.of(i, names[i], list(map(_as_text, fields)))
        for i, fields in enumerate(sample)
        if (body.iloc[:, i].astype(str) != "").any()
    ]
    try:
        of_roles = named_columns(columns, reading.role_columns, "--role-columns")
        roles = {
            c.name or str(c): symbols(list(map(_as_text, body.iloc[:, c.place]))) for c in of_roles
        }
        columns = [column for column in columns if column not in of_roles]
        sequence, states = choose_columns(columns, reading)
        fields = list(map(_as_text, body.iloc[:, sequence.place]))
        sequences = symbols(fields)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if () in sequences:
        raise ValueError(f"{where} {lines[sequences.index(())]}: the sequence is empty")
    if (
        len(fields) > 1
        and TOTAL.fullmatch(fields[-1])
        and not any(fields[-1] in row for row in sequences[:-1])
    ):
        raise ValueError(f"{where} {lines[-1]}: {fields[-1]!r} looks like a summary row: remove it")

    for name, labels in roles.items():
        for line in (
            n
            for n, *pair in zip(lines, labels, sequences, strict=True)
            if len(pair[0]) != len(pair[1])
        ):
            raise ValueError(f"{where} {line}: {name} must have one role for each symbol")

    rows = body.iloc[:, [column.place for column in states]].to_numpy()
    if len(states) == 1:
        rows = [
            number_words(field) if isinstance(field, str) else np.ravel(field) for (field,) in rows
        ]
    array = _numbers(where, lines, rows)
    span = str(states[0]) + (f" to {states[-1]}" if len(states) > 1 else "")
    unused = [str(column) for column in columns if column != sequence and column not in states]
    reading.notes.append(
        f"{path}: sequences from {sequence}, such as {list(sequences[0][:8])}; "
        f"states of width {array.shape[1]} from {span}"
        + (f"; did not use {', '.join(unused[:8])}" if unused else "")
    )
    return sequences, array, roles
