"""Estimators that add up a free vector for each feature of a row, such as each n-gram."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from discover.auditor.analyses.holdout import Sample
from discover.auditor.subjects import Row, Symbols
from discover.runs.arrays import Array
from discover.tpr.fitting import fit
from discover.tpr.model import TPR

RowFeatures = list[tuple[Hashable, str]]  # Each is its kind and its content


def ngrams(symbols: Symbols) -> RowFeatures:
    """List the runs of one to three symbols, with marks for the two ends."""
    marked = ("<start>", *map(repr, symbols), "<end>")
    return [(n, " ".join(marked[i : i + n])) for n in (1, 2, 3) for i in range(len(marked) - n + 1)]


def pairs_of_bindings(symbols: Symbols) -> RowFeatures:
    places = combinations(range(len(symbols)), 2)
    return [((i, j), f"{symbols[i]!r} {symbols[j]!r}") for i, j in places]


@dataclass(frozen=True)
class SumOfFeatures:
    features: Callable[[Symbols], RowFeatures]

    def fit(self, sample: Sample, rng: np.random.Generator) -> "FittedFeatures":
        featured = [self.features(row.symbols) for row in sample.rows]
        return FittedFeatures(self.features, fit(featured, sample.states, roles=None))


@dataclass(frozen=True)
class FittedFeatures:
    features: Callable[[Symbols], RowFeatures]
    table: TPR

    @property
    def n_parameters(self) -> int:
        return self.table.n_parameters

    def encode(self, rows: Sequence[Row]) -> Array:
        return self.table.encode([self.features(row.symbols) for row in rows], unseen="skip")
