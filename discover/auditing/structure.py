"""The audit's measurements on states alone. Each gives named values, one per block."""

import math
from typing import Any

import numpy as np

from discover.auditing.study import BAG, CannotTest, Study
from discover.experiments.controls import PairTable, rescaled
from discover.tpr.als import MAX_UNKNOWNS
from discover.tpr.counts import count_pairs
from discover.tpr.fitter import TooLarge
from discover.tpr.fitting import WITHHELD_SHARE, CannotWithhold, fit, withheld_rows
from discover.tpr.inputs import Array
from discover.tpr.model import TPR

MAX_ROLE_DIM, MAX_FILLER_DIM, MAX_POINTS = 16, 64, 40


def full_rank(study: Study) -> dict[str, Any]:
    score = study.scorer(study.split.test)
    predictions = {"TPR": study.predicted(study.scheme), **study.controls()}
    return {name: score(predicted) for name, predicted in predictions.items()}


def _dims(study: Study, most_roles: int) -> tuple[int, int]:
    roles, fillers = len(study.tpr.roles), len(study.tpr.fillers)
    limit = max(1, MAX_UNKNOWNS // min(roles, fillers))
    return min(most_roles, limit), min(fillers, MAX_FILLER_DIM, limit)


def _table_twin(study: Study) -> tuple[Array, Array]:
    """Fit and test states of a look-alike in which no pair has anything to do with another.

    It keeps the network's bag of words, the length of each pair's vector, and its noise,
    but the vectors' directions are dealt out among the pairs at random.
    """
    split = study.split
    table = PairTable.fit(study.pairs(split.fit), study.states(split.fit), None)
    rows = study.pairs(np.concatenate([split.fit, split.test]))
    counts = count_pairs(rows, None)
    ids = zip(counts.pair_roles, counts.pair_fillers, strict=True)
    singles = [[(counts.roles[role], counts.fillers[filler])] for role, filler in ids]
    vectors = table.table.encode(singles, unseen="skip") - table.table.bias
    dealt = counts.matrix @ rescaled(study.rng.permutation(vectors), vectors)

    def bag_of(numbers: Array) -> Array:
        return study.fits[BAG].encode(study.pairs(numbers, BAG), unseen="skip")

    real = study.states(split.choose)
    noise = real - table.encode(study.pairs(split.choose), unseen="skip")
    # Scaled to what the table gains on unseen rows, since its vectors hold fitted noise too.
    gain = max((real - bag_of(split.choose)).var(0).sum() - noise.var(0).sum(), 0.0)
    twin = dealt * math.sqrt(gain / (dealt.var(0).sum() or 1.0))
    twin += bag_of(np.concatenate([split.fit, split.test]))
    twin += study.rng.choice(noise, len(rows))
    return twin[: len(split.fit)], twin[len(split.fit) :]


def _plane(names: tuple[Any, ...], vectors: Array) -> dict[str, Array]:
    """The first entries, on their first two principal components."""
    centred = vectors[:MAX_POINTS] - vectors[:MAX_POINTS].mean(0)
    left, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    places = np.pad(left * sizes, ((0, 0), (0, 2)))[:, :2]
    return dict(zip(map(str, names), places, strict=False))


def _geometry(tpr: TPR) -> dict[str, dict[str, Array]]:
    """Embeddings are defined only up to a linear map, so each is drawn by its effect on states."""
    roles, fillers = tpr.roles[:MAX_POINTS], tpr.fillers[:MAX_POINTS]
    grid = tpr.encode([[(role, filler)] for role in roles for filler in fillers])
    grid = grid.reshape(len(roles), len(fillers), -1)
    grid -= grid.mean(1, keepdims=True)
    return {
        "Roles": _plane(roles, grid.reshape(len(roles), -1)),
        "Fillers": _plane(fillers, grid.swapaxes(0, 1).reshape(len(fillers), -1)),
    }


def low_rank(study: Study) -> dict[str, Any]:
    split, roles = study.split, len(study.tpr.roles)
    if roles < 2:
        raise CannotTest("there is one role, so no lower rank")
    score, dims = study.scorer(split.test), _dims(study, min(math.ceil(roles / 2), MAX_ROLE_DIM))
    fit_rows, rows = study.pairs(split.fit), study.pairs(split.test)
    try:
        tpr = fit(fit_rows, study.states(split.fit), None, *dims)
    except TooLarge as error:
        raise CannotTest(str(error)) from None
    twin_fit, twin = _table_twin(study)
    twin_full, twin_low = (
        score(fit(fit_rows, twin_fit, None, *d).encode(rows), twin) for d in ((), dims)
    )
    return {
        "TPR": score(tpr.encode(rows)),
        "bag of words": score(study.predicted(BAG)),
        # What the TPR would score if the cut in rank cost it as much as it costs the twin.
        "pair table": score(study.predicted(study.scheme)) - (twin_full - twin_low),
        "dims": dims,
        "geometry": _geometry(tpr),
    }


def withheld(study: Study) -> dict[str, Any]:
    split = study.split
    both = np.concatenate([split.fit, split.test])
    try:
        has_pair = withheld_rows(count_pairs(study.pairs(both), None), WITHHELD_SHARE, study.rng)
        seen, unseen = (
            split.fit[~has_pair[: len(split.fit)]],
            split.test[has_pair[len(split.fit) :]],
        )
        if len(seen) < 2:
            raise CannotWithhold
        rows, states = study.pairs(seen), study.states(seen)
        tpr = fit(rows, states, None, *_dims(study, 2 * MAX_ROLE_DIM), l21="auto")
    except CannotWithhold:
        raise CannotTest("no pair can be withheld without losing a role or a filler") from None
    except TooLarge as error:
        raise CannotTest(str(error)) from None
    unseen = unseen[tpr.knows(study.pairs(unseen))]
    score, table, tested = (
        study.scorer(unseen),
        PairTable.fit(rows, states, None),
        study.pairs(unseen),
    )
    return {
        "TPR": score(tpr.encode(tested)),
        "bag of words": score(table.bag.encode([[filler for _, filler in row] for row in tested])),
        "pair table": score(table.encode(tested)),
        "dims": (tpr.role_dim, tpr.filler_dim),
    }
