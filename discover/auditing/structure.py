"""The audit's measurements on states alone. Each gives named values, one per block."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from discover.auditing.study import BAG, CannotTest, Study
from discover.experiments.controls import PairTable, dealt_pair_table
from discover.tpr.als import MAX_UNKNOWNS
from discover.tpr.counts import count_pairs
from discover.tpr.fitter import TooLarge
from discover.tpr.fitting import WITHHELD_SHARE, CannotWithhold, fit, withheld_rows
from discover.tpr.inputs import Array
from discover.tpr.model import TPR

MAX_ROLE_DIM, MAX_FILLER_DIM, MAX_POINTS = 16, 64, 40
TWINS = 5
CUT_COST = "what the cut costs a table"


def full_rank(study: Study) -> dict[str, Any]:
    score = study.scorer(study.split.test)
    predictions = {"TPR": study.predicted(study.scheme), **study.controls()}
    return {name: score(predicted) for name, predicted in predictions.items()}


def _dims(study: Study, most_roles: int) -> tuple[int, int]:
    roles, fillers = len(study.tpr.roles), len(study.tpr.fillers)
    limit = max(1, MAX_UNKNOWNS // min(roles, fillers))
    return min(most_roles, limit), min(fillers, MAX_FILLER_DIM, limit)


def _table_twins(study: Study) -> Iterator[tuple[Array, Array]]:
    """Fit and test states of look-alikes in which no pair has anything to do with another.

    Each keeps the network's first role dimension, which a weighted bag of words has too, the length
    of each pair's remaining vector, and the noise. Those vectors' directions are dealt at random.
    """
    split = study.split
    fit_rows, states = study.pairs(split.fit), study.states(split.fit)
    first = fit(fit_rows, states, None, *_dims(study, 1))
    rest = fit(fit_rows, states - first.encode(fit_rows), None)
    rows, chosen = fit_rows + study.pairs(split.test), study.pairs(split.choose)
    left = study.states(split.choose) - first.encode(chosen, unseen="skip")
    noise = left - rest.encode(chosen, unseen="skip")
    # Scaled to what the table gains on unseen rows, since its vectors hold fitted noise too.
    gain = max(left.var(0).sum() - noise.var(0).sum(), 0.0)
    for _ in range(TWINS):
        dealt = dealt_pair_table(rest, rows, study.rng)
        twin = first.encode(rows) + dealt * math.sqrt(gain / (dealt.var(0).sum() or 1.0))
        twin += study.rng.choice(noise, len(rows))
        yield twin[: len(fit_rows)], twin[len(fit_rows) :]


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
    if roles < 3:
        raise CannotTest("with fewer than three roles, a lower rank is a weighted bag of words")
    score, dims = (
        study.scorer(split.test),
        _dims(study, min(max(2, math.ceil(roles / 3)), MAX_ROLE_DIM)),
    )
    fit_rows, rows = study.pairs(split.fit), study.pairs(split.test)
    try:
        tpr = fit(fit_rows, study.states(split.fit), None, *dims)
    except TooLarge as error:
        raise CannotTest(str(error)) from None

    def cost_of_the_cut(twin_fit: Array, twin: Array) -> Array:
        full, low = (fit(fit_rows, twin_fit, None, *own).encode(rows) for own in ((), dims))
        return np.asarray(score(full, twin) - score(low, twin))

    # The luck of one deal would reach every block alike, so the hardest of several counts.
    cost = min((cost_of_the_cut(*twin) for twin in _table_twins(study)), key=lambda own: own.mean())
    return {
        "TPR": score(tpr.encode(rows)),
        "bag of words": score(study.predicted(BAG)),
        # What the TPR would score if the cut in rank cost it as much as it costs the twin.
        "pair table": score(study.predicted(study.scheme)) - cost,
        CUT_COST: cost,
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
        tpr = fit(rows, states, None, *_dims(study, MAX_ROLE_DIM), l21="auto")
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
        # For an unseen pair, falling back on the filler helps only if fillers have a common part.
        "pair table": np.maximum(
            score(table.encode(tested)), score(fit(rows, states, None).encode(tested))
        ),
        "dims": (tpr.role_dim, tpr.filler_dim),
    }
