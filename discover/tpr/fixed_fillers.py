"""A fit whose filler vectors are given, so that it can encode words that it never saw.

Each filler stands for its coordinates in the table. A sequence then has a real-valued count for
each pair of a role and a coordinate, and the rest is the usual fit.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from discover.runs.arrays import Array
from discover.tpr.als import MAX_UNKNOWNS
from discover.tpr.bindings import Factors
from discover.tpr.counts import Counts, count_pairs
from discover.tpr.fitter import Fitter, TooLarge
from discover.tpr.inputs import batches, to_numpy
from discover.tpr.model import TPR
from discover.tpr.roles import Roles, canonical

BATCH = 2048


@dataclass(frozen=True, eq=False)
class FillerTable:
    fillers: tuple[Hashable, ...]
    vectors: Array  # (fillers, dim)

    @classmethod
    def of(cls, table: Any) -> "FillerTable":
        if not isinstance(table, Mapping) or not table:
            raise ValueError("fillers must be a mapping from each symbol to its vector")
        fillers = tuple(key.tolist() if hasattr(key, "tolist") else key for key in table)
        vectors = []
        for filler, given in zip(fillers, table.values(), strict=True):
            if not isinstance(filler, str | int):
                raise ValueError(f"fillers has the key {filler!r:.40}; symbols are strings or ints")
            vectors.append(_checked_vector(filler, given))
            if len(vectors[-1]) != len(vectors[0]):
                raise ValueError(
                    f"fillers[{filler!r}] has {len(vectors[-1])} numbers, "
                    f"but fillers[{fillers[0]!r}] has {len(vectors[0])}"
                )
        if len(set(fillers)) < len(fillers):
            raise ValueError("fillers has one symbol twice")
        return cls(fillers, np.stack(vectors))

    @cached_property
    def _numbers(self) -> dict[Hashable, int]:
        return {filler: number for number, filler in enumerate(self.fillers)}

    def vectors_of(self, counts: Counts, first_row: int) -> Array:
        """A row for each of these counts' fillers."""
        for number, filler in enumerate(counts.fillers):
            if filler not in self._numbers:
                row = first_row + np.argmax(counts.matrix @ (counts.pair_fillers == number) > 0)
                raise ValueError(
                    f"sequences row {row} has the symbol {filler!r}, which fillers lacks"
                )
        return self.vectors[[self._numbers[filler] for filler in counts.fillers]]


def _checked_vector(filler: Hashable, given: Any) -> Array:
    try:
        vector = None if np.ma.is_masked(given) or np.iscomplexobj(given) else to_numpy(given)
    except (TypeError, ValueError):
        vector = None
    except RuntimeError:  # numpy cannot look at a tensor that has a gradient.
        vector = to_numpy(given)
    if vector is None or vector.ndim != 1 or not vector.size or not np.isfinite(vector).all():
        raise ValueError(f"fillers[{filler!r}] must be a vector of finite real numbers")
    return vector


def _basis(table: FillerTable, rows: Sequence[Any], roles: Roles, whiten: bool) -> Array:
    """(dim, rank): axes for the span of these rows' fillers, scaled to a mean square of 1.

    Nothing can be learnt outside that span, and a table is often far wider than it.
    """
    seen: dict[Hashable, Array] = {}
    role_names: set[Hashable] = set()
    for batch in batches(len(rows), 1):
        counts = count_pairs(rows[batch], roles, first=batch.start)
        seen |= zip(counts.fillers, table.vectors_of(counts, batch.start), strict=True)
        role_names.update(counts.roles)
    if not seen:
        raise ValueError("sequences has no symbols: every row is empty")
    _, sizes, axes = np.linalg.svd(np.stack(list(seen.values())), full_matrices=False)
    if not sizes[0]:
        raise ValueError("fillers gives a vector of zeros to every symbol of the sequences")
    rank = int((sizes > 1e-7 * sizes[0]).sum())
    if len(role_names) * rank > MAX_UNKNOWNS:
        raise TooLarge(
            f"{len(role_names)} roles times {rank} filler dimensions is over {MAX_UNKNOWNS:,}: "
            "give fewer roles, or a table of fewer principal components"
        )
    scales = sizes[:rank] if whiten else np.sqrt(np.mean(sizes[:rank] ** 2))
    return np.asarray(axes[:rank].T / scales * np.sqrt(len(seen)))


class FixedFillerFitter(Fitter):
    """`rows` are all that it may be given. `ridge` is per row, and has no units."""

    def __init__(
        self, roles: Roles, table: FillerTable, rows: Sequence[Any], ridge: float = 0.0
    ) -> None:
        super().__init__(roles)
        self._table = table
        # Whitened, one huge dimension cannot hide the others from the solver. A ridge, though, is
        # there to shrink the weak axes most.
        self._basis = _basis(table, rows, canonical(roles), whiten=not ridge)
        self._ridge = ridge

    def _batches(self, rows: int, width: int) -> Iterator[slice]:
        """The statistics are dense and about this long, so smaller batches save nothing."""
        return (slice(start, min(start + BATCH, rows)) for start in range(0, rows, BATCH))

    def _count(self, rows: Sequence[Any], first: int) -> Counts:
        counts = super()._count(rows, first)
        coordinates = self._table.vectors_of(counts, first) @ self._basis
        roles, rank = len(counts.roles), self._basis.shape[1]
        matrix = np.zeros((len(rows), roles, rank))
        by_pair = sparse.csc_matrix(counts.matrix)
        for role in range(roles):
            pairs = np.flatnonzero(counts.pair_roles == role)
            matrix[:, role] = by_pair[:, pairs] @ coordinates[counts.pair_fillers[pairs]]
        pair_roles, pair_axes = np.divmod(np.arange(roles * rank), rank)
        flat = matrix.reshape(len(rows), -1)
        return Counts(flat, counts.roles, list(range(rank)), pair_roles, pair_axes)

    def fit(
        self, role_dim: int | None = None, filler_dim: int | None = None, l21: float = 0.0
    ) -> TPR:
        dim = self._table.vectors.shape[1]
        if isinstance(filler_dim, int | np.integer) and 0 < filler_dim < dim:
            raise ValueError(f"fillers fixes filler_dim at {dim}, so it cannot be {filler_dim}")
        over_axes = super().fit(role_dim, filler_dim, l21)
        bindings = over_axes._bindings
        if isinstance(bindings, Factors):
            role_table = bindings.role_table
            core = bindings.filler_table @ bindings.core
        else:
            roles, rank = len(over_axes.roles), len(over_axes.fillers)
            role_table = np.eye(roles)
            core = bindings.vectors(*np.divmod(np.arange(roles * rank), rank))
            core = core.reshape(roles, rank, -1)
        in_the_table = Factors(role_table, self._table.vectors, self._basis @ core)
        return replace(over_axes, fillers=self._table.fillers, _bindings=in_the_table)
