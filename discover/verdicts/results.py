"""The results of a run, as types. docs/reference.md describes each field."""

import hashlib
import json
from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import asdict

from discover.verdicts.exhibits import Exhibit, Json
from discover.verdicts.kinds import Verdict, combined
from discover.verdicts.rule import Comparison

FORMAT = 1


class Control(msgspec.Struct, frozen=True):
    why: str
    held: bool
    per_seed: list[bool] = []
    values: Json = None


class Cell(msgspec.Struct, frozen=True, kw_only=True):
    """One case of a claim, with its comparison."""

    params: dict[str, Json] = {}
    verdict: Verdict
    reason: str = ""
    comparison: Comparison | None = None
    what: str = ""
    why: str = ""
    effect: float | None = None
    interval: tuple[float | None, float | None] = (None, None)
    margin: float | None = None
    p_value: float | None = None
    p_refute: float | None = None
    per_seed: tuple[float, ...] = ()
    agreeing: int | None = None
    shortfall: str | None = None
    mean: float | None = None
    standardised: float | None = None
    controls: list[Control] = []
    exhibits: list[Exhibit] = []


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
    rerun: str = ""


class Claim(Proposition, frozen=True, kw_only=True):
    verdict: Verdict
    fingerprint: str = ""
    cells: list[Cell]


class Run(msgspec.Struct, frozen=True, kw_only=True):
    """What a run was about, and how it went."""

    title: str = "Claims report"
    scope: str = ""
    problems: list[str] = []
    selection: str | None = None
    replicate: str = "seed"
    seeds: list[int | str]
    provenance: dict[str, Json] = {}


class Results(Run, frozen=True, kw_only=True):
    format: int
    complete: bool
    claims: list[Claim]


def fingerprint(statement: str, cells: Sequence[Cell]) -> str:
    """Changes when the statement, a margin, a comparison or the set of cells does."""
    terms = [[cell.params, cell.comparison, cell.margin] for cell in cells]
    ordered = sorted(json.dumps(term, sort_keys=True) for term in terms)
    return hashlib.sha256(json.dumps([statement, ordered]).encode()).hexdigest()[:12]


def build_results(run: Run, claims: Iterable[tuple[Proposition, list[Cell]]]) -> Results:
    """The one place where cells become claims, for the plugin and the audit alike."""
    judged = [
        Claim(
            **asdict(proposition),
            verdict=combined(cell.verdict for cell in cells),
            fingerprint=fingerprint(proposition.statement, cells),
            cells=cells,
        )
        for proposition, cells in claims
    ]
    return Results(**asdict(run), format=FORMAT, complete=not run.problems, claims=judged)
