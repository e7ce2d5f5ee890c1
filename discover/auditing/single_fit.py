"""One fit of a vector file, scored on rows that it did not see. It draws no verdict."""

from typing import Any, Literal

import numpy as np

from discover.adapters.vectors import Vectors
from discover.auditing.splitting import sequence_numbers
from discover.auditing.study import bound
from discover.tpr.fitting import fit

MIN_TO_HOLD_OUT = 50


def fit_and_score(
    vectors: Vectors,
    scheme: str,
    role_dim: int | None,
    filler_dim: int | None,
    l21: float | Literal["auto"],
) -> dict[str, Any]:
    numbers = sequence_numbers(vectors.sequences)
    if vectors.parts:
        parts = np.array(vectors.parts)
        fitted, scored, how = parts == parts[0], parts == parts[-1], f"the {parts[-1]} file"
    elif numbers.max() + 1 >= MIN_TO_HOLD_OUT:
        scored = np.random.default_rng(0).permutation(numbers.max() + 1)[numbers] % 5 == 0
        fitted, how = ~scored, "a held-out fifth of the sequences"
    else:
        fitted = scored = np.ones(len(numbers), dtype=bool)
        how = "the fit's own rows, which flatters it: there are too few to hold any out"
    tpr = fit(
        bound(vectors, scheme, np.flatnonzero(fitted)),
        vectors.states[fitted],
        None,
        role_dim,
        filler_dim,
        l21,
    )
    rows = bound(vectors, scheme, np.flatnonzero(scored))
    known = tpr.knows(rows)
    if known.sum() < 2:
        raise ValueError(
            f"{vectors.name} has too few rows to score: {len(rows)}, of which {(~known).sum()} "
            "have a role or filler that the fit never saw. Are the symbols separated by spaces?"
        )
    rows, states = [rows[i] for i in np.flatnonzero(known)], vectors.states[scored][known]
    return {
        "rows": int(fitted.sum()) if vectors.parts else len(numbers),
        "r2": tpr.r2(rows, states),
        "mse": tpr.mse(rows, states),
        "scored_on": how,
        "fitted_rows": int(fitted.sum()),
        "scored_rows": len(rows),
        "left_out": int((~known).sum()),
        "repeated": int(np.isin(numbers[scored][known], numbers[fitted]).sum()),
        "roles": scheme,
        "role_dim": tpr.role_dim,
        "filler_dim": tpr.filler_dim,
        "l21": tpr.l21,
        "converged": tpr.converged,
    }
