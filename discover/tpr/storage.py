"""Saved TPRs: one safetensors file, with the names as JSON in its header. Nothing is pickled.

The metadata key `discover-tpr` has `format`, `scheme`, `roles`, `fillers`, `l21` and `converged`.
Beside `bias`, the arrays are `role_table`, `filler_table` and `core` (role dim, filler dim, d), or
at full rank `table`, a row for each pair, and `codes`, each row's role × 2³² + filler.

Learned roles add `learned` to the header, with their `features` and `cells`. A completed fit adds
`by_role` and `by_filler`, whose sum stands for a pair that `table` lacks. An audit with word
vectors has both sets of arrays, which add up, and its `by_filler` has only the fillers that the fit
saw. A language model's TPR adds `sites`, which `lm/saved_sites.py` describes.
"""

import json
import os
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from discover.runs.arrays import Array
from discover.runs.files import write_whole
from discover.tpr.bindings import Factors, FullRank, WithFallback, WithMaps
from discover.tpr.context.features import KINDS, Feature
from discover.tpr.context.learned import LearnedRoles
from discover.tpr.roles import Roles, canonical

FORMAT = 5  # Each earlier one has only some of its optional parts, and is read as it is.
SITES = "sites"  # The key of a language model's part of the header, and its arrays' first word
HEADER_KEY = "discover-tpr"
FUNCTION = "function"  # Stands in the header for a role function, which cannot be saved


@dataclass(frozen=True, eq=False, repr=False)
class Contents:
    """All that a TPR consists of."""

    scheme: Roles
    roles: tuple[Hashable, ...]
    fillers: tuple[Hashable, ...]
    bias: Array
    l21: float
    converged: bool
    _bindings: Factors | FullRank

    def _more(self) -> "More | None":
        return None


class More(NamedTuple):
    """What a language model's TPR stores beside that."""

    header: Any
    arrays: dict[str, Array]


class _Version(msgspec.Struct):
    format: int


class _Header(_Version):
    scheme: str | None
    roles: list[Any]
    fillers: list[Any]
    l21: float
    converged: bool


class _Learned(msgspec.Struct):
    features: list[tuple[str, tuple[str | int, ...]]]
    cells: tuple[tuple[tuple[int, ...], int], ...]


def write(tpr: Contents, path: str | os.PathLike[str]) -> None:
    content = as_bytes(tpr)
    path = Path(path)
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot save to {path}: there is no folder {path.parent}")
    write_whole({path: content})


def as_bytes(tpr: Contents) -> bytes:
    header = _Header(
        format=FORMAT,
        scheme=FUNCTION if callable(tpr.scheme) else tpr.scheme,
        roles=list(tpr.roles),
        fillers=list(tpr.fillers),
        l21=tpr.l21,
        converged=tpr.converged,
    )
    stored = msgspec.structs.asdict(header)
    if isinstance(tpr.scheme, LearnedRoles):
        stored["learned"] = {"features": tpr.scheme._features, "cells": tpr.scheme._cells}
    arrays = {"bias": tpr.bias, **vars(tpr._bindings)}
    if more := tpr._more():
        stored[SITES] = more.header
        arrays |= {f"{SITES}.{name}": array for name, array in more.arrays.items()}
    try:
        text = json.dumps(stored)
    except TypeError as error:
        raise ValueError(
            f"only roles made of strings, numbers and tuples can be saved: {error}"
        ) from None
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return safetensors.numpy.save(contiguous, {HEADER_KEY: text})


def is_a_tpr(path: Path) -> bool:
    try:
        with safetensors.safe_open(os.fspath(path), framework="numpy") as file:
            return HEADER_KEY in (file.metadata() or {})
    except (safetensors.SafetensorError, OSError):
        return False


