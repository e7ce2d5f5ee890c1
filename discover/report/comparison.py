"""Several runs side by side. Their seeds are never pooled."""

import json
from collections import defaultdict
from dataclasses import dataclass

from discover.report.cases import where
from discover.report.numbers import counted
from discover.report.wording import has_run
from discover.verdicts.cells import Cell
from discover.verdicts.results import Claim, Results


@dataclass(frozen=True)
class ComparedClaim:
    id: str
    statement: str
    claims: list[Claim | None]  # One for each run, or None where the run lacks it
    disputed: str  # The cases whose verdicts differ between runs that tested them
    disagrees: bool
    is_in_all: bool  # Whether every run tested it
    changes: list[str]  # The terms that differ between runs


def _key(cell: Cell) -> str:
    return json.dumps(cell.params, sort_keys=True)


def _changes(versions: list[Claim]) -> list[str]:
    tests: dict[str, set[object]] = defaultdict(set)
    bars: dict[str, set[float | None]] = defaultdict(set)
    for version in versions:
        for cell in version.cells:
            if cell.margin is not None:  # A cell that did not run has no margin to compare.
                tests[_key(cell)].add((cell.comparison, cell.margin, cell.is_unpaired))
            if cell.rule:  # The first release stored no bar.
                bars[_key(cell)].add(cell.bar)
    differs = {
        "statement": len({version.statement for version in versions}) > 1,
        "cases": len({frozenset(map(_key, version.cells)) for version in versions}) > 1,
        "margins or comparisons": any(len(terms) > 1 for terms in tests.values()),
        "bars": any(len(values) > 1 for values in bars.values()),
        "at_least": len({version.at_least for version in versions}) > 1,
    }
    return [term for term, changed in differs.items() if changed]


def _disputed(versions: list[Claim]) -> set[str]:
    verdicts = defaultdict(set)
    for version in versions:
        for cell in version.cells:
            if cell.verdict != "not-run":
                verdicts[_key(cell)].add(cell.verdict)
    return {key for key, found in verdicts.items() if len(found) > 1}


def _compared(claims: list[Claim | None]) -> ComparedClaim:
    present = [claim for claim in claims if claim]
    last = present[-1]
    disputed = _disputed(present)
    # Runs that had other cases can differ in the whole, and in no case that they share.
    whole = [c for c in present if all(cell.verdict != "not-run" for cell in c.cells)]
    return ComparedClaim(
        id=last.id,
        statement=last.statement,
        claims=claims,
        disputed=where(last, [cell for cell in last.cells if _key(cell) in disputed]),
        disagrees=bool(disputed) or len({claim.verdict for claim in whole}) > 1,
        is_in_all=all(claim and has_run(claim) for claim in claims),
        changes=_changes(present),
    )


def comparison_rows(runs: list[Results]) -> list[ComparedClaim]:
    """One row per claim: disagreements, changed terms, the rest, and those that a run lacks."""
    claims_by_id = [{claim.id: claim for claim in run.claims} for run in runs]
    ids = dict.fromkeys(claim.id for run in runs for claim in run.claims)
    rows = [_compared([by_id.get(claim_id) for by_id in claims_by_id]) for claim_id in ids]
    return sorted(rows, key=lambda row: (not row.disagrees, not row.changes, not row.is_in_all))


def overall(rows: list[ComparedClaim]) -> str:
    compared = sum(sum(bool(claim and has_run(claim)) for claim in row.claims) > 1 for row in rows)
    disagreeing = sum(row.disagrees for row in rows)
    claims = counted(compared, "claim")
    text = f"The runs disagree on {disagreeing} of {claims} that two or more of them tested."
    if absent := sum(not row.is_in_all for row in rows):
        text += f" Not tested in every run, which is no disagreement: {counted(absent, 'claim')}."
    if changed := sum(bool(row.changes) for row in rows):
        text += f" The terms of {counted(changed, 'claim')} changed between runs."
    return text
