"""One fit of a vector file, scored on rows that it did not see. It draws no verdict."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from discover.auditor.analyses.estimators import RoleFiller
from discover.auditor.analyses.holdout import sample_of
from discover.auditor.splitting import deal, distinct
from discover.auditor.stored import StoredRow, Vectors
from discover.tpr.errors import Errors
from discover.tpr.learning.learn import learn_roles
from discover.tpr.model import TPR

MIN_TO_HOLD_OUT = 50
LEARN = "learn"  # As a scheme: roles that are learnt from the fit rows


@dataclass(frozen=True)
class SingleFit:
    """Its fields are those of `discover fit --json`."""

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


def fit_and_score(vectors: Vectors, estimator: RoleFiller) -> tuple[TPR, SingleFit]:
    rng = np.random.default_rng(0)
    fit_rows, test_rows, scored_on = _fit_and_test_rows(vectors, rng)
    sample = sample_of(vectors, fit_rows)
    if estimator.scheme == LEARN:
        roles = learn_roles([row.symbols for row in fit_rows], sample.states)
        estimator = replace(estimator, scheme=roles)
    fitted = estimator.fit(sample, rng)
    known = list(compress(test_rows, fitted.knows(test_rows)))
    left_out = len(test_rows) - len(known)
    if len(known) < 2:
        raise ValueError(
            f"{vectors.name} has too few rows to score: {len(test_rows)}, of which {left_out} "
            "have a role or filler that the fit never saw. Are the symbols separated by spaces?"
        )
    errors = Errors.of(fitted.encode(known), vectors.states(known))
    seen = set(distinct(fit_rows))
    return fitted.tpr, SingleFit(
        rows=len(fit_rows if vectors.parts else vectors.rows),
        r2=errors.r2,
        mse=errors.mse,
        scored_on=scored_on,
        fitted_rows=len(fit_rows),
        scored_rows=len(known),
        left_out=left_out,
        repeated=sum(row.symbols in seen for row in known),
        roles=str(estimator.scheme),
        role_dim=fitted.tpr.role_dim,
        filler_dim=fitted.tpr.filler_dim,
        l21=fitted.tpr.l21,
        converged=fitted.tpr.converged,
    )


def _fit_and_test_rows(
    vectors: Vectors, rng: np.random.Generator
) -> tuple[list[StoredRow], list[StoredRow], str]:
    """And, in words, what the test rows are."""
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
    held_out = deal(rows, 5, rng) == 0
    fit_rows, test_rows = list(compress(rows, ~held_out)), list(compress(rows, held_out))
    return fit_rows, test_rows, "a held-out fifth of the sequences"
