"""What each `discover` command does, and what it prints."""

import json
import os
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from discover.auditing.audit import Network, Options, audit_networks
from discover.auditing.judging import Audit
from discover.auditing.overview import MAX_NOTES, SCHEMES_TITLE, scheme_scores
from discover.auditing.single_fit import fit_and_score
from discover.execution.cache import Cache
from discover.probes.descriptions import GIVEN, RoleFiller
from discover.probes.hypotheses import Hypothesis
from discover.readers.sentences import read_sentences
from discover.readers.vectors import joined, read_vectors
from discover.report.folder import check_usable, keep_other_results, write_comparison, write_report
from discover.report.numbers import number
from discover.report.wording import finding
from discover.subjects.stored import Vectors
from discover.tpr.roles import ALIASES, SCHEMES, canonical
from discover.verdicts.storage import read


def _read(path: Path, roles: Path | None, sequences: Path | None, key: str | None) -> Vectors:
    vectors = read_vectors(path, roles, sequences, key)
    for note in vectors.notes[:MAX_NOTES]:
        print(f"discover: note: {note}", file=sys.stderr)
    return vectors


def _is_a_scheme(roles: object) -> bool:
    return str(roles).lower() in (*SCHEMES, *ALIASES)


def _scheme_or_file(roles: str) -> tuple[str, Path | None]:
    if _is_a_scheme(roles):
        return str(canonical(roles)), None
    path = Path(roles)
    if path.is_file() or any(path.parent.glob(f"{path.name}.data_from_*.roles")):
        return GIVEN, path
    raise ValueError(f"--roles {roles} is neither a file nor one of {', '.join(SCHEMES)}")


def fit(arguments: Namespace) -> None:
    scheme, roles = _scheme_or_file(arguments.roles)
    if arguments.test_roles and not (arguments.test and roles):
        raise ValueError("--test-roles needs --test, and a file as --roles")
    vectors = _read(arguments.file, roles, arguments.sequences, arguments.key)
    if arguments.test:
        test = _read(arguments.test, arguments.test_roles or roles, None, arguments.key)
        if vectors.parts or test.parts:
            raise ValueError("--test goes with single files: a prefix names its own test file")
        vectors = joined(vectors.name, {"train": vectors, "test": test})
    description = RoleFiller(scheme, arguments.role_dim, arguments.filler_dim, arguments.l21)
    found = vars(fit_and_score(vectors, description))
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


def _finish_audit(audit: Audit, out: Path) -> None:
    page = write_report(audit.results, out)
    print(f"{SCHEMES_TITLE}: R² on the rows to choose on, then on the test rows")
    for score in (score for case in audit.cases for score in scheme_scores(case)):
        scores = f"{number(score.when_choosing):>7} {number(score.on_test_rows):>7}"
        print(f"  {score.scheme:<14} {scores}  {score.network}")
    for claim in audit.results.claims:
        print(f"{claim.id:<15} {claim.verdict:<13} {claim.standing:<11} {finding(claim)}")
        unweighed = (cell for cell in claim.cells if cell.verdict in ("void", "not-run"))
        for reason in dict.fromkeys(cell.reason for cell in unweighed):
            print(f"{'':<15} Because: {reason}")
    print(f"{audit.results.scope}\nReport: {page}")


def audit(arguments: Namespace) -> None:
    check_usable(arguments.out)
    if _is_a_scheme(arguments.roles) and not arguments.roles.is_file():
        raise ValueError(
            f"an audit compares every scheme, so leave out --roles {arguments.roles}: "
            "here --roles takes a file of role labels"
        )
    options = arguments.roles, arguments.sequences, arguments.key
    networks = []
    for path in arguments.files:
        vectors = _read(path, *options)
        hypotheses = [Hypothesis(GIVEN, vectors.labels)] if vectors.labels else []
        networks.append(Network(replace(vectors, labels=None), hypotheses))
    _finish_audit(audit_networks(networks, Options(arguments.seed)), arguments.out)


def audit_lm(arguments: Namespace) -> None:
    check_usable(arguments.out)
    sentences = read_sentences(arguments.sentences)
    has_answers = any(sentence.answer is not None for sentence in sentences)
    from discover.auditing.layers import audit_layers
    from discover.subjects.language_model import LanguageModel  # These load torch.

    model = LanguageModel.load(arguments.model, arguments.device, to_answer=has_answers)
    folder = Path(arguments.model)
    name = folder.resolve().name if folder.is_dir() else arguments.model
    audit = audit_layers(model, name, sentences, arguments.token, arguments.seed)
    _finish_audit(audit, arguments.out)


def _run_names(files: list[Path]) -> list[str]:
    """The part of each path that tells it from the others."""
    paths = [file.absolute() for file in files]
    common = os.path.commonpath([path.parent for path in paths])
    names = [path.relative_to(common).as_posix().removesuffix("/verdicts.json") for path in paths]
    return names if len(set(names)) == len(names) else [f"{i}: {n}" for i, n in enumerate(names, 1)]


def report(arguments: Namespace) -> None:
    check_usable(arguments.out, arguments.templates)
    files = [path / "verdicts.json" if path.is_dir() else path for path in arguments.files]
    runs = list(map(read, files))
    if len(runs) == 1:
        if copy := keep_other_results(arguments.out, files[0]):
            print(f"{arguments.out} held another run's results. They are kept in {copy}")
        page = write_report(runs[0], arguments.out, arguments.templates)
    else:
        named = dict(zip(_run_names(files), runs, strict=True))
        page = write_comparison(named, arguments.out, arguments.templates)
    print(f"Report: {page}")


def cache(arguments: Namespace) -> None:
    store = Cache()
    if arguments.action == "clear":
        print(f"Removed {store.clear()} entries from {store.folder}")
        return
    entries = store.entries()
    for kind, label, size in entries:
        print(f"{kind:<12} {size / 1000:8.1f} kB  {label}")
    megabytes = sum(size for *_, size in entries) / 1e6
    print(f"{len(entries)} entries, {megabytes:.1f} MB, in {store.folder}")
