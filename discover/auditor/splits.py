"""Which of a network's rows are fitted on, chosen on and scored."""

from dataclasses import dataclass

import numpy as np

from discover.auditor.splitting import distinct, split
from discover.auditor.stored import FILE_PARTS, StoredRow, Vectors

BLOCKS = 10
MIN_SEQUENCES = 20
LEAST_SCORED = 3 * BLOCKS  # Distinct sequences


@dataclass(frozen=True)
class Split:
    fit: list[StoredRow]
    choose: list[StoredRow]  # Every choice is made on these
    test: list[StoredRow]
    repeats: int  # Rows left out because an earlier file has their sequence


def split_rows(vectors: Vectors, rng: np.random.Generator) -> Split:
    """60%, 15% and 25% of the distinct sequences, except where files say which part a row is."""
    count = len(distinct(vectors.rows))
    if count < MIN_SEQUENCES:
        raise ValueError(
            f"{vectors.name} has {count} distinct sequences; an audit needs {MIN_SEQUENCES}"
        )
    if max(map(len, vectors.sequences)) < 2:
        raise ValueError(
            f"every sequence of {vectors.name} is one symbol, so there is no order to audit. "
            "Separate the symbols with spaces"
        )
    by_file = _rows_by_file(vectors)
    repeats = len(vectors.rows) - sum(map(len, by_file.values()))
    pool = by_file.pop(next(iter(by_file)))  # With no training file, the dev file is fitted on.
    left = len(distinct(pool))
    for_test = 0 if "test" in by_file else max(BLOCKS, round(0.25 * left))
    for_choice = 0 if "dev" in by_file else max(3, round(0.2 * (left - for_test)))
    if left - for_test - for_choice < 2:
        raise ValueError(f"{vectors.name} has too few sequences left to fit on")
    test, choose, fit = split(pool, [for_test, for_choice], rng)
    return Split(fit, by_file.get("dev", choose), by_file.get("test", test), repeats)


def _rows_by_file(vectors: Vectors) -> dict[str, list[StoredRow]]:
    """Without the rows whose sequence is in an earlier file."""
    parts = vectors.parts or ["train"] * len(vectors.rows)
    by_file = {}
    earlier: set[object] = set()
    for part in (part for part in FILE_PARTS if part in parts):
        rows = [row for row in vectors.rows if parts[row.number] == part]
        by_file[part] = [row for row in rows if row.symbols not in earlier]
        if not by_file[part]:
            raise ValueError(f"every {part} sequence of {vectors.name} is in an earlier file")
        earlier.update(row.symbols for row in rows)
    return by_file
