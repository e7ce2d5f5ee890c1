"""The subject of an analysis: anything that gives a state for each row, and perhaps runs on.

The protocols come first. `Vectors` is the subject that a file or an array gives.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count, repeat
from typing import Any, Protocol, TypeVar

import numpy as np

from discover.runs.arrays import Array
from discover.runs.plain import plain

Symbols = tuple[Any, ...]  # Of strings or ints
R = TypeVar("R", bound="Row")
FILE_PARTS = ("train", "dev", "test")


class CannotTest(ValueError):
    """This subject or these rows cannot support one test. The others go on."""


@dataclass(frozen=True)
class Row:
    """One input. A subject that needs more, such as a sentence's text, has a subclass."""

    symbols: Symbols
    roles: tuple[Hashable, ...] | None = None  # One for each symbol, where the user gave them

    def with_symbols(self: R, symbols: Iterable[Any]) -> R:
        """Return the row with other symbols. Any given roles stay in place."""
        return replace(self, symbols=tuple(symbols))

    def swapped(self: R, i: int, j: int) -> R:
        symbols = list(self.symbols)
        symbols[i], symbols[j] = symbols[j], symbols[i]
        return self.with_symbols(symbols)


class Subject(Protocol):
    """A subject gives the states of rows at its sites, where a state can be read or put."""

    def states(self, rows: Sequence[Row]) -> Array:
        """Return (rows, width) for one site, and (rows, sites…, width) for many."""


class Runnable(Subject, Protocol):
    """This subject also runs on from states that are put in at its sites."""

    def answers(self, rows: Sequence[Row]) -> list[object]:
        """Return the right output for each row, in any form that can be compared for equality."""

    def run(self, states: Array, inputs: Sequence[Row], wanted: Sequence[Row]) -> Array:
        """Score each state from 0 to 1, by how well its output matches a wanted row's answer.

        A subject may give other scores beside it, as further columns.

        `inputs` are the rows that the states stand for. They say which sites there are, as a word
        may take several tokens, and nothing else of them may reach the output.
        """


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
    columns: Sequence[str] = ()  # The names of the states' columns, if their file has any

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

    def aligned_with(self, other: "Vectors") -> Array:
        """Give the states with their dimensions in the other's order."""
        mine, theirs = self.columns, other.columns
        if (width := self.array.shape[1]) != other.array.shape[1]:
            raise ValueError(
                f"{self.name} has {width} dimensions, but {other.name} has {other.array.shape[1]}"
            )
        if not (mine and theirs) or mine == theirs:
            return self.array
        for name in (name for name in theirs if name not in mine):
            raise ValueError(f"{self.name} has no states' column {name!r}, which {other.name} has")
        return self.array[:, list(map(mine.index, theirs))]


def joined(name: str, parts: Mapping[str, Vectors]) -> Vectors:
    """Join the files of one network, each with the part that it plays."""
    first, *others = files = list(parts.values())
    if not others:
        return replace(first, name=name)
    return Vectors(
        name,
        [sequence for file in files for sequence in file.sequences],
        np.concatenate([file.aligned_with(first) for file in files]),
        [labels for file in files for labels in file.labels or ()] or None,
        [part for part, file in parts.items() for _ in file.sequences],
        [note for file in files for note in file.notes],
        {
            column: [row for file in files for row in file.role_columns[column]]
            for column in first.role_columns
        },
    )


@dataclass(frozen=True)
class DecodedVectors:
    """Vectors with a user's decoder. Without a `target`, the network's own output is right."""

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

    def partly_right(self, states: Array, answers: Sequence[object]) -> Array:
        """Score an output that is a sequence by its share of right items, to guide a search."""

        def share(output: object, answer: object) -> float:
            if isinstance(output, list | str) and isinstance(answer, list | str) and answer:
                return sum(x == y for x, y in zip(output, answer, strict=False)) / len(answer)
            return output == answer

        return np.array(list(map(share, self._outputs(states), answers)), dtype=float)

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
