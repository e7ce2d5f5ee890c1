"""All the symbols of some sequences in flat arrays, with what features are computed from."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from discover.runs.arrays import Array
from discover.tpr.roles import sort_key

NONE = -1
WINDOW = 64  # A symbol is compared with so many on each side.


class FlatSequences:
    def __init__(self, rows: Sequence[Sequence[Any]]) -> None:
        self.rows = rows
        flat = list(chain.from_iterable(rows))
        self.symbols = sorted(set(flat), key=lambda symbol: (sort_key(symbol), repr(symbol)))
        self._numbers = {symbol: number for number, symbol in enumerate(self.symbols)}
        self.ids = np.array(
            [self._numbers[symbol] for symbol in flat], dtype=int
        )  # In sorted order
        self._lay_out(np.array(list(map(len, rows)), dtype=int))

    def split_after(self, marks: Array) -> "FlatSequences":
        """The same symbols, where each stretch up to a mark counts as a sequence."""
        parts = FlatSequences.__new__(FlatSequences)
        parts.rows, parts.symbols, parts._numbers, parts.ids = (
            (),
            self.symbols,
            self._numbers,
            self.ids,
        )
        parts._lay_out(np.diff(np.flatnonzero(marks | (self.from_the_end == 0)), prepend=-1))
        return parts

    def _lay_out(self, lengths: Array) -> None:
        self.row = np.repeat(np.arange(len(lengths)), lengths)
        self.length = lengths[self.row]
        self.start = (np.cumsum(lengths) - lengths)[self.row]
        self.place = np.arange(len(self.ids)) - self.start
        self.from_the_end = self.length - 1 - self.place

    def among(self, symbols: Sequence[Any]) -> Array:
        """Each token's index in `symbols`. All others get one more."""
        indices = np.full(len(self.symbols), len(symbols))
        for index, symbol in enumerate(symbols):
            if symbol in self._numbers:
                indices[self._numbers[symbol]] = index
        return np.asarray(indices[self.ids])

    def is_one_of(self, symbols: Sequence[Any]) -> Array:
        return np.asarray(self.among(symbols) < len(symbols))

    def shifted(self, values: Array, offset: int) -> Array:
        """Those of the token so many places on."""
        is_inside = (self.place + offset >= 0) & (offset <= self.from_the_end)
        return np.where(is_inside, np.roll(values, -offset), NONE)

    def sum_before(self, values: Array) -> Array:
        sums = np.cumsum(values) - values
        return np.asarray(sums - sums[self.start])

    def sum_after(self, values: Array) -> Array:
        sums = np.cumsum(values)
        return np.asarray(sums[self.start + self.length - 1] - sums)

    def since(self, marks: Array) -> Array:
        """Places back to the last mark. Before any, minus the places back to the start."""
        numbers = np.arange(len(marks))
        last = self.shifted(np.maximum.accumulate(np.where(marks, numbers, NONE)), -1)
        return np.where(last >= self.start, numbers - last, -1 - self.place)

    def until(self, marks: Array) -> Array:
        numbers = np.arange(len(marks))
        upcoming = np.minimum.accumulate(np.where(marks, numbers, len(marks))[::-1])[::-1]
        distance = self.shifted(upcoming, 1) - numbers
        return np.where(
            (distance > 0) & (distance <= self.from_the_end), distance, -1 - self.from_the_end
        )

    def compared(self, offset: int) -> Array:
        """0, 1 or 2, as the symbol so many places on is smaller, the same or larger."""
        others = self.shifted(self.ids, offset)
        return np.where(others == NONE, NONE, np.sign(others - self.ids) + 1)

    @cached_property
    def before(self) -> Array:
        """(3, tokens): how many earlier symbols are smaller, the same and larger."""
        return self._counts(-1, np.ones(len(self.ids), dtype=int))

    @cached_property
    def after(self) -> Array:
        return self._counts(1, np.ones(len(self.ids), dtype=int))

    @cached_property
    def distinct_smaller(self) -> Array:
        is_first = (self.before[1] == 0).astype(int)
        return np.asarray(self._counts(-1, is_first)[0] + self._counts(1, is_first)[0])

    def nearest_copy(self, direction: int) -> Array:
        distances = np.zeros(len(self.ids), dtype=int)
        for distance in reversed(self._distances):
            distances[self.compared(direction * distance) == 1] = distance
        return distances

    @property
    def _distances(self) -> range:
        return range(1, min(self.length.max(initial=0), WINDOW + 1))

    def _counts(self, direction: int, weights: Array) -> Array:
        counts = np.zeros((3, len(self.ids)), dtype=int)
        for offset in (direction * distance for distance in self._distances):
            counts += (self.compared(offset) == np.arange(3)[:, None]) * np.roll(weights, -offset)
        return counts
