"""`discover fit`: fit one TPR to a file, and score it on rows that it did not see."""

import json
import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from discover.auditor.analyses.estimators import GIVEN, roles_of
from discover.auditor.splitting import deal, distinct
from discover.auditor.subjects import StoredRow, Vectors, joined
from discover.cli.inputs import is_a_scheme, reading_of, say
from discover.readers.text import Reading
from discover.readers.vectors import read_vectors, role_files, sequence_file
from discover.tpr import fitting, storage
from discover.tpr.errors import Errors
from discover.tpr.learning.learn import learn_roles
from discover.tpr.model import TPR
from discover.tpr.roles import SCHEMES, canonical

MIN_TO_HOLD_OUT = 50
LEARN = "learn"  # As a scheme: roles that are learnt from the fit rows


def _scheme_or_file(roles: str) -> tuple[str, Path | None]:
    if is_a_scheme(roles):
        return str(canonical(roles)), None
    path = Path(roles)
    if path.is_file() or any(path.parent.glob(f"{path.name}.data_from_*.roles")):
        return GIVEN, path
    if roles == LEARN:
        return LEARN, None
    raise ValueError(f"--roles {roles} is neither a file nor one of {', '.join(SCHEMES)}, {LEARN}")


def _check_can_save(path: Path) -> None:
    if not path.parent.is_dir():
        raise ValueError(f"--save {path}: there is no folder {path.parent}")
    if path.exists() and not storage.is_a_tpr(path):
        raise ValueError(f"--save {path}: that is not a saved TPR, and would be lost")


def _test_file(arguments: Namespace, roles: Path | None, reading: Reading) -> Vectors:
    """Read the test rows. Files that go line by line with the training rows are refused."""
    train, test, its_own = arguments.file, arguments.test, replace(reading, sequences=None)
    if train != test and sequence_file(train, reading) == sequence_file(test, its_own):
        raise ValueError(
            f"{sequence_file(train, reading)} has the sequences of {train}: "
            f"save those of {test} as {test.with_suffix('.txt')}"
        )
    if roles and not arguments.test_roles and role_files(roles, train) == role_files(roles, test):
        raise ValueError(f"{roles} has the roles of {train}: give those of {test} as --test-roles")
    return read_vectors(test, arguments.test_roles or roles, its_own)


def fit(arguments: Namespace) -> None:
    scheme, roles = _scheme_or_file(arguments.roles)
    if arguments.test_roles and not (arguments.test and roles):
        raise ValueError("--test-roles needs --test, and a file as --roles")
    if arguments.save:
        _check_can_save(arguments.save)
    reading = reading_of(arguments)
    vectors = read_vectors(arguments.file, roles, reading)
    if arguments.test:
        test = _test_file(arguments, roles, reading)
        if vectors.parts or test.parts:
            raise ValueError("--test goes with single files: a prefix names its own test file")
        vectors = joined(vectors.name, {"train": vectors, "test": test})
    options = {name: getattr(arguments, name) for name in ("role_dim", "filler_dim", "l21")}
    tpr, scores = fit_and_score(vectors, scheme, **options)
    say(vectors.notes, sys.stderr)  # Apart from the JSON
    if arguments.save:
        tpr.save(arguments.save)
    found = vars(scores)
    if arguments.json:
        print(json.dumps(found))
        return
    print(
        "R² {r2:.4f}, MSE {mse:.4g}, on {scored_rows} rows: {scored_on}.\n"
        "Fitted on {fitted_rows} rows ({roles}; role dim {role_dim}, filler dim {filler_dim}).\n"
        "Rows left out for an unseen role or filler: {left_out}. "
        "Scored rows whose sequence the fit also saw: {repeated}.\n"
        "A high R² alone shows little: `discover audit` adds controls.".format(**found)
    )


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
    """Fit and score a TPR. `options` are those of `discover.fit`."""
    fit_rows, test_rows, scored_on = _fit_and_test_rows(vectors)

    def inputs(rows: Sequence[StoredRow]) -> list[Any]:
        if scheme == GIVEN:
            return [list(zip(row.roles or (), row.symbols, strict=True)) for row in rows]
        return [row.symbols for row in rows]

    states = vectors.states(fit_rows)
    roles = learn_roles(inputs(fit_rows), states) if scheme == LEARN else roles_of(scheme)
    tpr = fitting.fit(inputs(fit_rows), states, roles, **options)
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
