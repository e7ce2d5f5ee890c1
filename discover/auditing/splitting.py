"""Split one network's rows. Copies of a sequence always stay together."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from discover.adapters.vectors import PARTS, Vectors
from discover.tpr.inputs import Array

BLOCKS = 10
MIN_SEQUENCES = 20


@dataclass(frozen=True)
class Split:
    """Row numbers: to fit on, to make every choice on, and to score on."""

    fit: Array
    choose: Array
    test: Array
    repeats: int  # Rows left out because an earlier file has their sequence


def sequence_numbers(sequences: Sequence[tuple[Hashable, ...]]) -> Array:
    numbers: dict[tuple[Hashable, ...], int] = {}
    return np.array([numbers.setdefault(own, len(numbers)) for own in sequences])


def split(vectors: Vectors, rng: np.random.Generator) -> Split:
    """60%, 15% and 25% of the distinct sequences, except where files say which part a row is."""
    numbers = sequence_numbers(vectors.sequences)
    if (distinct := numbers.max() + 1) < MIN_SEQUENCES:
        raise ValueError(
            f"{vectors.name} has {distinct} distinct sequences; an audit needs {MIN_SEQUENCES}"
        )
    if max(map(len, vectors.sequences)) < 2:
        raise ValueError(
            f"every sequence of {vectors.name} is one symbol, so there is no order to audit. "
            "Separate the symbols with spaces"
        )
    given = np.array([PARTS.index(part) for part in vectors.parts or ["train"] * len(numbers)])
    given[given == given.min()] = 0  # With no training file, the dev file is fitted on.
    part = np.full(distinct, len(PARTS))
    np.minimum.at(part, numbers, given)
    kept = part[numbers] == given
    pool = rng.permutation(np.flatnonzero(part == 0))
    for missing, share, least in ((2, 0.25, BLOCKS), (1, 0.2, 3)):
        if not (part == missing).any():
            if (given == missing).any():
                raise ValueError(
                    f"every {PARTS[missing]} sequence of {vectors.name} is in an earlier file"
                )
            taken = max(least, round(share * len(pool)))
            part[pool[:taken]], pool = missing, pool[taken:]
    if len(pool) < 2:
        raise ValueError(f"{vectors.name} has too few sequences left to fit on")
    fit, choose, test = (np.flatnonzero(kept & (part[numbers] == own)) for own in range(3))
    return Split(fit, choose, test, int((~kept).sum()))


def deal(numbers: Array, blocks: int, rng: np.random.Generator) -> Array:
    """A block for each row, given its sequence's number."""
    distinct, inverse = np.unique(numbers, return_inverse=True)
    return np.asarray((rng.permutation(len(distinct)) % blocks)[inverse])
