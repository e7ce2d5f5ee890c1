"""States from .npy, .npz and safetensors files. Nothing is unpickled."""

import math
import tokenize
import zipfile
import zlib
from pathlib import Path
from typing import IO

import numpy as np
import safetensors

from discover.tpr.inputs import Array, batches

SUFFIXES = (".npy", ".npz", ".safetensors")
MAX_NUMBERS = 2**28


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or 0 in shape:
        raise ValueError(f"the states must have the shape (rows, d), not {shape}")
    if math.prod(shape) > MAX_NUMBERS:
        raise ValueError(
            f"{shape[0]:,} × {shape[1]:,} is over the limit of {MAX_NUMBERS:,} numbers: "
            "take a sample, or stream the file through discover.Fitter"
        )


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[np.generic]]:
    """Read first, since a small compressed file can claim any size."""
    formats = np.lib.format
    old = formats.read_magic(file) == (1, 0)
    shape, _, dtype = (formats.read_array_header_1_0 if old else formats.read_array_header_2_0)(
        file
    )
    return shape, dtype


def _check_npy(file: IO[bytes]) -> None:
    shape, dtype = _header(file)
    if dtype.kind not in "fiu":
        pickled = ", and pickled objects are never loaded" if dtype.hasobject else ""
        raise ValueError(f"the states must be real numbers, not {dtype}{pickled}")
    _check_shape(shape)


def _chosen(shapes: dict[str, tuple[int, ...]], key: str | None) -> str:
    matrices = [name for name, shape in shapes.items() if len(shape) == 2] or list(shapes)
    key = key or (matrices[0] if len(matrices) == 1 else "states")
    if key not in shapes:
        raise ValueError(
            f"it holds {list(shapes)[:10]}, but no {key!r}: name the states with --key"
        )
    return key


def _load(path: Path, key: str | None) -> Array:
    suffix = path.suffix.lower()
    if suffix == ".npy":
        with path.open("rb") as file:
            _check_npy(file)
        return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    if suffix == ".npz":
        with zipfile.ZipFile(path) as archive:
            shapes = {}
            for name in (name for name in archive.namelist() if name.endswith(".npy")):
                with archive.open(name) as member:
                    shapes[name.removesuffix(".npy")] = _header(member)[0]
            with archive.open(f"{_chosen(shapes, key)}.npy") as member:
                _check_npy(member)
                member.seek(0)
                return np.lib.format.read_array(member, allow_pickle=False)
    # Through torch, as numpy has no bfloat16.
    with safetensors.safe_open(str(path), framework="pt") as tensors:
        shapes = {name: tuple(tensors.get_slice(name).get_shape()) for name in tensors.keys()}  # noqa: SIM118
        key = _chosen(shapes, key)
        _check_shape(shapes[key])
        tensor = tensors.get_tensor(key)
        return np.asarray((tensor if tensor.element_size() > 2 else tensor.float()).numpy())


def read_array(path: Path, key: str | None = None) -> Array:
    try:
        states = _load(path, key)
    except (
        ValueError,
        SyntaxError,
        tokenize.TokenError,
        EOFError,
        zipfile.BadZipFile,
        zlib.error,
        safetensors.SafetensorError,
    ) as error:
        raise ValueError(f"cannot read {path}: {error}") from None
    for batch in batches(*states.shape):
        if not (finite := np.isfinite(states[batch]).all(1)).all():
            row = batch.start + int(finite.argmin())
            raise ValueError(f"{path}, row {row} (counting from 0): a value is NaN or infinite")
    return states
