"""`fit`, the one-line path, and its choice of the L2,1 strength."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from discover.runs.arrays import Array
from discover.tpr import tables
from discover.tpr.counts import Counts, count_pairs
from discover.tpr.fitter import ConvergenceWarning, Fitter, check_options
from discover.tpr.fixed_fillers import FillerTable, FixedFillerFitter, fit_maps
from discover.tpr.inputs import as_rows, as_states, batches, finite
from discover.tpr.model import TPR
from discover.tpr.projection import Projection
from discover.tpr.roles import Roles, canonical

STRENGTHS = (1e-4, 1e-3, 3e-3, 1e-2, 3e-2, 1e-1, 3e-1)
WITHHELD_SHARE = 0.4  # Of the rows: enough to score, and enough left to fit
LEAST_ROWS = 10
NewFitter = Callable[[Roles], Fitter]


class Ranks(NamedTuple):
    """The arguments of `Fitter.fit`."""

    role_dim: int | None = None
    filler_dim: int | None = None
    l21: float = 0.0


class CannotWithhold(ValueError):
    """Every pair is needed to show its role or its filler."""


def fit(
    sequences: Any,
    states: Any,
    roles: Roles = "bidirectional",
    role_dim: int | None = None,
    filler_dim: int | None = None,
    l21: float | Literal["auto"] = 0.0,
    *,
    fillers: Mapping[Any, Any] | None = None,
    complete: bool = False,
) -> TPR:
    """Fit state ≈ W Σ (role ⊗ filler) + bias, with one role table and one filler table.

    Args:
        sequences: n lists of strings or ints, of any lengths.
        states: (n, d) numpy array, memory-mapped or not, or torch tensor.
        roles: a scheme's name, a function from a sequence to its roles, or None when each
            sequence is a list of (role, filler) pairs.
        role_dim, filler_dim: the ranks. None, or more than there are entries, is full rank.
        l21: a penalty on the tables' columns, which prunes the ranks. "auto" chooses it on pairs
            withheld inside these rows.
        fillers: a fixed vector for each symbol, in place of a learnt table. The TPR can then encode
            any symbol of this mapping, even one that the sequences lack. Its penalties are chosen
            on words that are kept back.
        complete: fit as the audit does. Rare and unseen pairs are predicted from the others, with
            no rank to choose.
    """
    auto = isinstance(l21, str) and l21 == "auto"
    check_options(role_dim, filler_dim, 0.0 if auto else l21)
    rows = as_rows(sequences)
    states = as_states(states, len(rows))
    if complete:
        if (role_dim, filler_dim, l21) != (None, None, 0) or fillers is not None:
            raise ValueError("complete=True takes no role_dim, filler_dim, l21 or fillers")
        return _completed(count_pairs(rows, canonical(roles)), finite(states), canonical(roles))
    new_fitter: NewFitter = Fitter
    if fillers is not None:
        table, counts = FillerTable.of(fillers), count_pairs(rows, canonical(roles))
        if filler_dim and filler_dim < (dim := table.vectors.shape[1]):
            raise ValueError(f"fillers fixes filler_dim at {dim}, so it cannot be {filler_dim}")
        if (role_dim or len(counts.roles)) < len(counts.roles) or l21:
            new_fitter = partial(FixedFillerFitter, table=table, counts=counts)
        tpr = fit_maps(counts, finite(states), canonical(roles), table)
        if new_fitter is Fitter:
            return tpr
    fitter = new_fitter(roles).update(rows, states if fillers is None else tpr.encode(rows))
    if isinstance(l21, str):
        l21 = best_strength(rows, states, roles, role_dim, filler_dim, new_fitter)
    return fitter.fit(role_dim, filler_dim, l21)


def _completed(counts: Counts, states: Array, roles: Roles) -> TPR:
    if min(counts.matrix.shape[0], counts.matrix.nnz) < LEAST_ROWS:
        raise ValueError(f"complete=True needs {LEAST_ROWS} rows, to set some aside for tuning")
    guide = Projection.of(counts, states, np.random.default_rng(0))(states)
    return tables.solve(counts, states, tables.tune(counts, guide, True), guide).as_tpr(roles)


def best_strength(
    rows: Sequence[Any],
    states: Any,
    roles: Roles,
    role_dim: int | None,
    filler_dim: int | None,
    new_fitter: NewFitter = Fitter,
) -> float:
    """What l21="auto" chooses."""
    candidates = [Ranks(role_dim, filler_dim, strength) for strength in STRENGTHS]
    return best_on_withheld_pairs(rows, states, roles, candidates, new_fitter).l21


def withheld_rows(counts: Counts, rng: np.random.Generator, apart: Array | None = None) -> Array:
    """Mark the rows that have one of some random pairs, drawn until about 40% of rows do.

    No two of the pairs have the same number in `apart`, and none has a negative one.
    """
    frequency = np.asarray(counts.matrix.sum(0)).ravel()
    turn = rng.permutation(len(frequency)).astype(float)
    # The commonest pair of each role and of each filler stays, so that both can still be learnt.
    by_frequency = np.argsort(-frequency, kind="stable")
    for ids in (counts.pair_roles, counts.pair_fillers):
        turn[by_frequency[np.unique(ids[by_frequency], return_index=True)[1]]] = np.inf
    if apart is not None:
        turn[apart < 0] = np.inf
        first_turn = np.full(len(turn), np.inf)
        np.minimum.at(first_turn, apart, turn)
        turn[turn > first_turn[apart]] = np.inf
    entries = counts.matrix.tocoo()
    row_turn = np.full(entries.shape[0], np.inf)
    np.minimum.at(row_turn, entries.row, turn[entries.col])
    last_turn = np.sort(row_turn)[int(WITHHELD_SHARE * len(row_turn))]
    withheld = (row_turn <= last_turn) & (row_turn < np.inf)
    if withheld.all() or not withheld.any():
        raise CannotWithhold(
            "no role-filler pair can be withheld from these sequences without losing a role or "
            "a filler, so l21 cannot be 'auto': give it a number"
        )
    return np.asarray(withheld)


def best_on_withheld_pairs(
    rows: Sequence[Any],
    states: Any,
    roles: Roles,
    candidates: Sequence[Ranks],
    new_fitter: NewFitter = Fitter,
) -> Ranks:
    """The options that best predict rows with pairs that the fit did not see.

    Rows of pairs that it has seen would always choose no penalty at all.
    """
    counts = count_pairs(rows, canonical(roles))
    withheld = withheld_rows(counts, np.random.default_rng(0))

    def chosen(mask: Array) -> Iterator[tuple[list[Any], Any]]:
        numbers = np.flatnonzero(mask)
        for batch in batches(len(numbers), states.shape[1]):
            yield [rows[i] for i in numbers[batch]], states[numbers[batch]]

    fitter = new_fitter(roles)
    for batch in chosen(~withheld):
        fitter.update(*batch)

    def error(options: Ranks) -> float:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # Only the final fit is returned.
            tpr = fitter.fit(*options)
        return sum(tpr.mse(*batch, unseen="skip") * len(batch[0]) for batch in chosen(withheld))

    return min(candidates, key=error)
