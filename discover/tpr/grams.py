"""The two operations on XᵀX that alternating least squares needs: dense, and by sparse blocks.

Indices: a, b run over the outer table's entries; u, v over the inner's; j, l over its dimensions.
"""

import numpy as np
from scipy import sparse

from discover.runs.arrays import Array
from discover.tpr.problem import DENSE_PAIRS, Problem, conjugate_gradients, solve_symmetric

DENSE_UNKNOWNS = 1500


class DenseGram:
    def __init__(self, problem: Problem) -> None:
        outer, inner = problem.shape
        places = problem.outer * inner + problem.inner
        grid = np.zeros((outer * inner, outer * inner))
        grid[np.ix_(places, places)] = problem.dense_gram()
        self._abuv = np.ascontiguousarray(grid.reshape(outer, inner, outer, inner).swapaxes(1, 2))

    def project(self, table: Array) -> Array:
        """[a, b, j, l]: the Gram matrix once inner entries are replaced by their embeddings."""
        return np.asarray(table.T @ self._abuv @ table)

    def solve_inner(self, metric: Array, right: Array, penalty: Array, start: Array) -> Array:
        """The best inner table, given metric[a, b, j, l] from the other two factors."""
        normal = np.tensordot(self._abuv, metric, axes=([0, 1], [0, 1]))
        return solve_table(normal, right, penalty)


class BlockGram:
    """One sparse block per two outer entries that meet in some sequence."""

    def __init__(self, problem: Problem) -> None:
        groups = problem.groups()
        (outer, inner) = problem.shape
        self._rows = problem.rows
        self._counts = sparse.csr_matrix((problem.counts, (problem.outer, problem.inner)))
        self._diagonal = sparse.csr_matrix(
            (problem.gram.diagonal(), (problem.inner, problem.outer))
        )
        self._blocks = []
        for a, rows in enumerate(groups):
            band = problem.gram[rows].tocsc()
            for b in range(outer):
                block = band[:, groups[b]].tocsr()
                if block.nnz:
                    entries = (block.data, problem.inner[groups[b]][block.indices], block.indptr)
                    by_entry = sparse.csr_matrix(entries, (block.shape[0], inner))
                    self._blocks.append((a, b, problem.inner[rows], by_entry))

    def project(self, table: Array) -> Array:
        sums = self._counts @ table
        projected: Array = np.einsum("aj,bl->abjl", sums, sums / -self._rows)
        for a, b, entries, block in self._blocks:
            projected[a, b] += table[entries].T @ (block @ table)
        return projected

    def solve_inner(self, metric: Array, right: Array, penalty: Array, start: Array) -> Array:
        def apply(flat: Array) -> Array:
            table = flat.reshape(start.shape)
            means = np.einsum("abjl,bl->aj", metric, self._counts @ table / self._rows)
            image = table * penalty - self._counts.T @ means
            for a, b, entries, block in self._blocks:
                image[entries] += block @ table @ metric[a, b].T
            return np.asarray(image.reshape(-1, 1))

        # Each entry's own block of the normal matrix, which is nearly diagonal in this basis.
        blocks = np.einsum("aajl->ajl", metric)
        weights = np.asarray(self._diagonal.mean(0)).ravel()
        basis = np.linalg.eigh(np.tensordot(weights, blocks, axes=1) + np.diag(penalty))[1]
        sizes = self._diagonal @ (blocks @ basis * basis).sum(1) + penalty @ basis**2
        sizes += 1e-9 * sizes.max(1, keepdims=True) + 1e-100

        def precondition(flat: Array) -> Array:
            return np.asarray((flat.reshape(start.shape) @ basis / sizes @ basis.T).reshape(-1, 1))

        residual = right.reshape(-1, 1) - apply(start)
        # A rough step is enough: the next sweep starts from it, and the loss decides when to stop.
        step, _ = conjugate_gradients(apply, precondition, residual, tolerance=0.02, steps=15)
        return np.asarray(start + step.reshape(start.shape))


def solve_table(normal: Array, right: Array, penalty: Array) -> Array:
    """Solve normal[entry, entry, dim, dim] for a table, with a ridge for each dimension."""
    matrix = normal.swapaxes(1, 2).reshape(right.size, right.size)
    return solve_symmetric(matrix, right.ravel(), np.tile(penalty, len(right))).reshape(right.shape)


def gram_for(problem: Problem, inner_dim: int) -> DenseGram | BlockGram:
    outer, inner = problem.shape
    small = outer * inner <= DENSE_PAIRS and inner * inner_dim <= DENSE_UNKNOWNS
    return DenseGram(problem) if small else BlockGram(problem)
