"""Subjects that are plain arrays of states, with or without a user's decoder."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, repeat
from typing import Any

import numpy as np

from discover.plumbing.plain import plain
from discover.subjects.subject import CannotTest, Row, Symbols
from discover.tpr.inputs import Array

FILE_PARTS = ("train", "dev", "test")


@dataclass(frozen=True)
class StoredRow(Row):
    number: int = 0
    text: str = ""  # Where its symbols do not tell it from other rows


@dataclass(frozen=True)
class Vectors:
    """One network's sequences and states. It cannot run, and knows no other rows."""

    name: str
    sequences: Sequence[Symbols]
    array: Array
    labels: Sequence[Sequence[Hashable]] | None = None  # A role for each symbol, if given
    parts: Sequence[str] | None = None  # For each row, one of FILE_PARTS, if given
    notes: list[str] = field(default_factory=list)  # On how its files were read
    role_columns: Mapping[str, Sequence[Symbols]] = field(default_factory=dict)  # Further labels
    texts: Sequence[str] | None = None  # Where the symbols are features of them

    @cached_property
    def rows(self) -> list[StoredRow]:
        labels = map(tuple, self.labels) if self.labels else repeat(None)
        return list(map(StoredRow, self.sequences, labels, count(), self.texts or repeat("")))

    def states(self, rows: Sequence[Row]) -> Array:
        numbers = []
        for row in rows:
            if not isinstance(row, StoredRow) or row.symbols != self.sequences[row.number]:
                raise CannotTest(f"{self.name} has no state for the sequence {row.symbols}")
            numbers.append(row.number)
        return np.asarray(self.array[numbers], dtype=float)


@dataclass(frozen=True)
class DecodedVectors:
    """With a user's decoder. Without a `target`, the network's own output counts as right."""

    vectors: Vectors
    decode: Callable[[Array], Any]
    target: Callable[[Any], Any] | None

    def states(self, rows: Sequence[Row]) -> Array:
        return self.vectors.states(rows)

    def answers(self, rows: Sequence[Row]) -> list[object]:
        if self.target is None:
            return self._outputs(self.states(rows))
        return [_comparable(self.target(list(row.symbols))) for row in rows]

    def run(self, states: Array, inputs: Sequence[Row], wanted: Sequence[Row]) -> Array:
        pairs = zip(self._outputs(states), self.answers(wanted), strict=True)
        return np.array([output == answer for output, answer in pairs], dtype=float)

    def _outputs(self, states: Array) -> list[object]:
        outputs = self.decode(states)
        found = len(outputs) if hasattr(outputs, "__len__") else type(outputs).__name__
        if found != len(states):
            raise ValueError(
                f"decode must return one output per state: got {found} for {len(states)}"
            )
        return list(map(_comparable, outputs))


def _comparable(output: Any) -> object:
    """Lists, tuples, arrays and tensors of the same symbols are the same output."""
    output = plain(output)
    if isinstance(output, list):
        return list(map(_comparable, output))
    if isinstance(output, float) and not output.is_integer():
        raise ValueError(
            f"outputs are compared for equality, so they must be labels or symbols, not {output}: "
            "take the argmax in decode"
        )
    return output
