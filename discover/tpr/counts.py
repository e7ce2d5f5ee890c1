"""Turn sequences into sparse counts of role-filler pairs."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from discover.tpr.inputs import Array
from discover.tpr.roles import SCHEMES, Roles


@dataclass(frozen=True)
class Counts:
    """Pair p binds `roles[pair_roles[p]]` to `fillers[pair_fillers[p]]`."""

    matrix: sparse.csr_matrix  # (sequences, pairs that occur). Dense under a filler table
    roles: list[Hashable]
    fillers: list[Hashable]
    pair_roles: Array
    pair_fillers: Array

    def pairs(self) -> list[tuple[Hashable, Hashable]]:
        numbers = zip(self.pair_roles, self.pair_fillers, strict=True)
        return [(self.roles[role], self.fillers[filler]) for role, filler in numbers]


def _plain(value: Any) -> Any:
    """numpy and torch values as Python's own, so that they hash and save alike."""
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    return value.tolist() if hasattr(value, "tolist") else value


def plain_rows(rows: Sequence[Any]) -> list[list[Any]]:
    return [[_plain(symbol) for symbol in row] for row in rows]


def _as_list(row: Any, where: str) -> Sequence[Any]:
    row = _plain(row)
    if isinstance(row, str | bytes):
        raise ValueError(
            f"{where} is the string {row!r:.40}; give its symbols, as text.split() or list(text)"
        )
    if not isinstance(row, Sequence):
        raise ValueError(f"{where} must be a list of symbols, not {type(row).__name__}")
    return row


def _numbered(
    rows: Sequence[Sequence[Any]], kind: str, name: str, first: int
) -> tuple[list[Any], Array]:
    """The distinct values in order of appearance, and the number of each occurrence."""

    def valid(value: Any) -> bool:
        if kind == "symbol":
            return isinstance(value, str | int)
        try:
            return value in {value} and bool(value == value)
        except TypeError:
            return False

    flat = list(chain.from_iterable(rows))
    try:
        raw = list(dict.fromkeys(flat))
    except TypeError:
        raw = flat
    plain = list(map(_plain, raw))
    if not all(map(valid, plain)):
        row, bad = next((i, v) for i, row in enumerate(rows) for v in row if not valid(_plain(v)))
        wanted = "strings or ints" if kind == "symbol" else "hashable, and not NaN"
        raise ValueError(
            f"{name} row {first + row} has the {kind} {bad!r:.40}; {kind}s must be {wanted}"
        )
    numbers = {value: i for i, value in enumerate(dict.fromkeys(plain))}
    lookup = {key: numbers[value] for key, value in zip(raw, plain, strict=True)}
    return list(numbers), np.fromiter(map(lookup.__getitem__, flat), np.int64, len(flat))


def _unzipped(rows: Sequence[Sequence[Any]], name: str, first: int) -> tuple[list[Any], list[Any]]:
    for i, row in enumerate(rows):
        for pair in row:
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise ValueError(
                    f"{name} row {first + i} has {pair!r:.40}, "
                    "but with roles=None a sequence is a list of (role, filler) pairs"
                )
    return [[pair[0] for pair in row] for row in rows], [[pair[1] for pair in row] for row in rows]


def count_pairs(
    rows: Sequence[Any], roles: Roles, name: str = "sequences", first: int = 0
) -> Counts:
    """`roles` is canonical. `name` and `first` place these rows for error messages."""
    if not set(map(type, rows)) <= {list, tuple}:
        rows = [_as_list(row, f"{name} row {first + i}") for i, row in enumerate(rows)]
    if roles is None:
        assigned, rows = _unzipped(rows, name, first)
    fillers, filler_ids = _numbered(rows, "symbol", name, first)
    if roles is not None:
        if any(hasattr(row[0], "tolist") for row in rows[:1] if row):
            rows = plain_rows(rows)
        assigned = list(map(SCHEMES[roles] if isinstance(roles, str) else roles, rows))
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    if callable(roles):
        assigned = [list(row) if hasattr(row, "__iter__") else [] for row in assigned]
        for i, (labels, length) in enumerate(zip(assigned, lengths, strict=True)):
            if len(labels) != length:
                raise ValueError(
                    f"roles gave {len(labels)} roles for {length} symbols in {name} row {first + i}"
                )
    role_names, role_ids = _numbered(assigned, "role", name, first)

    stride = max(len(fillers), 1)
    codes, columns = np.unique(role_ids * stride + filler_ids, return_inverse=True)
    starts = np.concatenate([[0], np.cumsum(lengths)])
    matrix = sparse.csr_matrix((np.ones(len(columns)), columns, starts), (len(rows), len(codes)))
    matrix.sum_duplicates()
    return Counts(matrix, role_names, fillers, codes // stride, codes % stride)
