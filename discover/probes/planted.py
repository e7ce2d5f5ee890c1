"""Made-up states and changes, which look like a subject's but have a known structure, or none."""

from collections.abc import Sequence

import numpy as np

from discover.probes.descriptions import FittedTPR, RoleFiller
from discover.subjects.subject import Row
from discover.tpr.bindings import Factors
from discover.tpr.counts import count_pairs
from discover.tpr.inputs import Array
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
    description: RoleFiller, rows: Sequence[Row], width: int, rng: np.random.Generator
) -> Array:
    """States that are a TPR of the description's dims, all of which are equally strong."""
    counts = count_pairs(description.inputs(rows), canonical(description.roles))

    def table(size: int, dim: int | None) -> Array:
        return np.asarray(np.linalg.qr(rng.normal(size=(size, dim or size)))[0])

    roles = table(len(counts.roles), description.role_dim)
    fillers = table(len(counts.fillers), description.filler_dim)
    factors = Factors(roles, fillers, rng.normal(size=(roles.shape[1], fillers.shape[1], width)))
    return np.asarray(counts.matrix @ factors.vectors(counts.pair_roles, counts.pair_fillers))


def matched_pair_table(fitted: FittedTPR, rows: Sequence[Row], rng: np.random.Generator) -> Array:
    """As above, but each pair's vector is as long as in a fit, and points as another pair's does.

    Roles of unequal strength look like low rank, so a control has to have them too.
    """
    counts = count_pairs(fitted.description.inputs(rows), fitted.tpr.scheme)
    vectors = fitted.pair_vectors(counts.pairs())
    # What a role adds whatever its filler is only tells the length, and stays in place.
    sums = np.zeros((len(counts.roles), vectors.shape[1]))
    np.add.at(sums, counts.pair_roles, vectors)
    constant = (sums / np.bincount(counts.pair_roles)[:, None])[counts.pair_roles]
    varying = vectors - constant
    dealt = rescaled(rng.permutation(varying), like=varying)
    return np.asarray(counts.matrix @ (constant + dealt))
