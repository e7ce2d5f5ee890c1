"""The sequences and the states of a table."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from discover.plumbing.plain import plain
from discover.readers.arrays import is_parquet, read_parquet
from discover.readers.columns import Column, choose_columns, named_columns
from discover.readers.layout import SAMPLE, read_body, usual
from discover.readers.printed import number_words, symbols
from discover.readers.text import Reading, is_json, read_json_lines, read_text
from discover.tpr.inputs import Array

Sequences = list[tuple[str, ...]]
TOTAL = re.compile(r"(grand )?total:?|sum|mean|average", re.IGNORECASE)


def _numbers(where: str, lines: Sequence[int], rows: Sequence[Sequence[Any]]) -> Array:
    values = np.empty((len(rows), usual(map(len, rows))))
    first_with: dict[str, str] = {}  # By decimal mark
    for i, (line, words) in enumerate(zip(lines, rows, strict=True)):
        if len(words) != values.shape[1]:
            most = f"most rows have {values.shape[1]}"
            raise ValueError(f"{where} {line}: {len(words)} numbers, where {most}")
        parsable = words
        if len(words) and isinstance(words[0], str):
            text = "\t".join(map(str, words))
            for mark in (mark for mark in ".," if mark in text and mark not in first_with):
                first_with[mark] = f"{line}: {next(w for w in words if mark in str(w))!r}"
            parsable = text.replace(",", ".").replace("−", "-").replace("_", "?").split("\t")
        if len(first_with) == 2:
            raise ValueError(
                f"{where} {first_with[',']} has a comma, but line {first_with['.']} has a point. "
                "Use one decimal mark, and no thousands separator"
            )
        try:
            values[i] = parsable
        except (ValueError, TypeError):
            values[i] = pd.to_numeric(pd.Series(map(str, parsable[: len(words)])), errors="coerce")
        for place in np.flatnonzero(~np.isfinite(values[i]))[:1]:
            shown = repr(str(words[place])[:40]) if str(words[place]) else "an empty field"
            why = "was cut short when printed" if shown == "'...'" else "is not a finite number"
            raise ValueError(f"{where} {line}: {shown} (dimension {place + 1}) {why}")
    return values


def _texts(values: Sequence[Any]) -> list[str]:
    """Typed values, as a CSV would have them."""
    return [
        "" if value is None else str(plain(list(value) if isinstance(value, np.ndarray) else value))
        for value in values
    ]


def _vector(field: Any) -> Sequence[Any]:
    """A pooled state is often saved as a batch of one."""
    if not isinstance(field, list | np.ndarray):
        return number_words(field) if isinstance(field, str) else [field]
    return _vector(field[0]) if len(field) == 1 and np.ndim(field[0]) else list(field)


def _frame(path: Path, reading: Reading) -> tuple[pd.DataFrame, Sequence[str | None], str]:
    """With its columns' names, and the words that come before a row's number."""
    if is_parquet(path):
        frame = read_parquet(path)
        return frame, list(map(str, frame.columns)), f"{path}, row"
    text = read_text(path, reading)
    if not is_json(text):
        return *read_body(path, text, reading), f"{path}, line"
    frame = pd.DataFrame.from_dict(read_json_lines(path, text), orient="index", dtype=object)
    return frame, list(frame.columns), f"{path}, line"


def read_table(path: Path, reading: Reading) -> tuple[Sequences, Array, dict[str, Sequences]]:
    """The sequences, the states, and the columns of roles that were asked for."""
    frame, names, where = _frame(path, reading)
    lines, fields = frame.index.tolist(), frame.to_numpy(object, na_value=None)
    columns = [
        Column.of(place, name, _texts(fields[:SAMPLE, place]))
        for place, name in enumerate(names)
        if any(not isinstance(field, str) or field for field in fields[:, place])
    ]
    try:
        of_roles = named_columns(columns, reading.role_columns, "--role-columns")
        roles = {c.name or str(c): symbols(_texts(fields[:, c.place])) for c in of_roles}
        columns = [column for column in columns if column not in of_roles]
        sequence, states = choose_columns(columns, reading)
        sequences = symbols(_texts(fields[:, sequence.place]))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None

    for line, symbols_there, *labels in zip(lines, sequences, *roles.values(), strict=True):
        if not symbols_there:
            raise ValueError(f"{where} {line}: the sequence is empty")
        if any(len(its) != len(symbols_there) for its in labels):
            raise ValueError(f"{where} {line}: a column of roles needs one for each symbol")
    last = " ".join(sequences[-1])
    if TOTAL.fullmatch(last) and sum(last in row for row in sequences) < 2 <= len(sequences):
        raise ValueError(f"{where} {lines[-1]}: {last!r} looks like a summary row: remove it")

    rows = fields[:, [column.place for column in states]]
    array = _numbers(where, lines, rows if len(states) > 1 else list(map(_vector, rows[:, 0])))
    span = " to ".join(map(str, dict.fromkeys([states[0], states[-1]])))
    used = {sequence, *states}
    unused = ", ".join([str(column) for column in columns if column not in used][:8])
    reading.notes.append(
        f"{path}: sequences from {sequence}, such as {list(sequences[0][:8])}; states of width "
        f"{array.shape[1]} from {span}{f'; did not use {unused}' if unused else ''}"
    )
    return sequences, array, roles
