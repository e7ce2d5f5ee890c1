"""Results as JSON: in `verdicts.json`, and on their way from one of xdist's workers.

The text is the standard library's, which alone writes ASCII and takes any Python string.
"""

import json
import math
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from discover.verdicts.results import EDITION, FORMAT, Results, fingerprint

T = TypeVar("T")
# The fields that came with each edition: for a run or a claim, and for a cell
ADDED_FIELDS = {
    2: "reused_runs primer standing at_least max_seeds disclaimed_by wording value_labels",
    3: "edition",
    4: "revised lead",
    5: "answers",
}
ADDED_CELL_FIELDS = {
    2: "rule alpha looks seeds b_seeds scale names a b bar ideal seeds_to_decide",
    3: "lower_is_better best_of unit items",
    4: "impostors",
    5: "covers",
}


class _Version(msgspec.Struct):
    format: int


def dumps(value: object, indent: int | None = None) -> str:
    return json.dumps(msgspec.to_builtins(value), indent=indent, allow_nan=False)


def loads(text: str, kind: type[T]) -> T:
    return msgspec.convert(json.loads(text), kind)


def as_data(results: Results) -> dict[str, Any]:
    """What a program gets from reading `verdicts.json`."""
    data: dict[str, Any] = json.loads(dumps(results))
    # An older file is written back as it was, with no blank fields.
    for later in range(results.edition + 1, EDITION + 1):
        cells = [cell for claim in data["claims"] for cell in claim["cells"]]
        for record in (data, *data["claims"], *cells):
            for name in (ADDED_CELL_FIELDS if "params" in record else ADDED_FIELDS)[later].split():
                record.pop(name, None)
    return data


def read(path: Path) -> Results:
    """Stored results. Verdicts are taken as stored, and never judged again."""
    try:
        # Given bytes, json finds the encoding itself: a byte-order mark and UTF-16 are fine.
        stored = json.loads(path.read_bytes(), parse_constant=_finite, parse_float=_finite)
        version = msgspec.convert(stored, _Version).format
        if version != FORMAT:
            raise ValueError(f"it has format {version}, and this release reads {FORMAT}")
        results = msgspec.convert(_without_nulls(stored), Results)
        if not 1 <= results.edition <= EDITION:
            raise ValueError(f"its rules are of edition {results.edition}, which is unknown here")
    except (ValueError, msgspec.ValidationError) as error:
        raise ValueError(f"cannot read {path} as verdicts: {error}") from None
    claims = [
        replace(claim, fingerprint=fingerprint(claim, claim.cells) or claim.fingerprint)
        for claim in results.claims
    ]
    has_standings = all(claim.standing for claim in claims)
    return replace(results, claims=claims, edition=results.edition if has_standings else 1)


def _finite(text: str) -> float:
    if not math.isfinite(float(text)):
        raise ValueError(f"it holds the number {text}")
    return float(text)


def _without_nulls(stored: Any) -> Any:
    """A null field of the run, a claim or a cell is a missing one, and takes its default."""
    if isinstance(stored, list):
        return list(map(_without_nulls, stored))
    if not isinstance(stored, dict):
        return stored
    return {
        name: _without_nulls(value) if name in ("claims", "cells") else value
        for name, value in stored.items()
        if value is not None
    }
