"""Merge roles that bind every symbol alike, for as long as the fit loses nothing by it."""

from functools import cache

import numpy as np

from discover.runs.arrays import Array
from discover.tpr.learning.trials import Trials, numbered

MOST_ROLES = 400  # More are left as they are.
MOST_FILLERS = 48
# A loss that is nothing: of the variance, and of the error
NOTHING, NOTHING_OF_THE_ERROR = 1e-4, 0.003


def merged(trials: Trials, roles: Array) -> Array:
    """For each of these roles, its number among the fewest that fit as well."""
    count = roles.max() + 1
    if not 1 < count <= MOST_ROLES:
        return np.arange(count)
    by_count = _merges(trials, roles)

    @cache
    def error(size: int) -> float:
        return trials.exact(by_count[size][roles]).error

    def is_enough(size: int) -> bool:
        least = min(map(error, sizes))
        return error(size) <= least + max(NOTHING, NOTHING_OF_THE_ERROR * least)

    sizes = sorted({round(size) for size in np.geomspace(2, count, 7)})
    high = next(filter(is_enough, sizes))
    low = max((size for size in sizes if size < high), default=1)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    return numbered(by_count[high])


def _merges(trials: Trials, roles: Array) -> dict[int, Array]:
    """By the number of roles that are left, the one that each has joined."""
    ids = trials.tokens.ids
    trial = trials.exact(roles)
    count = roles.max() + 1
    common = np.argsort(-np.bincount(ids), kind="stable")[:MOST_FILLERS]
    column = np.full(ids.max() + 1, -1)
    column[common] = np.arange(len(common))
    is_common = column[ids] >= 0
    places = roles[is_common], column[ids[is_common]]
    sizes = np.zeros((count, len(common)))
    np.add.at(sizes, places, 1)
    vectors = np.zeros((*sizes.shape, trial.vectors.shape[1]))
    vectors[places] = trial.vectors[numbered(roles, ids)[is_common]]

    def costs_with(role: int) -> Array:
        """The error that a merger would add, less what noise alone would give."""
        weights = sizes * sizes[role] / np.maximum(sizes + sizes[role], 1)
        gaps = vectors - vectors[role]
        # What a role adds whatever its filler is seldom determined, so it is not compared.
        shift = np.einsum("rf,rfd->rd", weights, gaps) / np.maximum(weights.sum(1), 1e-9)[:, None]
        costs = np.einsum("rf,rfd->r", weights, np.square(gaps - shift[:, None]))
        costs -= trial.error * np.maximum((weights > 0).sum(1) - 1, 0)
        return np.where((joined == np.arange(count)) & (joined != role), costs, np.inf)

    joined = np.arange(count)
    costs = np.stack([costs_with(role) for role in range(count)])
    by_count = {count: joined}
    for left in range(count - 1, 0, -1):
        kept, gone = sorted(map(int, np.unravel_index(costs.argmin(), costs.shape)))
        total = sizes[kept] + sizes[gone]
        share = (sizes[gone] / np.maximum(total, 1))[:, None]
        vectors[kept] += share * (vectors[gone] - vectors[kept])
        sizes[kept] = total
        by_count[left] = joined = np.where(joined == gone, kept, joined)
        costs[gone] = costs[:, gone] = np.inf
        costs[kept] = costs[:, kept] = costs_with(kept)
    return by_count
