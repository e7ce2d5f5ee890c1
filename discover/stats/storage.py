"""Results as JSON: in `verdicts.json`, and on their way from one of xdist's workers.

The text is the standard library's, which alone writes ASCII and takes any Python string.
"""

import dataclasses
import json
import math
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from discover.stats.migration import from_format_1
from discover.stats.results import FORMAT, Results

T = TypeVar("T")


class _Version(msgspec.Struct):
    format: int


def dumps(value: object, indent: int | None = None) -> str:
    return json.dumps(msgspec.to_builtins(value), indent=indent, allow_nan=False)


def loads(text: str, kind: type[T]) -> T:
    return msgspec.convert(json.loads(text), kind)


def as_data(results: Results) -> dict[str, Any]:
    """What a program gets from reading `verdicts.json`."""
    claims = [
        replace(claim, cases=[dataclasses.replace(case, item_rows=UNSET) for case in claim.cases])
        for claim in results.claims
    ]
    data: dict[str, Any] = json.loads(dumps(replace(results, claims=claims)))
    return data


def read(path: Path) -> Results:
    """Stored results. Verdicts are taken as stored, and never judged again."""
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
