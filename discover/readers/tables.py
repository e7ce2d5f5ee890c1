"""The sequences and the states of a table."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from discover.readers.arrays import check_size
from discover.readers.columns import Column, choose_columns, named_columns
from discover.readers.frames import Table, open_table
from discover.readers.layout import SAMPLE, usual
from discover.readers.printed import as_text, number_words, symbols
from discover.readers.text import Reading
from discover.tpr.inputs import Array

Sequences = list[tuple[str, ...]]
TOTAL = re.compile(r"(grand )?total:?|sum|mean|average", re.IGNORECASE)


def _numbers(words: Any, marks: dict[str, str], table: Table, rows: Sequence[int]) -> Any:
    """Each word has its row. `marks` gains the first word with each decimal mark."""
    values = words
    if not (isinstance(words, np.ndarray) and words.dtype.kind == "f"):
        texts = list(map(str, words))
        text = "\t".join(texts)
        for mark in (mark for mark in ".," if mark in text and mark not in marks):
            place = next(place for place, word in enumerate(texts) if mark in word)
            marks[mark] = f"{table.at(rows[place])}: {texts[place]!r}"
        if len(marks) == 2:
            raise ValueError(
                f"{marks[',']} has a comma, but {marks['.']} has a point. "
                "Use one decimal mark, and no thousands separator"
            )
        texts = text.replace(",", ".").replace("−", "-").replace("_", "?").split("\t")
        try:
            values = np.array(texts, float)
        except ValueError:
            values = pd.to_numeric(pd.Series(texts), errors="coerce").to_numpy(float)
    for place in np.flatnonzero(~np.isfinite(values))[:1]:
        shown = repr(str(words[place])[:40]) if words[place] not in (None, "") else "an empty field"
        why = "was cut short when printed" if shown == "'...'" else "is not a finite number"
        raise ValueError(f"{table.at(rows[place])}: {shown} {why}")
    return values


def _vector(field: Any) -> Any:
    """A pooled state is often saved as a batch of one."""
    if not isinstance(field, list | np.ndarray):
        return number_words(field) if isinstance(field, str) else np.array([field])
    return _vector(field[0]) if len(field) == 1 and np.ndim(field[0]) else field


def _states(table: Table, columns: Sequence[Column]) -> Array:
    """Fill one array, of the type that they were stored in, a column or a row at a time."""
    first = [list(map(_vector, islice(table.values(c.place), SAMPLE))) for c in columns]
    width = len(columns) if len(columns) > 1 else usual(map(len, first[0]))
    check_size(len(table.lines) * width)
    kinds = {getattr(sample[0], "dtype", None) for sample in first}
    is_single = kinds <= {np.dtype("float32"), np.dtype("float16")}
    states = np.empty((len(table.lines), width), np.float32 if is_single else float)
    marks: dict[str, str] = {}
    if len(columns) == 1:
        for row, words in enumerate(map(_vector, table.values(columns[0].place))):
            if len(words) != width:
                most = f"most rows have {width}"
                raise ValueError(f"{table.at(row)}: {len(words)} numbers, where {most}")
            states[row] = _numbers(words, marks, table, [row] * width)
        return states
    for dimension, column in enumerate(columns):
        rows = range(0)
        for piece in table.pieces(column.place):
            rows = range(rows.stop, rows.stop + len(piece))
            states[rows.start : rows.stop, dimension] = _numbers(piece, marks, table, rows)
    return states


def _refuse_a_stack(table: Table, sequences: Sequences, unused: Iterable[Column]) -> None:
    """One file is one layer of one network. A stack of them has its sequences once for each."""
    for column in (column for column in unused if not column.is_vector):
        parts: dict[str, Counter[object]] = defaultdict(Counter)
        for value, sequence in zip(table.values(column.place), sequences, strict=True):
            parts[str(value)][sequence] += 1
        first, *others = parts.values()
        repeats = len(first) > 1 and all(other == first for other in others)
        if others and (repeats or re.fullmatch(r"(.*_)?layer(_?(id|idx|index|name))?", column.key)):
            raise ValueError(
                f"{column} has {len(parts)} values, whose states would be pooled: keep the rows of "
                "one. If they do belong together, remove that column"
            )


def read_table(path: Path, reading: Reading) -> tuple[Sequences, Array, dict[str, Sequences]]:
    """The sequences, the states, and the columns of roles that were asked for."""
    table = open_table(path, reading)
    columns = [  # An empty one is left out, unless it is numbered as a dimension is.
        Column.of(place, name, list(map(as_text, islice(table.values(place), SAMPLE))))
        for place, name in enumerate(table.names)
        if (name or "")[-1:].isdecimal() or any(v is not None for v in table.values(place))
    ]
    try:
        of_roles = named_columns(columns, reading.role_columns, "--role-columns")
        roles = {c.name or str(c): symbols(table.values(c.place)) for c in of_roles}
        columns = [column for column in columns if column not in of_roles]
        sequence, states = choose_columns(columns, reading)
        sequences = symbols(table.values(sequence.place))
        unused = sorted({*columns} - {sequence, *states}, key=lambda column: column.place)
        _refuse_a_stack(table, sequences, unused)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None

    for row, (symbols_there, *labels) in enumerate(zip(sequences, *roles.values(), strict=True)):
        if not symbols_there:
            raise ValueError(f"{table.at(row)}: the sequence is empty")
        if any(len(its) != len(symbols_there) for its in labels):
            raise ValueError(f"{table.at(row)}: a column of roles needs one for each symbol")
    last = " ".join(sequences[-1])
    if TOTAL.fullmatch(last) and sum(last in row for row in sequences) < 2 <= len(sequences):
        raise ValueError(f"{table.at(-1)}: {last!r} looks like a summary row: remove it")

    array = _states(table, states)
    span = " to ".join(map(str, dict.fromkeys([states[0], states[-1]])))
    left_out = f"; did not use {', '.join(map(str, unused[:8]))}" if unused else ""
    reading.notes.append(
        f"{path}: sequences from {sequence}, such as {list(sequences[0][:8])}; states of width "
        f"{array.shape[1]} from {span}{left_out}"
    )
    return sequences, array, roles
