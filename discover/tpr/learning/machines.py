"""Learn a small finite-state machine whose state is the role, by changing one move at a time."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from discover.tpr.context.features import OF_A_MACHINE, Feature, machine

SIZES = (2, 3, 3, 4)  # In states. Each is a fresh start.
SWEEPS = 4


def machines(
    symbols: Sequence[Any], score: Callable[[Feature], float], rng: np.random.Generator
) -> Iterator[Feature]:
    """A local optimum for each start. One more column of moves is for all other symbols."""
    for kind, size in product(OF_A_MACHINE, SIZES):
        moves = rng.integers(size, size=(size, len(symbols) + 1))
        best = score(machine(kind, symbols, moves))
        for _ in range(SWEEPS):
            before = best
            for entry, step in product(np.ndindex(moves.shape), range(1, size)):
                changed = moves.copy()
                changed[entry] = (moves[entry] + step) % size
                if (found := score(machine(kind, symbols, changed))) > best:
                    best, moves = found, changed
            if best == before:
                break
        yield machine(kind, symbols, moves)
