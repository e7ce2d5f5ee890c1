"""The rival that is nearest to a TPR: a free vector for each role-filler pair."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from discover.probes.descriptions import FittedTPR, RoleFiller
from discover.probes.study import Sample
from discover.subjects.subject import Row
from discover.tpr.inputs import Array
from discover.tpr.roles import Scheme


@dataclass(frozen=True)
class PairTable:
    """On top of a bag of words, so that for a pair that it never saw it still knows the filler."""

    scheme: str | Scheme

    def fit(self, sample: Sample, rng: np.random.Generator) -> "FittedPairTable":
        pairs = RoleFiller(self.scheme)
        bag = pairs.without_roles().fit(sample, rng)
        left_by_the_bag = Sample(sample.rows, sample.states - bag.encode(sample.rows))
        return FittedPairTable(bag, pairs.fit(left_by_the_bag, rng))


@dataclass(frozen=True)
class FittedPairTable:
    bag: FittedTPR
    table: FittedTPR

    @property
    def n_parameters(self) -> int:
        return self.table.n_parameters

    def encode(self, rows: Sequence[Row]) -> Array:
        return np.asarray(self.bag.encode(rows) + self.table.encode(rows))
