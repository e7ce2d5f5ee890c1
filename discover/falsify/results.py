"""The format of `verdicts.json`. docs/reference.md describes each field."""

import hashlib
import json
import math
from copy import copy
from pathlib import Path
from typing import Any, TypedDict

from discover.falsify.verdicts import VERDICTS, combined

FORMAT = 1


class Cell(TypedDict, total=False):
    params: dict[str, Any]
    verdict: str
    reason: str
    comparison: str | None
    what: str
    why: str
    effect: float | None
    interval: list[float | None]
    margin: float | None
    p_value: float | None
    p_refute: float | None
    per_seed: list[float]
    agreeing: int | None
    shortfall: str | None
    mean: float | None
    standardised: float | None
    controls: list[dict[str, Any]]
    exhibits: list[dict[str, Any]]


class Claim(TypedDict, total=False):
    id: str
    statement: str
    verdict: str
    recorded: str | list[str] | None
    title: str
    group: str
    scope: str
    source: str
    beside: str
    label: str
    rerun: str
    fingerprint: str
    cells: list[Cell]


class Results(TypedDict, total=False):
    format: int
    title: str
    scope: str
    complete: bool
    problems: list[str]
    selection: str | None
    replicate: str
    seeds: list[Any]
    provenance: dict[str, Any]
    claims: list[Claim]


_BLANK_CELL: Cell = {
    "params": {},
    "verdict": "not-run",
    "reason": "",
    "comparison": None,
    "what": "",
    "why": "",
    "effect": None,
    "interval": [None, None],
    "margin": None,
    "p_value": None,
    "p_refute": None,
    "per_seed": [],
    "agreeing": None,
    "shortfall": None,
    "mean": None,
    "standardised": None,
    "controls": [],
    "exhibits": [],
}
_BLANK_CLAIM: Claim = {
    "id": "",
    "statement": "",
    "verdict": "not-run",
    "recorded": None,
    "title": "",
    "group": "",
    "scope": "",
    "source": "",
    "beside": "",
    "label": "",
    "rerun": "",
}
_BLANK_RESULTS: Results = {
    "format": FORMAT,
    "title": "Claims report",
    "scope": "",
    "complete": True,
    "problems": [],
    "selection": None,
    "replicate": "seed",
    "seeds": [],
    "provenance": {},
}


def fingerprint(claim: Claim) -> str:
    """Changes when the statement, a margin, a comparison or the set of cells does."""
    cells = [[cell["params"], cell["comparison"], cell["margin"]] for cell in claim["cells"]]
    terms = [claim["statement"], sorted(json.dumps(cell, sort_keys=True) for cell in cells)]
    return hashlib.sha256(json.dumps(terms).encode()).hexdigest()[:12]


def _over(blank: Any, given: Any) -> Any:
    """`given`, with a copy of the blank's value for each field that is missing or null."""
    return (
        blank | given | {key: copy(value) for key, value in blank.items() if given.get(key) is None}
    )


def _filled(claim: Claim) -> Claim:
    filled: Claim = _over(_BLANK_CLAIM, claim)
    filled["cells"] = [_over(_BLANK_CELL, cell) for cell in claim["cells"]]
    filled["fingerprint"] = fingerprint(filled)
    return filled


def new_claim(description: Claim, cells: list[Cell]) -> Claim:
    return _filled(
        {**description, "verdict": combined(c["verdict"] for c in cells), "cells": cells}
    )


def with_defaults(results: Results) -> Results:
    filled: Results = _over(_BLANK_RESULTS, results)
    filled["claims"] = list(map(_filled, results["claims"]))
    return filled


def dumps(results: Results) -> str:
    return json.dumps(results, indent=1, allow_nan=False) + "\n"


def _expect(holder: Any, where: str, **kinds: Any) -> None:
    if not isinstance(holder, dict):
        raise ValueError(f"{where} is not an object")
    for name, kind in kinds.items():
        if not isinstance(holder.get(name), kind):
            raise ValueError(f"{where} has no valid {name!r}")
    if "verdict" in kinds and holder["verdict"] not in VERDICTS:
        raise ValueError(f"{where} has the unknown verdict {holder['verdict']!r}")


def _finite(text: str) -> float:
    if not math.isfinite(float(text)):
        raise ValueError(f"it holds the number {text}")
    return float(text)


def read(path: Path) -> Results:
    """Stored results, with defaults for the optional fields. Verdicts are taken as stored."""
    try:
        # Given bytes, json finds the encoding itself: a byte-order mark and UTF-16 are fine.
        stored: Results = json.loads(path.read_bytes(), parse_constant=_finite, parse_float=_finite)
        _expect(stored, "the file", format=int)
        if stored["format"] != FORMAT:
            raise ValueError(f"it has format {stored['format']}, and this release reads {FORMAT}")
        _expect(stored, "the file", complete=bool, seeds=list, claims=list)
        number = int | float | None
        for i, claim in enumerate(stored["claims"], start=1):
            _expect(claim, f"claim {i}", id=str, statement=str, verdict=str, cells=list)
            for cell in claim["cells"]:
                where = f"a cell of {claim['id']}"
                _expect(cell, where, params=dict, verdict=str, effect=number, margin=number)
                _expect(cell, where, p_value=number, per_seed=list | None, interval=list | None)
                if not all(isinstance(value, int | float) for value in cell.get("per_seed") or ()):
                    raise ValueError(f"{where} has no valid 'per_seed'")
    except ValueError as error:
        raise ValueError(f"cannot read {path} as verdicts: {error}") from None
    return with_defaults(stored)


def cell_name(cell: Cell) -> str:
    """Words speak for themselves. A number needs its parameter's name, and so does a rival."""
    return ", ".join(
        value if isinstance(value, str) and name != "against" else f"{name} {value}"
        for name, value in cell["params"].items()
    )
