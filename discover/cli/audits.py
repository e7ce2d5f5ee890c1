"""`discover audit` and `discover audit-lm`."""

import re
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, cycle
from pathlib import Path

from discover.auditor.analyses.estimators import GIVEN, Hypothesis
from discover.auditor.attachments import SCHEMES_TITLE, scheme_scores
from discover.auditor.audit import audit_networks
from discover.auditor.choice import check_names
from discover.auditor.network import AuditedNetwork
from discover.auditor.result import Audit
from discover.auditor.run import Plan
from discover.cli.inputs import is_a_scheme, reading_of, say
from discover.lm.rows import Readout, Rows
from discover.readers.fillers import read_fillers
from discover.readers.vectors import files_of, read_labels, read_vectors, role_files
from discover.report.folder import replacing_the_report
from discover.report.summary import RunSummary, terminal_lines
from discover.report.text import number
from discover.runs.errors import needs_the_extra
from discover.runs.files import shown_path
from discover.runs.keys import short_digest


def _described(path: Path) -> str:
    """Name a file with its digest, so that a comparison can say what each audit read."""
    name = shown_path(path, Path.cwd())
    return f"{name} (SHA-256 {short_digest(path)})" if path.is_file() else name


def _finish_audit(audit: Audit, out: Path) -> None:
    page = audit.write(out)
    print(f"{SCHEMES_TITLE}: R² on the rows to choose on, then on the test rows")
    for row in (row for data in audit.networks for row in scheme_scores(data)):
        scores = f"{number(row['R² when choosing']):>7} {number(row['R² on test rows']):>7}"
        print(f"  {row['Scheme']:<14} {scores}  {row['Network']}")
    summary = RunSummary(audit.results)
    print(*(line for line, _ in terminal_lines(summary)), sep="\n")
    for answer in sorted(summary.answers, key=lambda one: not one.question):  # The last is seen.
        print(f"\n{answer.question or 'In short'}", *summary.lines(answer), sep="\n  ")
    print(f"\nReport: {page}")


def _role_files(given: Sequence[str]) -> dict[str, Path]:
    """Return each hypothesis's file, by its name."""
    names, paths = [], []
    for text in given:
        if is_a_scheme(text) and not Path(text).is_file():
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


def _network(
    path: Path, untrained: Path | None, fillers: Path | None, arguments: Namespace
) -> AuditedNetwork:
    reading = reading_of(arguments)
    vectors = read_vectors(path, None, reading)
    files = _role_files(arguments.roles)
    labels = [
        (name, read_labels(file, path, vectors.sequences, reading)) for name, file in files.items()
    ]
    hypotheses = [Hypothesis(*named) for named in (*labels, *vectors.role_columns.items())]
    check_names([hypothesis.name for hypothesis in hypotheses])
    if arguments.role_columns and not vectors.role_columns:
        raise ValueError(f"--role-columns goes with a table. For {path}, give --roles FILE")
    network = AuditedNetwork(vectors, hypotheses, learn_roles=arguments.learn_roles)
    if fillers:
        symbols = {*chain(*vectors.sequences)}
        table = read_fillers(fillers, replace(reading, notes=vectors.notes), symbols)
        network = replace(network, fillers=table)
    if untrained is None:
        return network
    before = read_vectors(untrained, None, replace(reading, role_columns=None))
    if before.sequences != vectors.sequences:
        raise ValueError(f"--untrained {untrained} must have the sequences of {path}, in order")
    vectors = replace(vectors, notes=[*vectors.notes, *before.notes])
    return replace(network, subject=vectors, untrained=before.array)


def audit(arguments: Namespace) -> None:
    with replacing_the_report(arguments.out):
        found = _audit_files(arguments)
    _finish_audit(found, arguments.out)


def audit_lm(arguments: Namespace) -> None:
    with replacing_the_report(arguments.out):
        found = _audit_a_model(arguments)
    _finish_audit(found, arguments.out)


def _audit_files(arguments: Namespace) -> Audit:
    files = arguments.files
    beside = {name: getattr(arguments, name) or [None] for name in ("untrained", "fillers")}
    for name in (name for name, paths in beside.items() if len(paths) not in (1, len(files))):
        raise ValueError(f"give --{name} once, or once for each of the {len(files)} files")
    each = zip(files, cycle(beside["untrained"]), cycle(beside["fillers"]))
    networks = [_network(*paths, arguments) for paths in each]
    for roles in _role_files(arguments.roles).values():
        rows_of: dict[Path, object] = {}
        for path, network in zip(files, networks, strict=True):
            rows = network.vectors.sequences
            if rows_of.setdefault(role_files(roles, path)[0], rows) != rows:
                raise ValueError(
                    f"{roles} cannot go line by line with files that have different sequences: "
                    "give each table a column of roles, and name it with --role-columns"
                )
    for network in networks:
        say(network.vectors.notes)
    plan = Plan(arguments.claims, _inputs_used(arguments))
    return audit_networks(networks, arguments.seed, arguments.schemes, plan)


def _inputs_used(arguments: Namespace) -> dict[str, str]:
    """List the very files that were read, which a prefix does not name."""
    paths, roles = arguments.files, _role_files(arguments.roles).values()
    used = {
        "Input": [file for path in paths for file in files_of(path).values()],
        "Roles": [file for path in paths for one in roles for file in role_files(one, path)],
        "Untrained": [file for path in arguments.untrained for file in files_of(path).values()],
        "Word vectors": arguments.fillers,
    }
    return {
        name: "; ".join(map(_described, dict.fromkeys(files)))
        for name, files in used.items()
        if files
    }


def _audit_a_model(arguments: Namespace) -> Audit:
    readout = Readout(arguments.token, arguments.pool, arguments.layer)
    reading = reading_of(arguments)
    rows = Rows.read(arguments.sentences, readout, arguments.edits, reading, arguments.words)
    say(rows.notes)
    with needs_the_extra("lm"):
        from discover.lm.audit import audit_model
        from discover.lm.model.language_model import LanguageModel

    model = LanguageModel.load(
        arguments.model, arguments.device, to_answer=rows.has_answers, dtype=arguments.dtype
    )
    files = {"Input": arguments.sentences, "Words": arguments.words}
    plan = Plan(arguments.claims, {name: _described(path) for name, path in files.items() if path})
    return audit_model(model, arguments.model, rows, arguments.seed, plan)
