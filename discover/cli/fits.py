"""`discover fit`."""

import json
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from discover.auditor.analyses.estimators import GIVEN
from discover.auditor.subjects import Vectors, joined
from discover.cli.inputs import is_a_scheme, reading_of, say
from discover.cli.single_fit import LEARN, fit_and_score
from discover.readers.text import Reading
from discover.readers.vectors import read_vectors, role_files, sequence_file
from discover.tpr import storage
from discover.tpr.roles import SCHEMES, canonical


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
    """A file that goes line by line with the training rows says nothing of the test rows."""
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
