"""One fit of a vector file, scored on rows that it did not see. It draws no verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from discover.auditor.analyses.estimators import GIVEN, roles_of
from discover.auditor.splitting import deal, distinct
from discover.auditor.subjects import StoredRow, Vectors
from discover.tpr.errors import Errors
from discover.tpr.fitting import fit
from discover.tpr.learning.learn import learn_roles
from discover.tpr.model import TPR

MIN_TO_HOLD_OUT = 50
LEARN = "learn"  # As a scheme: roles that are learnt from the fit rows


@dataclass(frozen=True)
class SingleFit:
    """These fields are what `discover fit --json` prints."""

    rows: int
    r2: float
    mse: float
    scored_on: str
    fitted_rows: int
    scored_rows: int
    left_out: int
    repeated: int
    roles: str
    role_dim: int
    filler_dim: int
    l21: float
    converged: bool


def fit_and_score(vectors: Vectors, scheme: str, **options: Any) -> tuple[TPR, SingleFit]:
    """`options` are those of `discover.fit`."""
    fit_rows, test_rows, scored_on = _fit_and_test_rows(vectors)

    def inputs(rows: Sequence[StoredRow]) -> list[Any]:
        if scheme == GIVEN:
            return [list(zip(row.roles or (), row.symbols, strict=True)) for row in rows]
        return [row.symbols for row in rows]

    states = vectors.states(fit_rows)
    roles = learn_roles(inputs(fit_rows), states) if scheme == LEARN else roles_of(scheme)
    tpr = fit(inputs(fit_rows), states, roles, **options)
    known = list(compress(test_rows, tpr.knows(inputs(test_rows))))
    left_out = len(test_rows) - len(known)
    if len(known) < 2:
        raise ValueError(
            f"{vectors.name} has too few rows to score: {len(test_rows)}, of which {left_out} "
            "have a role or filler that the fit never saw. Are the symbols separated by spaces?"
        )
    errors = Errors.of(tpr.encode(inputs(known)), vectors.states(known))
    seen = set(distinct(fit_rows))
    return tpr, SingleFit(
        rows=len(fit_rows if vectors.parts else vectors.rows),
        r2=errors.r2,
        mse=errors.mse,
        scored_on=scored_on,
        fitted_rows=len(fit_rows),
        scored_rows=len(known),
        left_out=left_out,
        repeated=sum(row.symbols in seen for row in known),
        roles=str(roles or GIVEN),
        role_dim=tpr.role_dim,
        filler_dim=tpr.filler_dim,
        l21=tpr.l21,
        converged=tpr.converged,
    )


def _fit_and_test_rows(vectors: Vectors) -> tuple[list[StoredRow], list[StoredRow], str]:
    """Return the rows to fit on and to score, and say in words what the latter are."""
    rows = vectors.rows
    if parts := vectors.parts:
        first = [row for row in rows if parts[row.number] == parts[0]]
        last = [row for row in rows if parts[row.number] == parts[-1]]
        return first, last, f"the {parts[-1]} file"
    if len(distinct(rows)) < MIN_TO_HOLD_OUT:
        return (
            rows,
            rows,
            "the fit's own rows, which flatters it: there are too few to hold any out",
        )
    held_out = deal(rows, 5, np.random.default_rng(0)) == 0
    fit_rows, test_rows = list(compress(rows, ~held_out)), list(compress(rows, held_out))
    return fit_rows, test_rows, "a held-out fifth of the sequences"
