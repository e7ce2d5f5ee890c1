"""The results of a run, as types. docs/reference.md describes each field."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import asdict

from discover.runs.files import without_local_paths
from discover.stats.cases import Case, Json
from discover.stats.verdicts import Standing, Verdict, combined, standing

FORMAT = 2
UNTITLED = "Claims report"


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
    scorecard: str = ""
    wording: dict[str, str] = {}
    value_labels: dict[str, str | dict[str, str]] = {}
    rerun: str = ""


class Claim(Proposition, frozen=True, kw_only=True):
    verdict: Verdict
    standing: Standing
    fingerprint: str = ""
    cases: list[Case] = msgspec.field(name="cells")


class Remark(msgspec.Struct, frozen=True):
    """A part of an answer. With a claim's id, it follows that claim's standing and name."""

    text: str
    claim: str = ""


class Answer(msgspec.Struct, frozen=True):
    question: str
    remarks: list[Remark]


class Parts(msgspec.Struct, frozen=True):
    """What one network's states are made of, as shares of their variance."""

    name: str
    shares: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    binding: float | None  # Of `binding` and `table`. None where too few words can tell them apart.


class Run(msgspec.Struct, frozen=True, kw_only=True):
    """What a run was about, and how it went."""

    title: str = UNTITLED
    scope: str = ""
    primer: str = ""
    link: str = ""  # To what the claims are about
    answers: list[Answer] = []  # An audit's first screen. Its `scope` has the same, as plain text.
    parts: list[Parts] = []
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


def fingerprint(proposition: Proposition, cases: Sequence[Case]) -> str:
    """Digest the claim's statement, `at_least`, its set of cases, and each case's terms.

    A case that did not run is taken to have the terms of those that did. Where they do not agree,
    or none ran, the terms are unknown, and the fingerprint is empty.
    """
    known = [_terms(case) for case in cases if case.margin is not None]
    if len(known) < len(cases):
        if not known or any(terms != known[0] for terms in known):
            return ""
        known = known[:1] * len(cases)
    described = ([case.params, *terms] for case, terms in zip(cases, known, strict=True))
    ordered = sorted(json.dumps(case, sort_keys=True) for case in described)
    terms: list[Json] = [proposition.statement, ordered]
    if proposition.at_least:
        terms.append(proposition.at_least)
    return hashlib.sha256(json.dumps(terms).encode()).hexdigest()[:12]


def _terms(case: Case) -> list[Json]:
    """An option is added only where it is used, so that a new one changes no fingerprint."""
    terms: list[Json] = [case.comparison, case.margin]
    if case.bar is not None:
        terms.append(case.bar)
    if case.items and case.items.metric:
        terms.append([case.items.metric, case.is_unpaired])
    elif case.items:
        terms.append("mean of independent items" if case.is_unpaired else "mean")
    elif case.is_unpaired:  # A better test of the same question is no change of terms.
        terms.append(str(case.rule).replace("studentised ", ""))
    if case.lower_is_better:
        terms.append("lower is better")
    if case.best_of > 1:
        terms.append(f"best of {case.best_of}")
    return terms


def _claim(proposition: Proposition, cases: list[Case]) -> Claim:
    if len({case.verdict for case in cases if case.is_weighed}) > 1:
        from discover.stats.multiplicity import corrected

        cases = corrected(cases)
    return Claim(
        **asdict(proposition),
        verdict=combined(case.verdict for case in cases),
        standing=standing([case.verdict for case in cases], proposition.at_least),
        fingerprint=fingerprint(proposition, cases),
        cases=cases,
    )


def build_results(run: Run, claims: Iterable[tuple[Proposition, list[Case]]]) -> Results:
    """Correct each claim's cases for their number, and sum them up, for plugin and audit alike."""
    judged = [_claim(proposition, cases) for proposition, cases in claims]
    return Results(**asdict(run), format=FORMAT, complete=not run.problems, claims=judged)


def publishable(results: Results, root: Path) -> Results:
    """Return the results without this machine's paths. `root` is the project's folder."""
    return msgspec.convert(without_local_paths(msgspec.to_builtins(results), root), Results)