def read(path: str | os.PathLike[str], roles: Roles) -> tuple[Contents, More | None]:
    if not Path(path).is_file():
        raise FileNotFoundError(f"there is no file {path}")
    try:
        with safetensors.safe_open(os.fspath(path), framework="numpy") as file:
            stored = json.loads((file.metadata() or {})[HEADER_KEY])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        version = msgspec.convert(stored, _Version).format
        is_known, more = 1 <= version <= FORMAT, None
        if is_known:
            if SITES in stored:
                names = [name for name in arrays if name.startswith(f"{SITES}.")]
                tables = {name.partition(".")[2]: arrays.pop(name) for name in names}
                more = More(stored[SITES], tables)
            if "learned" in stored:
                roles = roles or _learned_roles(msgspec.convert(stored["learned"], _Learned))
            header = msgspec.convert(stored, _Header)
            bias = arrays.pop("bias")
            form = (
                WithMaps if "core" in arrays else WithFallback if "by_role" in arrays else FullRank
            )
            bindings = form(**arrays) if "codes" in arrays else Factors(**arrays)
            _check_arrays(header, bias, bindings)
    except (
        safetensors.SafetensorError,
        msgspec.ValidationError,
        KeyError,
        TypeError,
        ValueError,
    ) as error:
        raise ValueError(f"{path} is not a saved TPR, or is damaged ({error})") from None
    if not is_known:
        raise ValueError(
            f"{path} has format {version}, and this release cannot read it: upgrade it"
        )
    contents = Contents(
        scheme=_scheme(path, header.scheme, roles),
        roles=_tuples(header.roles),
        fillers=_tuples(header.fillers),
        bias=bias,
        l21=header.l21,
        converged=header.converged,
        _bindings=bindings,
    )
    return contents, more


def _learned_roles(stored: _Learned) -> LearnedRoles:
    features = tuple(Feature(*feature) for feature in stored.features)
    sizes = {len(values) for values, _ in stored.cells}
    if sizes != {len(features)} or any(feature.kind not in KINDS for feature in features):
        raise ValueError("its learned roles do not fit together")
    return LearnedRoles(features, stored.cells)


def _tuples(value: Any) -> Any:
    """JSON has turned tuples into lists, which cannot be looked up."""
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def _check_arrays(header: _Header, bias: Array, bindings: Factors | FullRank) -> None:
    names = {"role": _tuples(header.roles), "filler": _tuples(header.fillers)}
    names["pair"] = bindings.codes.tolist() if isinstance(bindings, FullRank) else []
    for kind, listed in names.items():
        for name, count in Counter(listed).most_common(1):
            if count > 1:
                raise ValueError(f"it has the {kind} {name!r:.40} twice")
    fit_together = True
    if isinstance(bindings, FullRank):
        fit_together &= bindings.table.shape == (len(bindings.codes), len(bias))
    if isinstance(bindings, WithFallback):
        seen = len(bindings.by_filler if isinstance(bindings, WithMaps) else header.fillers)
        fit_together &= bindings.by_role.shape == (len(header.roles), len(bias))
        fit_together &= bindings.by_filler.shape == (seen, len(bias))
    if isinstance(bindings, Factors | WithMaps):
        role_dim, filler_dim, width = bindings.core.shape
        fit_together &= (
            bindings.role_table.shape == (len(header.roles), role_dim)
            and bindings.filler_table.shape == (len(header.fillers), filler_dim)
            and width == len(bias)
        )
    arrays = [bias, *vars(bindings).values()]
    if not fit_together or not all(np.isfinite(array).all() for array in arrays):
        raise ValueError("its arrays do not fit together")


def _scheme(path: str | os.PathLike[str], stored: str | None, given: Roles) -> Roles:
    if stored == FUNCTION:
        if not callable(given):
            raise ValueError(
                f"{path} was fitted with a role function: call load(path, roles=function)"
            )
        return given
    if given is not None and canonical(given) != stored:
        raise ValueError(f"{path} was fitted with roles={stored!r}, so it cannot take others")
    return canonical(stored)
