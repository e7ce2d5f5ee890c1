"""Alternating least squares for the two tables and the core W, with an optional L2,1 penalty.

Indices: a, b run over the outer table's entries and i, k over its dimensions;
j, l over the inner table's dimensions. The core is [i, j, state].
"""

from dataclasses import dataclass

import numpy as np

from discover.runs.arrays import Array
from discover.runs.progress import progress
from discover.tpr.grams import BlockGram, DenseGram, solve_table
from discover.tpr.problem import (
    RIDGE,
    Problem,
    solve_full_rank,
    solve_symmetric,
)

# Under L2,1 the core needs a ridge of its own, or the tables would shrink while it grew.
CORE_RIDGE = 1e-3
DEAD = 1e-6
MAX_SWEEPS = 500
MAX_UNKNOWNS = 8192


@dataclass(frozen=True)
class Solution:
    outer: Array
    inner: Array
    core: Array
    converged: bool  # Whether the loss had stopped falling
    loss: float


def singular_start(problem: Problem, dims: tuple[int, int]) -> tuple[Array, Array]:
    """Leading singular vectors of the pair table's two unfoldings, weighted by frequency."""
    if problem.is_dense:
        table = solve_full_rank(problem)[0]
        weight = np.sqrt(problem.frequencies)
    else:  # Pairs of a large vocabulary seldom meet, so their mean states are nearly that table.
        table = problem.cross
        weight = 1 / np.sqrt(problem.frequencies)
    groups = problem.groups()
    inner_size = problem.shape[1]

    def rows(group: slice) -> Array:
        return np.asarray(table[group] * weight[group, None])

    inner = np.eye(inner_size) if dims[1] == inner_size else None
    if inner is None:  # Subspace iteration: the unfolding may be too large to factor whole.
        inner = np.random.default_rng(0).normal(size=(inner_size, min(dims[1] + 16, inner_size)))
        for _ in range(3):
            basis = np.linalg.qr(inner)[0]
            image = np.zeros_like(inner)
            for group in groups:
                vectors = rows(group)
                entries = problem.inner[group]
                image[entries] += vectors @ (vectors.T @ basis[entries])
            inner = image
        inner = np.linalg.svd(inner, full_matrices=False)[0][:, : dims[1]]
    unfolded = np.stack([(inner[problem.inner[g]].T @ rows(g)).ravel() for g in groups])
    outer = np.linalg.eigh(unfolded @ unfolded.T)[1][:, ::-1][:, : dims[0]]

    def unweighted(vectors: Array, entries: Array) -> Array:
        return np.linalg.qr(vectors / np.sqrt(np.bincount(entries, problem.frequencies))[:, None])[
            0
        ]

    return unweighted(outer, problem.outer), unweighted(inner, problem.inner)


def _balanced(table: Array, core: Array, l21: float) -> tuple[Array, Array]:
    """The same product of a table and the core's first axis, with orthogonal columns.

    Under L2,1 this is also the factoring with the least penalty, and dead dimensions are dropped.
    Alternation alone would take thousands of sweeps to get there.
    """
    basis, triangle = np.linalg.qr(table)
    flat = triangle @ core.reshape(len(core), -1)
    squares, rotation = np.linalg.eigh(flat @ flat.T)
    squares, rotation = squares[::-1], rotation[:, ::-1]
    norms = np.ones(len(squares))
    if l21:
        alive = squares > max(DEAD**2, 1e-14 * squares[0])
        rotation = rotation[:, alive]
        norms = np.cbrt(2 * CORE_RIDGE * squares[alive] / l21)
    new_core = rotation.T @ flat / norms[:, None]
    return basis @ rotation * norms, new_core.reshape(len(norms), *core.shape[1:])


def _balance_both(
    outer: Array, inner: Array, core: Array, l21: float
) -> tuple[Array, Array, Array]:
    for _ in range(3 if l21 else 1):
        if core.size:
            outer, core = _balanced(outer, core, l21)
        if core.size:
            inner, swapped = _balanced(inner, core.swapaxes(0, 1), l21)
            core = swapped.swapaxes(0, 1)
    return outer, inner, core


def _square(blocks: Array) -> Array:
    """[i, k, j, l] as the matrix [(i, j), (k, l)]."""
    size = blocks.shape[0] * blocks.shape[2]
    return blocks.swapaxes(1, 2).reshape(size, size)


def _gram_of_slices(slices: Array) -> Array:
    """[i, j, state] → [i, k, j, l]."""
    flat = slices.reshape(-1, slices.shape[2])
    return np.asarray((flat @ flat.T).reshape(slices.shape[:2] * 2).swapaxes(1, 2))


def descend(
    problem: Problem,
    gram: DenseGram | BlockGram,
    tables: tuple[Array, Array],
    l21: float,
    sweeps: int,
) -> Solution:
    """From these outer and inner tables, to the nearest optimum."""
    outer, inner = tables
    groups = problem.groups()
    dims = outer.shape[1], inner.shape[1]
    rows = problem.rows
    previous = np.inf
    tolerance = 1e-5 if l21 else 1e-4

    def reweighted(table: Array) -> Array:
        """The ridge that touches the L2,1 penalty at the current column norms."""
        return np.asarray(rows * l21 / (2 * np.linalg.norm(table, axis=0) + 1e-100))

    with progress("Fitting", unit="sweep") as bar:
        for sweep in range(sweeps + 1):
            projected = gram.project(inner)  # [a, b, j, l]
            cross = np.stack([inner[problem.inner[g]].T @ problem.cross[g] for g in groups])

            normal = np.tensordot(outer.T, np.tensordot(outer, projected, axes=(0, 1)), axes=(1, 1))
            right = np.tensordot(outer.T, cross, axes=1)
            ridge = rows * CORE_RIDGE if l21 and sweep else RIDGE
            flat = solve_symmetric(_square(normal), right.reshape(-1, right.shape[2]), ridge)
            core = flat.reshape(right.shape)

            norms = np.linalg.norm(outer, axis=0).sum() + np.linalg.norm(inner, axis=0).sum()
            loss = problem.total - float(np.vdot(core, right)) + rows * l21 * norms
            converged = previous - loss <= tolerance * abs(loss) + 1e-11 * problem.total
            if converged or sweep == sweeps:
                break
            # The first sweep of a penalised fit only finds the scale, and its loss is no yardstick.
            previous = np.inf if l21 and not sweep else loss
            if sweep or not l21:
                # A table at full rank has nothing to learn that the core cannot absorb.
                if l21 or dims[0] < len(outer):
                    normal = np.tensordot(projected, _gram_of_slices(core), axes=([2, 3], [2, 3]))
                    right = np.tensordot(cross, core, axes=([1, 2], [1, 2]))
                    outer = solve_table(normal, right, reweighted(outer))
                if l21 or dims[1] < len(inner):
                    slices = np.tensordot(outer, core, axes=1)  # [a, j, state]
                    right = np.zeros_like(inner)
                    for group, core_slice in zip(groups, slices, strict=True):
                        right[problem.inner[group]] += problem.cross[group] @ core_slice.T
                    inner = gram.solve_inner(
                        _gram_of_slices(slices), right, reweighted(inner), inner
                    )
            outer, inner, core = _balance_both(outer, inner, core, l21)
            if not core.size:
                return Solution(outer[:, :0], inner[:, :0], core[:0, :0], True, problem.total)
            bar.update()
    return Solution(*_balance_both(outer, inner, core, l21), bool(converged), loss)
