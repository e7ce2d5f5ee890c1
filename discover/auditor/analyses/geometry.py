"""Shared geometry: are words that are alike in one role alike in another?

A table of pairs is split along the roles into components, of which each is a weighted bag. In a
table the components are unrelated. If each role is a linear map of one vector for each word, they
all inherit the likenesses of those vectors, however slight.

Indices: r, s run over roles, k, l over components, v, w over words and d over dimensions.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from discover.auditor.subjects import CannotTest
from discover.runs.arrays import Array
from discover.tpr.counts import Counts
from discover.tpr.ridge import ridge

LEAST_WORDS = 8
LEAST_ROWS = 3  # For each cell of the grid
MOST_WORDS, MOST_ROLES, MOST_CELLS, MOST_ROWS = 96, 12, 384, 6000  # They bound the time.
CANDIDATE_ROLES = 64
TWINS = 0.7  # The likeness of two words that are one token is 1, less what noise takes.
COMPONENTS = 6  # It bounds the time of their rotation.
ROUNDS = 30
FAINT = 0.1  # Roles that correlate less than this may do so by chance, and share no bag.
TINY = 1e-6  # Of the largest variance


@dataclass(frozen=True)
class Grid:
    """Some words that all occur in each of some roles, and how to read their vectors off states."""

    roles: Array  # By number
    words: Array
    rows: Array  # Those that are read
    reader: Array  # (cells, rows)
    errors: Array  # [r, v, s, w]: the covariance of what is read, up to a factor

    @classmethod
    def of(cls, counts: Counts) -> "Grid":
        roles, words = _complete_grid(counts)
        numbers = 1 + np.arange(len(counts.pair_roles))
        pairs = sparse.csr_matrix((numbers, (counts.pair_roles, counts.pair_fillers)))
        cells = pairs[roles][:, words].toarray().ravel() - 1
        rows = _rows_by_turns(counts.matrix[:, cells].tocsc())
        own = counts.matrix[rows][:, cells].toarray().astype("f")
        # Words that come with these would lend them a likeness, unless they are regressed out.
        others = counts.matrix[rows][:, np.setdiff1d(numbers - 1, cells)]
        others = others[:, others.getnnz(0) > 0]
        apart = own - (ridge(others, own, 1.0).predict(others) if others.nnz else own.mean(0))
        gram = (apart.T @ own).astype(float)
        errors = np.linalg.inv(gram + 1e-4 * gram.diagonal().mean() * np.eye(len(gram)))
        shape = len(roles), len(words)
        return cls(roles, words, rows, (errors @ apart.T).astype("f"), errors.reshape(2 * shape))

    def table(self, states: Array) -> Array:
        """Return [r, w, d], less each role's mean, from the states of its `rows`."""
        cells = self.reader @ (states - states.mean(0)).astype("f")
        table = cells.reshape(len(self.roles), len(self.words), -1).astype(float)
        return np.asarray(table - table.mean(1, keepdims=True))

    def without_twins(self, table: Array) -> "Grid":
        """Keep one of any words that are nearly the same in every role, and at least half in all.

        Words that a tokenizer does not tell apart are alike in every role of a table too.
        """
        gram = np.tensordot(table, table, ((0, 2), (0, 2)))
        lengths = gram.diagonal()[:, None] + gram.diagonal() + 1e-300
        to_earlier = np.tril(2 * gram / lengths, -1).max(1)
        count = max(np.count_nonzero(to_earlier < TWINS), len(gram) // 2, LEAST_WORDS)
        kept = np.sort(np.argsort(to_earlier, kind="stable")[:count])
        reader = self.reader.reshape(len(self.roles), len(gram), -1)[:, kept]
        errors = self.errors[:, kept][..., kept]
        return Grid(
            self.roles, self.words[kept], self.rows, reader.reshape(-1, len(self.rows)), errors
        )


def _rows_by_turns(cells: sparse.csc_matrix) -> Array:
    """Give each cell its next row in turn, until there are enough."""
    turns = np.full(cells.shape[0], np.inf)
    np.minimum.at(turns, cells.indices, np.arange(cells.nnz) - cells.indptr[cells.tocoo().col])
    return np.sort(np.argsort(turns, kind="stable")[:MOST_ROWS])


def _complete_grid(counts: Counts) -> tuple[Array, Array]:
    """Pick the roles and words that give the most comparisons, by the counts alone."""
    places = counts.pair_roles, counts.pair_fillers
    rows = sparse.csr_matrix((counts.matrix.getnnz(0), places))
    candidates = np.argsort(-(rows >= LEAST_ROWS).getnnz(1), kind="stable")[:CANDIDATE_ROLES]
    rows = rows[candidates].toarray()
    has = (rows >= LEAST_ROWS).astype(float)
    by_role = sparse.csr_matrix((np.ones(len(places[0])), (range(len(places[0])), places[0])))
    in_row = (counts.matrix @ by_role[:, candidates] > 0).astype(float)
    # Roles that never meet in a row may be one role under two names, so they come last.
    meet = (in_row.T @ in_row).toarray() > 0
    shared = np.triu(has @ has.T, 1)
    chosen = [int(np.unravel_index(shared.argmax(), shared.shape)[0])]
    best: tuple[float, list[int], int] = 0, chosen, 0
    while len(chosen) < min(len(candidates), MOST_ROLES):
        most = min(MOST_WORDS, MOST_CELLS // (len(chosen) + 1))
        kept = np.minimum(has @ has[chosen].prod(0), most)
        kept[chosen] = -1
        chosen = [*chosen, int((kept + meet[chosen].mean(0) / 2).argmax())]
        words = int(kept[chosen[-1]])
        comparisons = (words >= LEAST_WORDS) * min(words, 32) * len(chosen) ** 2 + words
        best = max(best, (comparisons, chosen, words))
    _, chosen, words = best
    if words < LEAST_WORDS:
        raise CannotTest(
            f"binding shows in how words differ between roles, and only {words} occur "
            f"{LEAST_ROWS} times in each of two roles. It takes {LEAST_WORDS}, and better 26"
        )
    return candidates[chosen], np.argsort(-rows[chosen].min(0), kind="stable")[:words]


def agreement(grid: Grid, table: Array) -> Array:
    """Return, for each word, the mean correlation between two components' likenesses to it.

    A table may be smooth over roles, or give each role dimensions of its own. Each kind has a split
    that leaves its components unrelated, so the lower of two scores counts.
    """
    loudness = np.sqrt(np.square(table).mean((0, 2))) + 1e-300
    evened = (table / loudness[:, None]).reshape(len(table), -1)
    covariance = evened @ evened.T
    variances, axes = (x[..., ::-1][..., :COMPONENTS] for x in np.linalg.eigh(covariance))
    amplitudes = np.sqrt(variances.clip(TINY * variances[0]))
    likeness = _centred(np.tensordot(table, table, (2, 2)).swapaxes(1, 2), 1 / loudness)
    errors = _centred(grid.errors.swapaxes(1, 2), 1 / loudness)  # Both are [r, s, v, w].

    def whitened(gram: Array) -> Array:
        return np.asarray(
            np.einsum("rk,sl,rsvw->klvw", *[axes / amplitudes] * 2, gram, optimize=True)
        )

    # Cells that share rows share their noise, which would count as a likeness.
    found, expected = whitened(likeness), whitened(errors)
    weighted = expected / (np.square(found).mean((2, 3), keepdims=True) + 1e-300)
    likeness -= errors * np.vdot(weighted, found) / (np.vdot(weighted, expected) or 1)
    splits = _rotated(whitened(likeness), amplitudes), _bag_and_roles(likeness, covariance)
    return np.asarray(np.min([_by_word(*split) for split in splits], axis=0))


def _by_word(likeness: Array, sizes: Array) -> Array:
    """Correlate [k, v, w]. No pair of words counts twice, so a table's scores are uncorrelated."""
    count = likeness.shape[1]
    ahead = (np.arange(count)[:, None] + np.arange(1, (count + 1) // 2)) % count
    own = np.take_along_axis(likeness, ahead[None], axis=2)
    own /= np.linalg.norm(own, axis=2, keepdims=True) + 1e-300
    sizes = np.minimum(sizes, np.sort(sizes)[-2])  # A loud bag must not drown the rest.
    weights = np.triu(np.outer(sizes, sizes), 1)
    return np.asarray(np.einsum("kl,kvw,lvw->v", weights / (weights.sum() or 1), own, own))


def _rotated(likeness: Array, amplitudes: Array) -> tuple[Array, Array]:
    """Rotate uncorrelated components to share as little as they can, and return their sizes too.

    A weighted bag then lies in one of them, however smooth a table it comes with.
    """
    products = np.tensordot(likeness, likeness, ((2, 3), (2, 3)))
    rotation = np.eye(len(amplitudes))
    for _ in range(ROUNDS):
        ascent = np.einsum("abcd,bk,ck,dk->ak", products, rotation, rotation, rotation)
        left, _, right = np.linalg.svd(ascent)
        rotation = left @ right
    rotated = np.einsum("ak,bk,abvw->kvw", rotation, rotation, likeness, optimize=True)
    return rotated, np.sqrt(amplitudes**2 @ rotation**2)


def _bag_and_roles(likeness: Array, covariance: Array) -> tuple[Array, Array]:
    """Split into the weighted bag that different roles share, and what it leaves of each role."""
    is_apart = 1 - np.eye(len(covariance))
    shared = covariance * is_apart
    most = np.minimum(2 * np.abs(shared).max(1), covariance.diagonal())
    np.fill_diagonal(shared, most / 2)
    for _ in range(ROUNDS):  # Factor analysis, with one factor
        sizes, axes = np.linalg.eigh(shared)
        weights = axes[:, -1] * abs(sizes[-1]) ** 0.5
        np.fill_diagonal(shared, np.minimum(weights**2, most))
    between, by_chance = np.outer(weights, weights) * is_apart, FAINT * covariance.diagonal().mean()
    bag = np.tensordot(between / (np.sum(between**2) + is_apart.sum() * by_chance**2), likeness, 2)
    left = np.einsum("rrvw->rvw", likeness) - weights[:, None, None] ** 2 * bag
    found = np.concatenate([np.mean(weights**2) * bag[None], left])
    return found, np.sqrt(np.square(found).mean((1, 2)))


def _centred(gram: Array, scales: Array) -> Array:
    """Scale the words, and U-centre: drop the diagonal, and all that a shift of origin adds."""
    is_apart = 1 - np.eye(len(scales))
    gram = (gram + gram.swapaxes(-1, -2)) * np.outer(scales, scales) * is_apart
    normal = np.diag(scales @ scales - 2 * scales**2) + np.outer(scales, scales)
    shift = (gram @ scales @ np.linalg.inv(normal))[..., None] * scales
    return np.asarray((gram - shift - shift.swapaxes(-1, -2)) * is_apart)
