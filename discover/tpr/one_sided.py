"""A TPR with low rank on one side, roles or fillers, and full rank on the other.

Pair p has the vector `table[cut[p]] @ slices[free[p]]`. A ridge on both factors is a penalty on
the rank. It is relaxed step by step, until rows that are set aside gain no more. Every step costs
in proportion to the bindings, so it serves where the exact fit would be too slow or would overfit.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from discover.tpr.inputs import Array, batches
from discover.tpr.problem import conjugate_gradients

# As shares of the strength that would leave nothing
STRENGTHS = (0.2, 0.05, 0.012, 0.003, 0.0005, 0.0001)
SWEEPS = 3  # At each strength
STEPS = 3  # Of conjugate gradients, for each factor in a sweep
WORTH_GOING_ON = 0.01  # The share of its error that a strength must remove
FEW_SLICES = 200  # Up to here, one dense product for each is quicker than a sparse one for all.


@dataclass(frozen=True)
class OneSided:
    table: Array  # (entries of the cut side, rank)
    slices: Array  # (entries of the free side, rank, width)


class Pairs:
    """The three products of the model, over some pairs."""

    def __init__(self, cut: Array, free: Array, sizes: tuple[int, int]) -> None:
        self.cut, self.free, self.sizes = cut, free, sizes
        self._groups = None
        if sizes[1] <= FEW_SLICES:
            self._groups = [np.flatnonzero(free == entry) for entry in range(sizes[1])]
        self.by_cut, self.by_free = (
            sparse.csr_matrix(
                (np.ones(len(ids), "f"), (ids, np.arange(len(ids)))), (size, len(ids))
            )
            for ids, size in zip((cut, free), sizes, strict=True)
        )

    def vectors(self, table: Array, slices: Array) -> Array:
        if self._groups is None:
            return np.asarray(self._spread(table) @ slices.reshape(-1, slices.shape[2]))
        vectors = np.empty((len(self.cut), slices.shape[2]), np.float32)
        for group, its_slice in zip(self._groups, slices, strict=True):
            vectors[group] = table[self.cut[group]] @ its_slice
        return vectors

    def onto_slices(self, table: Array, vectors: Array) -> Array:
        if self._groups is None:
            flat = self._spread(table).T @ vectors
            return np.asarray(flat.reshape(self.sizes[1], table.shape[1], -1))
        return np.stack([table[self.cut[group]].T @ vectors[group] for group in self._groups])

    def onto_table(self, slices: Array, vectors: Array) -> Array:
        by_pair = np.empty((len(self.cut), slices.shape[1]), np.float32)
        if self._groups is None:
            for batch in batches(len(self.cut), 16 * slices[0].size):
                by_pair[batch] = np.einsum("pkd,pd->pk", slices[self.free[batch]], vectors[batch])
        else:
            for group, its_slice in zip(self._groups, slices, strict=True):
                by_pair[group] = vectors[group] @ its_slice.T
        return np.asarray(self.by_cut @ by_pair)

    def _spread(self, table: Array) -> sparse.csr_matrix:
        rank = table.shape[1]
        columns = (self.free[:, None] * rank + np.arange(rank)).ravel()
        entries = table[self.cut].ravel(), columns, np.arange(len(self.cut) + 1) * rank
        return sparse.csr_matrix(entries, (len(self.cut), self.sizes[1] * rank))


class _Alternation:
    def __init__(self, counts: sparse.csr_matrix, states: Array, pairs: Pairs) -> None:
        self._counts = counts.astype(np.float32)
        self._transposed = self._counts.T.tocsr()
        self._pairs = pairs
        self._weights = np.asarray(self._transposed.power(2).sum(1))
        self._cross = self._transposed @ (states - states.mean(0))

    def start(self, rank: int, rng: np.random.Generator) -> tuple[OneSided, float]:
        """Near the leading singular vectors, and with the strength that would leave nothing."""
        pairs = self._pairs
        table = rng.standard_normal((pairs.sizes[0], rank), np.float32)
        for _ in range(3):
            slices = pairs.onto_slices(np.linalg.qr(table)[0], self._cross)
            table = pairs.onto_table(slices, self._cross)
        strongest = float(np.linalg.norm(table, 2) ** 0.5)
        return OneSided(np.linalg.qr(table)[0], np.zeros_like(slices)), strongest

    def sweep(self, model: OneSided, strength: float) -> OneSided:
        pairs = self._pairs
        slices = self._improved(
            model.slices,
            lambda slices: pairs.vectors(model.table, slices),
            lambda vectors: pairs.onto_slices(model.table, vectors),
            (pairs.by_free @ (self._weights * model.table[pairs.cut] ** 2))[:, :, None],
            strength,
        )
        table = self._improved(
            model.table,
            lambda table: pairs.vectors(table, slices),
            lambda vectors: pairs.onto_table(slices, vectors),
            pairs.by_cut @ (self._weights * np.square(slices).sum(2)[pairs.free]),
            strength,
        )
        return _balanced(table, slices)

    def _improved(
        self,
        factor: Array,
        forward: Callable[[Array], Array],
        backward: Callable[[Array], Array],
        diagonal: Array,
        strength: float,
    ) -> Array:
        def through_the_rows(values: Array) -> Array:
            summed = self._counts @ forward(values)
            return np.asarray(self._transposed @ (summed - summed.mean(0)))

        def apply(column: Array) -> Array:
            values = column.reshape(factor.shape)
            return (backward(through_the_rows(values)) + strength * values).reshape(-1, 1)

        def precondition(column: Array) -> Array:
            return np.asarray(column.reshape(factor.shape) / (diagonal + strength)).reshape(-1, 1)

        left = backward(self._cross - through_the_rows(factor)) - strength * factor
        step, _ = conjugate_gradients(apply, precondition, left.reshape(-1, 1), 0.05, STEPS)
        return np.asarray(factor + step.reshape(factor.shape))


def _balanced(table: Array, slices: Array) -> OneSided:
    """The same product with the least ridge. A weak dimension stays able to grow back."""
    basis, triangle = np.linalg.qr(table)
    slices = triangle @ slices
    flat = slices.swapaxes(0, 1).reshape(len(triangle), -1)
    squares, rotation = np.linalg.eigh((flat @ flat.T).astype(float))
    norms = np.maximum(squares, max(1e-6 * squares[-1], 1e-20)) ** 0.25
    to_table, to_slices = (rotation * norms).astype("f"), (rotation / norms).T.astype("f")
    return OneSided(basis @ to_table, to_slices @ slices)


def tuned_one_sided(
    counts: sparse.csr_matrix, states: Array, pairs: Pairs, rank: int, to_tune_on: Array
) -> tuple[OneSided, Array]:
    """The factors and the bias."""
    mean = states.mean(0)
    scale = float((states - mean).std()) or 1.0
    scaled = ((states - mean) / scale).astype(np.float32)
    trial = _Alternation(counts[~to_tune_on], scaled[~to_tune_on], pairs)

    def left_by(model: OneSided) -> Array:
        return np.asarray(scaled - counts @ pairs.vectors(model.table, model.slices))

    best, strongest = trial.start(rank, np.random.default_rng(0))
    least, chosen = np.inf, 0.0
    for strength in (share * strongest + 1e-6 for share in STRENGTHS):
        model = best
        for _ in range(SWEEPS):
            model = trial.sweep(model, strength)
        left = left_by(model)
        error = float(np.square(left[to_tune_on] - left[~to_tune_on].mean(0)).sum())
        if error < least:
            best, chosen = model, strength
        if error > (1 - WORTH_GOING_ON) * least:
            break
        least = error

    whole = _Alternation(counts, scaled, pairs)
    for _ in range(SWEEPS):
        best = whole.sweep(best, chosen)
    return OneSided(best.table, best.slices * scale), mean + scale * left_by(best).mean(0)
