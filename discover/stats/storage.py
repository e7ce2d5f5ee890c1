"""Write results as JSON, and read `verdicts.json` of any format.

The text is the standard library's, which alone writes ASCII and takes any Python string. An older
file is migrated as it is read, and its verdicts and numbers stay as they were.
"""

import dataclasses
import json
import math
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from discover.stats.results import FORMAT, Results
from discover.stats.verdicts import STANDING_OF

T = TypeVar("T")


class _Version(msgspec.Struct):
    format: int


def dumps(value: object, indent: int | None = None) -> str:
    return json.dumps(msgspec.to_builtins(value), indent=indent, allow_nan=False)


def loads(text: str, kind: type[T]) -> T:
    return msgspec.convert(json.loads(text), kind)


def as_data(results: Results) -> dict[str, Any]:
    """Return what a program gets from reading `verdicts.json`."""
    claims = [
        replace(claim, cases=[dataclasses.replace(case, item_rows=UNSET) for case in claim.cases])
        for claim in results.claims
    ]
    data: dict[str, Any] = json.loads(dumps(replace(results, claims=claims)))
    return data


def read(path: Path) -> Results:
    """Read stored results. Verdicts are taken as stored, and never judged again."""
    try:
        # Given bytes, json finds the encoding itself: a byte-order mark and UTF-16 are fine.
        stored = json.loads(path.read_bytes(), parse_constant=_finite, parse_float=_finite)
        version = msgspec.convert(stored, _Version).format
        if version not in (1, FORMAT):
            raise ValueError(f"it has format {version}, and this release reads 1 and {FORMAT}")
        stored = _without_nulls(stored)
        return msgspec.convert(from_format_1(stored) if version == 1 else stored, Results)
    except (ValueError, msgspec.ValidationError) as error:
        raise ValueError(f"cannot read {path} as verdicts: {error}") from None


def _finite(text: str) -> float:
    if not math.isfinite(float(text)):
        raise ValueError(f"it holds the number {text}")
    return float(text)


def _without_nulls(stored: Any) -> Any:
    """A null field of the run, a claim or a case is a missing one, and takes its default."""
    if isinstance(stored, list):
        return list(map(_without_nulls, stored))
    if not isinstance(stored, dict):
        return stored
    return {
        name: _without_nulls(value) if name in ("claims", "cells") else value
        for name, value in stored.items()
        if value is not None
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
