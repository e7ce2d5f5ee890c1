"""Turn an older `verdicts.json` into today's. Its verdicts and numbers stay as they were."""

from typing import Any

import msgspec

STANDING_OF = {
    "supported": "holds",
    "refuted": "fails",
    "void": "untestable",
    "error": "broken",
}


class _Case(msgspec.Struct):
    verdict: str
    per_seed: list[float | None] = []


class _Claim(msgspec.Struct):
    verdict: str
    cells: list[_Case]


class _Run(msgspec.Struct):
    """What the migration reads, and so must be there."""

    seeds: list[Any]
    claims: list[_Claim]


def from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 gained fields from release to release, and most have a default that suits."""
    msgspec.convert(stored, _Run)
    run = {name: value for name, value in stored.items() if name != "edition"}
    claims = [_claim(claim, stored["seeds"]) for claim in stored["claims"]]
    return run | {"format": 2, "judged_by_older_rules": True, "claims": claims}


def _claim(claim: dict[str, Any], seeds: list[Any]) -> dict[str, Any]:
    """The first release had no standings."""
    verdicts = {case["verdict"] for case in claim["cells"]} - {"not-run"}
    is_mixed = "supported" in verdicts and len(verdicts) > 1 and "error" not in verdicts
    standing = "mixed" if is_mixed else STANDING_OF.get(claim["verdict"], "open")
    return {"standing": standing} | claim | {"cells": [_case(c, seeds) for c in claim["cells"]]}


def _case(case: dict[str, Any], seeds: list[Any]) -> dict[str, Any]:
    """The first release stored no arms, so their difference becomes one, with 0 as the other."""
    if "rule" in case or not case.get("per_seed"):
        return case
    sign = -1 if case.get("comparison") == "less" else 1
    return case | {
        "rule": "sign",
        "alpha": 0.05,
        "seeds": seeds,
        "scale": "the difference between the arms",
        "names": ["the difference"],
        "a": [effect and sign * effect for effect in case["per_seed"]],
        "b": [0.0] * len(case["per_seed"]),
        "bar": 0.0,
    }
