"""Saved TPRs: one safetensors file, with the names as JSON in its header. Nothing is pickled."""

import json
import os
import uuid
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from discover.tpr.bindings import Factors, FullRank
from discover.tpr.model import TPR
from discover.tpr.roles import Roles, canonical

FORMAT = 1
HEADER_KEY = "discover-tpr"
FUNCTION = "function"


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def save(tpr: TPR, path: str | os.PathLike[str]) -> None:
    header = {
        "format": FORMAT,
        "scheme": FUNCTION if callable(tpr.scheme) else tpr.scheme,
        "roles": tpr.roles,
        "fillers": tpr.fillers,
        "l21": tpr.l21,
        "converged": tpr.converged,
    }
    try:
        text = json.dumps(header)
    except TypeError as error:
        raise ValueError(
            f"only roles made of strings, numbers and tuples can be saved: {error}"
        ) from None
    arrays = {"bias": tpr.bias, **vars(tpr._bindings)}
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    path = Path(path)
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot save to {path}: there is no folder {path.parent}")
    # Written beside the target and then renamed, so that a failure leaves an older file whole.
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        draft.write_bytes(safetensors.numpy.save(contiguous, {HEADER_KEY: text}))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _assembled(header: dict[str, Any], arrays: dict[str, Any], scheme: Roles) -> TPR:
    roles, fillers, bias = _tuples(header["roles"]), _tuples(header["fillers"]), arrays.pop("bias")
    bindings = FullRank(**arrays) if "codes" in arrays else Factors(**arrays)
    if isinstance(bindings, FullRank):
        agree = bindings.table.shape == (len(bindings.codes), len(bias))
    else:
        role_dim, filler_dim, width = bindings.core.shape
        shapes = bindings.role_table.shape, bindings.filler_table.shape, width
        agree = shapes == ((len(roles), role_dim), (len(fillers), filler_dim), len(bias))
    if not agree or not all(np.isfinite(array).all() for array in (bias, *arrays.values())):
        raise TypeError("its arrays do not fit together")
    return TPR(scheme, roles, fillers, bias, header["l21"], header["converged"], bindings)


def load(path: str | os.PathLike[str], roles: Roles = None) -> TPR:
    """Read a saved TPR. One that was fitted with a role function needs that function as `roles`."""
    if not Path(path).is_file():
        raise FileNotFoundError(f"there is no file {path}")
    damaged = f"{path} is not a saved TPR, or is damaged"
    try:
        with safetensors.safe_open(os.fspath(path), framework="numpy") as file:
            header = json.loads((file.metadata() or {})[HEADER_KEY])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        version, scheme = header["format"], header.get("scheme")
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{damaged} ({error})") from None
    if version != FORMAT:
        raise ValueError(
            f"{path} has format {version}, and this release reads {FORMAT}: upgrade it"
        )
    if scheme == FUNCTION:
        if not callable(roles):
            raise ValueError(
                f"{path} was fitted with a role function: call load(path, roles=function)"
            )
        scheme = roles
    elif roles is not None and canonical(roles) != scheme:
        raise ValueError(f"{path} was fitted with roles={scheme!r}, so it cannot take others")
    try:
        return _assembled(header, arrays, canonical(scheme))
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{damaged} ({error})") from None
