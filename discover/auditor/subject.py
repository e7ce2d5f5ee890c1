"""What an analysis needs of the thing that it examines."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

from discover.tpr.inputs import Array

Symbols = tuple[Any, ...]  # Of strings or ints
R = TypeVar("R", bound="Row")


class CannotTest(Exception):
    """This subject or these rows cannot support one test. The others go on."""


@dataclass(frozen=True)
class Row:
    """One input. A subject that needs more, such as a sentence's text, has a subclass."""

    symbols: Symbols
    roles: tuple[Hashable, ...] | None = None  # One for each symbol, where the user gave them

    def with_symbols(self: R, symbols: Iterable[Any]) -> R:
        """Given roles stay in place."""
        return replace(self, symbols=tuple(symbols))

    def swapped(self: R, i: int, j: int) -> R:
        symbols = list(self.symbols)
        symbols[i], symbols[j] = symbols[j], symbols[i]
        return self.with_symbols(symbols)


class Subject(Protocol):
    """It gives the states of rows at its sites: the places where a state can be read or put."""

    def states(self, rows: Sequence[Row]) -> Array:
        """(rows, width) for one site, and (rows, sites…, width) for many."""


class Runnable(Subject, Protocol):
    """It also runs on from states that are put in at its sites."""

    def answers(self, rows: Sequence[Row]) -> list[object]:
        """The right output for each row, in any form that can be compared for equality."""

    def run(self, states: Array, inputs: Sequence[Row], wanted: Sequence[Row]) -> Array:
        """From 0 to 1 for each state: how well its output matches the answer of a wanted row.

        A subject may give other scores beside it, as further columns.

        `inputs` are the rows that the states stand for. They say which sites there are, as a word
        may take several tokens, and nothing else of them may reach the output.
        """
