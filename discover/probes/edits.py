"""Ways to edit rows, for surgery."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from discover.subjects.splitting import shuffled
from discover.subjects.subject import Row


class Edit(NamedTuple):
    number: int  # Of the row that is edited
    after: Row


def _unequal_places(row: Row) -> list[tuple[int, int]]:
    symbols = row.symbols
    return [(i, j) for i, j in combinations(range(len(symbols)), 2) if symbols[i] != symbols[j]]


def every_swap(rows: Sequence[Row]) -> list[Edit]:
    return [
        Edit(number, row.swapped(i, j))
        for number, row in enumerate(rows)
        for i, j in _unequal_places(row)
    ]


def neighbours(row: Row, alphabet: Sequence[Hashable]) -> list[Row]:
    """Every row that one swap or one replacement makes of this one."""
    symbols = row.symbols
    replaced = [
        row.with_symbols((*symbols[:place], other, *symbols[place + 1 :]))
        for place, symbol in enumerate(symbols)
        for other in alphabet
        if other != symbol
    ]
    return [*replaced, *(row.swapped(i, j) for i, j in _unequal_places(row))]


def one_swap(rows: Sequence[Row], rng: np.random.Generator) -> list[Edit]:
    """For each row that has two unequal symbols."""
    edits = []
    for number, row in enumerate(rows):
        if places := _unequal_places(row):
            edits.append(Edit(number, row.swapped(*places[rng.integers(len(places))])))
    return edits


def replacements(
    rows: Sequence[Row], alphabet: Sequence[Hashable], count: int, rng: np.random.Generator
) -> list[Edit]:
    """In each row, `count` symbols become others of the alphabet."""
    place_in_alphabet = {symbol: place for place, symbol in enumerate(alphabet)}
    edits = []
    for number, row in enumerate(rows):
        symbols = list(row.symbols)
        places = rng.choice(len(symbols), count, replace=False)
        shifts = rng.integers(1, len(alphabet), count)
        for place, shift in zip(places, shifts, strict=True):
            symbols[place] = alphabet[(place_in_alphabet[symbols[place]] + shift) % len(alphabet)]
        edits.append(Edit(number, row.with_symbols(symbols)))
    return edits


def exchanges(rows: Sequence[Row], rng: np.random.Generator) -> list[Edit]:
    """Half of the rows each become another of their length: for subjects that know no others."""
    by_length = defaultdict(list)
    for number in shuffled(range(len(rows)), rng):
        by_length[len(rows[number].symbols)].append(number)
    return [
        Edit(number, rows[other])
        for numbers in by_length.values()
        for number, other in zip(numbers[::2], numbers[1::2], strict=False)
    ]
