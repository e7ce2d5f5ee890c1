"""Several runs side by side. Their seeds are never pooled."""

import json
from typing import Any

from discover.falsify.results import Claim, Results


def _changes(versions: list[Claim]) -> list[str]:
    """The terms that differ between runs. A cell that did not run has no margin to compare."""
    cells = [{json.dumps(c["params"], sort_keys=True): c for c in v["cells"]} for v in versions]
    tests: dict[str, set[Any]] = {}
    for name, cell in (item for own in cells for item in own.items()):
        if cell["margin"] is not None:
            tests.setdefault(name, set()).add((cell["comparison"], cell["margin"]))
    differs = {
        "statement": len({version["statement"] for version in versions}) > 1,
        "cells": any(own.keys() != cells[0].keys() for own in cells),
        "margins or comparisons": any(len(own) > 1 for own in tests.values()),
    }
    return [term for term, changed in differs.items() if changed]


def comparison_rows(runs: list[Results]) -> list[dict[str, Any]]:
    """One row per claim: disagreements first, then claims whose terms changed."""
    by_id = [{claim["id"]: claim for claim in run["claims"]} for run in runs]
    rows = []
    for claim_id in dict.fromkeys(key for own in by_id for key in own):
        claims = [own.get(claim_id) for own in by_id]
        present = [claim for claim in claims if claim]
        rows.append(
            {
                "id": claim_id,
                "statement": present[-1]["statement"],
                "claims": claims,
                "disagrees": len({claim and claim["verdict"] for claim in claims}) > 1,
                "changes": _changes(present),
            }
        )
    return sorted(rows, key=lambda row: (not row["disagrees"], not row["changes"]))
