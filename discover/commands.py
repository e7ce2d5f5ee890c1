"""What each `discover` command does, and what it prints."""

import hashlib
import json
import os
import re
import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import TextIO

from discover.auditing import saving
from discover.auditing.audit import Network, Options, audit_networks, check_names
from discover.auditing.judging import Audit
from discover.auditing.overview import MAX_NOTES, SCHEMES_TITLE, scheme_scores
from discover.auditing.places import Site
from discover.auditing.single_fit import LEARN, fit_and_score
from discover.execution.cache import Cache
from discover.probes.descriptions import GIVEN, RoleFiller
from discover.probes.hypotheses import Hypothesis
from discover.readers.sentences import read_sentences
from discover.readers.text import Reading
from discover.readers.vectors import joined, read_labels, read_vectors
from discover.report.folder import check_usable, keep_other_results, write_comparison, write_report
from discover.report.numbers import number
from discover.report.wording import finding
from discover.tpr import storage
from discover.tpr.roles import ALIASES, SCHEMES, canonical
from discover.verdicts.storage import read


def _reading(arguments: Namespace) -> Reading:
    names = {field.name for field in fields(Reading)}
    return Reading(**{name: value for name, value in vars(arguments).items() if name in names})


def _say(notes: Sequence[str], stream: TextIO | None = None) -> None:
    """What was taken for what comes last, so of many notes the last are kept."""
    for note in notes[-MAX_NOTES:]:
        print(f"discover: note: {note}", file=stream, flush=True)


def _described(path: Path) -> str:
    """For the provenance, so that a comparison can say which input each audit came from."""
    if not path.is_file():
        return str(path)
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for block in iter(partial(file.read, 2**20), b""):
            digest.update(block)
    return f"{path} (SHA-256 {digest.hexdigest()[:12]})"


def _is_a_scheme(roles: object) -> bool:
    return str(roles).lower() in (*SCHEMES, *ALIASES)


def _scheme_or_file(roles: str) -> tuple[str, Path | None]:
    if _is_a_scheme(roles):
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


def fit(arguments: Namespace) -> None:
    scheme, roles = _scheme_or_file(arguments.roles)
    if arguments.test_roles and not (arguments.test and roles):
        raise ValueError("--test-roles needs --test, and a file as --roles")
    if arguments.save:
        _check_can_save(arguments.save)
    reading = _reading(arguments)
    vectors = read_vectors(arguments.file, roles, reading)
    if arguments.test:
        test = read_vectors(
            arguments.test, arguments.test_roles or roles, replace(reading, sequences=None)
        )
        if vectors.parts or test.parts:
            raise ValueError("--test goes with single files: a prefix names its own test file")
        vectors = joined(vectors.name, {"train": vectors, "test": test})
    description = RoleFiller(scheme, arguments.role_dim, arguments.filler_dim, arguments.l21)
    tpr, scores = fit_and_score(vectors, description)
    _say(vectors.notes, sys.stderr)  # Apart from the JSON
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


def _finish_audit(audit: Audit, out: Path) -> None:
    page = audit.write(out)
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


def _role_files(given: Sequence[str]) -> dict[str, Path]:
    """By the name of each hypothesis."""
    names, paths = [], []
    for text in given:
        if _is_a_scheme(text) and not Path(text).is_file():
            raise ValueError(
                f"an audit compares every scheme, so leave out --roles {text}, or give --schemes: "
                "here --roles takes a file of role labels"
            )
        name, _, path = ("", "", text) if Path(text).exists() else text.rpartition("=")
        stem = re.sub(r"(\.data_from_\w+)?(\.roles|\.txt)?$", "", Path(path).name)
        names.append(name or (GIVEN if len(given) == 1 else stem))
        paths.append(Path(path))
    check_names(names)
    return dict(zip(names, paths, strict=True))


def _network(path: Path, untrained: Path | None, arguments: Namespace) -> Network:
    reading = _reading(arguments)
    vectors = read_vectors(path, None, reading)
    files = _role_files(arguments.roles)
    labels = [
        (name, read_labels(file, path, vectors.sequences, reading)) for name, file in files.items()
    ]
    hypotheses = [Hypothesis(*named) for named in (*labels, *vectors.role_columns.items())]
    check_names([hypothesis.name for hypothesis in hypotheses])
    if arguments.role_columns and not vectors.role_columns:
        raise ValueError(f"--role-columns goes with a table. For {path}, give --roles FILE")
    if untrained is None:
        return Network(vectors, hypotheses)
    before = read_vectors(untrained, None, replace(reading, role_columns=None))
    if before.sequences != vectors.sequences:
        raise ValueError(f"--untrained {untrained} must have the sequences of {path}, in order")
    return Network(
        replace(vectors, notes=[*vectors.notes, *before.notes]), hypotheses, before.array
    )


def audit(arguments: Namespace) -> None:
    check_usable(arguments.out)
    files, untrained = arguments.files, arguments.untrained or [None]
    if len(untrained) not in (1, len(files)):
        raise ValueError(f"give --untrained once, or once for each of the {len(files)} files")
    networks = [_network(*paths, arguments) for paths in zip(files, cycle(untrained))]
    for network in networks:
        _say(network.vectors.notes)
    inputs = {"Input": "; ".join(map(_described, files))}
    others = {"Roles": _role_files(arguments.roles).values(), "Untrained": arguments.untrained}
    inputs |= {name: "; ".join(map(_described, paths)) for name, paths in others.items() if paths}
    options = Options(
        arguments.seed, arguments.schemes, arguments.claims, arguments.learn_roles, inputs
    )
    _finish_audit(audit_networks(networks, options), arguments.out)


def audit_lm(arguments: Namespace) -> None:
    check_usable(arguments.out)
    reading = _reading(arguments)
    sentences = read_sentences(arguments.sentences, reading)
    site = Site(arguments.token, is_pooled=bool(arguments.pool))
    site.in_sentences(sentences)  # For its checks, before the model is loaded
    _say(reading.notes)
    has_answers = any(sentence.answer is not None for sentence in sentences)
    from discover.auditing.layers import audit_layers
    from discover.subjects.language_model import LanguageModel  # These load torch.

    model = LanguageModel.load(
        arguments.model, arguments.device, to_answer=has_answers, dtype=arguments.dtype
    )
    folder = Path(arguments.model)
    name = folder.resolve().name if folder.is_dir() else arguments.model
    inputs = {
        "Model": arguments.model,
        "Input": _described(arguments.sentences),
        "States": str(site),
    }
    options = Options(arguments.seed, claims=arguments.claims, inputs=inputs)
    _finish_audit(audit_layers(model, name, sentences, site, options, reading.notes), arguments.out)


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
        beside = {path.name: path.read_bytes() for path in files[0].parent.glob(saving.PATTERN)}
        if copy := keep_other_results(arguments.out, files[0]):
            print(f"{arguments.out} held another run's results. They are kept in {copy}")
        page = write_report(runs[0], arguments.out, arguments.templates, beside)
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
