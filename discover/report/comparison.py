"""Several runs side by side. Their seeds are never pooled."""

import json
from collections import defaultdict
from dataclasses import dataclass

from discover.verdicts.cells import Cell
from discover.verdicts.results import Claim, Results


@dataclass(frozen=True)
class ComparedClaim:
    id: str
    statement: str
    claims: list[Claim | None]  # One for each run, or None where the run lacks it
    disagrees: bool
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
        "cells": len({frozenset(map(_key, version.cells)) for version in versions}) > 1,
        "margins or comparisons": any(len(terms) > 1 for terms in tests.values()),
        "bars": any(len(values) > 1 for values in bars.values()),
        "at_least": len({version.at_least for version in versions}) > 1,
    }
    return [term for term, changed in differs.items() if changed]


def comparison_rows(runs: list[Results]) -> list[ComparedClaim]:
    """One row per claim: disagreements first, then claims whose terms changed."""
    claims_by_id = [{claim.id: claim for claim in run.claims} for run in runs]
    rows = []
    for claim_id in dict.fromkeys(claim.id for run in runs for claim in run.claims):
        claims = [by_id.get(claim_id) for by_id in claims_by_id]
        present = [claim for claim in claims if claim]
        disagrees = len({claim and claim.verdict for claim in claims}) > 1
        statement = present[-1].statement
        rows.append(ComparedClaim(claim_id, statement, claims, disagrees, _changes(present)))
    return sorted(rows, key=lambda row: (not row.disagrees, not row.changes))
