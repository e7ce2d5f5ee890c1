"""The sufficient statistics of the fit. They add up over batches and shards."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from scipy import sparse

from discover.runs.arrays import Array
from discover.tpr.counts import Counts
from discover.tpr.inputs import batches

ROWS_FOR_AN_ORIGIN = 256


def _enrol(numbers: dict[Any, int], keys: Iterable[Hashable]) -> Array:
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)


class Moments:
    """Sums over rows, for pair counts X and states H.

    States are measured from `origin`, the mean of the first rows, so that a large offset
    does not swamp their variance.
    """

    def __init__(self, origin: Array) -> None:
        self.origin = origin
        self.roles: dict[Hashable, int] = {}
        self.fillers: dict[Hashable, int] = {}
        self.pairs: dict[tuple[int, int], int] = {}
        self.rows = 0
        self.gram = sparse.csr_matrix((0, 0))  # XᵀX
        self.cross = np.zeros((0, len(origin)))  # XᵀH
        self.pair_counts = np.zeros(0)
        self.state_sum = np.zeros(len(origin))
        self.square_sum = 0.0

    @classmethod
    def of(cls, counts: Counts, states: Array) -> "Moments":
        """`states` are overwritten."""
        moments = cls(states[:ROWS_FOR_AN_ORIGIN].mean(0))
        moments._enrol(counts.roles, counts.fillers, counts.pair_roles, counts.pair_fillers)
        centred = np.subtract(states, moments.origin, out=states)
        x = counts.matrix
        moments.rows = len(states)
        moments.gram = sparse.csr_matrix(x.T @ x)
        moments.cross = np.asarray(x.T @ centred)
        moments.pair_counts = x.T @ np.ones(len(states))
        moments.state_sum = np.einsum("ij->j", centred)
        moments.square_sum = float(np.einsum("ij,ij->", centred, centred))
        if not np.isfinite(moments.square_sum):
            raise ValueError("states are too large to square in float64; rescale them")
        return moments

    def pair_ids(self) -> tuple[Array, Array]:
        """The role number and the filler number of each pair."""
        ids = np.array(list(self.pairs), dtype=np.int64).reshape(-1, 2)
        return ids[:, 0], ids[:, 1]

    def add(self, other: "Moments") -> None:
        width = len(self.origin)
        if len(other.origin) != width:
            raise ValueError(
                f"states has {len(other.origin)} columns, but earlier rows had {width}"
            )
        place = self._enrol(other.roles, other.fillers, *other.pair_ids())
        size = len(self.pairs)
        shift = other.origin - self.origin
        if size > len(self.cross):
            if not self.cross.flags.owndata:  # As after unpickling.
                self.cross = self.cross.copy()
            # In place: with a large vocabulary a copy would double the peak memory.
            self.cross.resize((size, width), refcheck=False)
            self.pair_counts = np.pad(self.pair_counts, (0, size - len(self.pair_counts)))
            self.gram.resize((size, size))
        for batch in batches(len(place), width):
            self.cross[place[batch]] += other.cross[batch] + np.outer(
                other.pair_counts[batch], shift
            )
        entries = other.gram.tocoo()
        moved = (entries.data, (place[entries.row], place[entries.col]))
        self.gram = self.gram + sparse.csr_matrix(moved, (size, size))
        self.pair_counts[place] += other.pair_counts
        self.square_sum += other.square_sum + shift @ (2 * other.state_sum + other.rows * shift)
        self.state_sum = self.state_sum + other.state_sum + other.rows * shift
        self.rows += other.rows

    def _enrol(
        self,
        roles: Iterable[Hashable],
        fillers: Iterable[Hashable],
        role_ids: Array,
        filler_ids: Array,
    ) -> Array:
        our_roles = _enrol(self.roles, roles)[role_ids].tolist()
        our_fillers = _enrol(self.fillers, fillers)[filler_ids].tolist()
        return _enrol(self.pairs, zip(our_roles, our_fillers, strict=True))
