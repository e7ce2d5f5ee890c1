"""The results of a run, as types. docs/reference.md describes each field."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import asdict

from discover.plumbing.paths import without_local_paths
from discover.verdicts.cells import Cell
from discover.verdicts.exhibits import Json
from discover.verdicts.kinds import Verdict, combined
from discover.verdicts.standing import Standing, standing

FORMAT = 2


class Proposition(msgspec.Struct, frozen=True, kw_only=True):
    """What a claim says, before anything is measured."""

    id: str
    statement: str
    recorded: str | list[str] | None = None
    title: str = ""
    group: str = ""
    scope: str = ""
    source: str = ""
    beside: str = ""
    label: str = ""
    at_least: int | None = None
    max_seeds: int | None = None
    disclaimed_by: str = ""
    revised: str = ""
    lead: int | None = None
    wording: dict[str, str] = {}
    value_labels: dict[str, str | dict[str, str]] = {}
    rerun: str = ""


class Claim(Proposition, frozen=True, kw_only=True):
    verdict: Verdict
    standing: Standing
    fingerprint: str = ""
    cells: list[Cell]


class Remark(msgspec.Struct, frozen=True):
    """A part of an answer. With a claim's id, it follows that claim's standing and name."""

    text: str
    claim: str = ""


class Answer(msgspec.Struct, frozen=True):
    question: str
    remarks: list[Remark]


class Run(msgspec.Struct, frozen=True, kw_only=True):
    """What a run was about, and how it went."""

    title: str = "Claims report"
    scope: str = ""
    primer: str = ""
    answers: list[Answer] = []  # An audit's first screen. Its `scope` has the same, as plain text.
    problems: list[str] = []
    reused_runs: int = 0  # Results of `over_seeds` that were kept from an earlier run
    reused_calls: dict[str, int] = {}  # Their number, for each function and claim
    selection: str | None = None
    replicate: str = "seed"
    seeds: list[int | str]
    provenance: dict[str, Json] = {}


class Results(Run, frozen=True, kw_only=True):
    format: int
    judged_by_older_rules: bool = False
    complete: bool
    claims: list[Claim]


def fingerprint(proposition: Proposition, cells: Sequence[Cell]) -> str:
    """Changes with the statement, `at_least`, the set of cells, or a cell's terms.

    A cell that did not run is taken to have the terms of those that did. Where they do not agree,
    or none ran, the terms are unknown, and the fingerprint is empty.
    """
    known = [_terms(cell) for cell in cells if cell.margin is not None]
    if len(known) < len(cells):
        if not known or any(terms != known[0] for terms in known):
            return ""
        known = known[:1] * len(cells)
    described = ([cell.params, *terms] for cell, terms in zip(cells, known, strict=True))
    ordered = sorted(json.dumps(cell, sort_keys=True) for cell in described)
    terms: list[Json] = [proposition.statement, ordered]
    if proposition.at_least:
        terms.append(proposition.at_least)
    return hashlib.sha256(json.dumps(terms).encode()).hexdigest()[:12]


def _terms(cell: Cell) -> list[Json]:
    """An option is added only where it is used, so that a new one changes no fingerprint."""
    terms: list[Json] = [cell.comparison, cell.margin]
    if cell.bar is not None:
        terms.append(cell.bar)
    if cell.items and cell.items.metric:
        terms.append([cell.items.metric, cell.is_unpaired])
    elif cell.items:
        terms.append("mean of independent items" if cell.is_unpaired else "mean")
    elif cell.is_unpaired:  # A better test of the same question is no change of terms.
        terms.append(str(cell.rule).replace("studentised ", ""))
    if cell.lower_is_better:
        terms.append("lower is better")
    if cell.best_of > 1:
        terms.append(f"best of {cell.best_of}")
    return terms


def _claim(proposition: Proposition, cells: list[Cell]) -> Claim:
    if len({cell.verdict for cell in cells if cell.is_weighed}) > 1:
        from discover.verdicts.multiplicity import corrected  # It loads scipy.

        cells = corrected(cells)
    return Claim(
        **asdict(proposition),
        verdict=combined(cell.verdict for cell in cells),
        standing=standing(cells, proposition.at_least),
        fingerprint=fingerprint(proposition, cells),
        cells=cells,
    )


def build_results(run: Run, claims: Iterable[tuple[Proposition, list[Cell]]]) -> Results:
    """The one place where cells become claims, for the plugin and the audit alike."""
    judged = [_claim(proposition, cells) for proposition, cells in claims]
    return Results(**asdict(run), format=FORMAT, complete=not run.problems, claims=judged)


def publishable(results: Results, root: Path) -> Results:
    """Return the results without this machine's paths. `root` is the project's folder."""
    return msgspec.convert(without_local_paths(msgspec.to_builtins(results), root), Results)
