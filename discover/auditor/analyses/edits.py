"""Ways to edit rows, for surgery."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from discover.auditor.splitting import shuffled
from discover.auditor.subject import Row


class Edit(NamedTuple):
    number: int  # Of the row that is edited
    after: Row


def unequal_places(row: Row) -> list[tuple[int, int]]:
    symbols = row.symbols
    return [(i, j) for i, j in combinations(range(len(symbols)), 2) if symbols[i] != symbols[j]]


def one_swap(rows: Sequence[Row], rng: np.random.Generator) -> list[Edit]:
    """For each row that has two unequal symbols."""
    edits = []
    for number, row in enumerate(rows):
        if places := unequal_places(row):
            edits.append(Edit(number, row.swapped(*places[rng.integers(len(places))])))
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
