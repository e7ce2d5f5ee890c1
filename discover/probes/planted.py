"""Made-up states and changes, which look like a subject's but have a known structure, or none."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from discover.probes.descriptions import FittedTPR, RoleFiller
from discover.subjects.subject import Row
from discover.tpr.bindings import Factors
from discover.tpr.counts import Counts, count_pairs
from discover.tpr.inputs import Array
from discover.tpr.model import TPR
from discover.tpr.one_sided import Pairs
from discover.tpr.roles import canonical


def rescaled(directions: Array, like: Array) -> Array:
    """Each vector of `directions`, as long as that vector of `like`."""
    lengths = np.maximum(np.linalg.norm(directions, axis=-1, keepdims=True), 1e-30)
    return np.asarray(directions * (np.linalg.norm(like, axis=-1, keepdims=True) / lengths))


def matched_noise(changes: Array, rng: np.random.Generator) -> Array:
    """A random direction for each row and site, as long as the change there."""
    return rescaled(rng.standard_normal(changes.shape, dtype=changes.dtype), like=changes)


def even_pair_table(
    description: RoleFiller, rows: Sequence[Row], width: int, rng: np.random.Generator
) -> Array:
    """States that add up over these rows' pairs, with no structure between the pairs."""
    matrix = count_pairs(description.inputs(rows), canonical(description.roles)).matrix
    return np.asarray(matrix @ rng.normal(size=(matrix.shape[1], width)))


def even_tpr(
    counts: Counts, dims: tuple[int | None, int | None], width: int, rng: np.random.Generator
) -> Array:
    """States that are a TPR with these role and filler dims, all of which are equally strong."""

    def table(size: int, dim: int) -> Array:
        return np.asarray(np.linalg.qr(rng.normal(size=(size, dim)))[0])

    sides = [(counts.pair_roles, len(counts.roles)), (counts.pair_fillers, len(counts.fillers))]
    if dims == (None, None):
        return np.asarray(counts.matrix @ rng.normal(size=(counts.matrix.shape[1], width)))
    step = 1 if dims[0] else -1  # The model is symmetric, so the side that has a dim comes first.
    ((cut, cut_size), (other, other_size)), (rank, other_rank) = sides[::step], dims[::step]
    factor = table(cut_size, rank or 1).astype("f")
    slices = rng.standard_normal((other_rank or other_size, factor.shape[1], width), "f")
    if other_rank:
        slices = np.tensordot(table(other_size, other_rank), slices, axes=1).astype("f")
    vectors = Pairs(cut, other, (cut_size, other_size)).vectors(factor, slices)
    return np.asarray(counts.matrix @ vectors)


def drawn_tpr(
    description: RoleFiller, rows: Sequence[Row], width: int, rng: np.random.Generator
) -> FittedTPR:
    """A random TPR of the description's dims, for the roles and fillers of these rows."""
    counts = count_pairs(description.inputs(rows), canonical(description.roles))

    def table(size: int, dim: int | None) -> Array:
        return np.asarray(np.linalg.qr(rng.normal(size=(size, dim or size)))[0])

    roles = table(len(counts.roles), description.role_dim)
    fillers = table(len(counts.fillers), description.filler_dim)
    factors = Factors(roles, fillers, rng.normal(size=(roles.shape[1], fillers.shape[1], width)))
    names = tuple(counts.roles), tuple(counts.fillers)
    tpr = TPR(canonical(description.roles), *names, np.zeros(width), 0.0, True, factors)
    return FittedTPR(description, tpr)


def group_means(vectors: Array, groups: Array) -> Array:
    """Every number up to the last group's must occur."""
    members = sparse.csr_matrix((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    return np.asarray(members @ vectors / np.bincount(groups)[:, None])


def matched_pair_table(fitted: FittedTPR, rows: Sequence[Row], rng: np.random.Generator) -> Array:
    """Each pair's vector is as long as in a fit, and points as another pair's does.

    Roles of unequal strength look like low rank, so a control has to have them too.
    """
    counts = count_pairs(fitted.description.inputs(rows), fitted.tpr.scheme)
    return dealt_pair_table(counts, fitted.pair_vectors(counts.pairs()), rng)


def dealt_pair_table(counts: Counts, vectors: Array, rng: np.random.Generator) -> Array:
    # What a role adds whatever its filler is only tells the length, and stays in place.
    constant = group_means(vectors, counts.pair_roles)[counts.pair_roles]
    varying = vectors - constant
    dealt = rescaled(rng.permutation(varying), like=varying)
    return np.asarray(counts.matrix @ (constant + dealt))
