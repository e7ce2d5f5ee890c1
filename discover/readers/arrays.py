"""Binary files: .npy, .npz and safetensors. Nothing is unpickled."""

import math
import tokenize
import zipfile
import zlib
from pathlib import Path
from typing import IO

import numpy as np
import safetensors

from discover.readers.columns import NOT_A_STATE, STATE_NAME
from discover.readers.text import Reading
from discover.tpr.inputs import Array, batches

SUFFIXES = (".npy", ".npz", ".safetensors")
MAX_NUMBERS = 2**28
DAMAGED = (ValueError, SyntaxError, tokenize.TokenError, EOFError)


def _matrix_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """A GRU's last state is (1, rows, d)."""
    if len(shape) == 3 and 1 in shape[:2]:
        shape = (shape[0] * shape[1], shape[2])
    if len(shape) != 2 or 0 in shape:
        raise ValueError(f"the states must have the shape (rows, d), not {shape}")
    check_size(math.prod(shape))
    return shape


def check_size(numbers: int) -> None:
    if numbers > MAX_NUMBERS:
        raise ValueError(
            f"{numbers:,} numbers are over the limit of {MAX_NUMBERS:,}: "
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
    _matrix_shape(shape)


def _chosen(arrays: dict[str, tuple[tuple[int, ...], bool]], key: str | None) -> str:
    """`arrays` has the shape of each, and whether it holds floats, as token ids do not."""
    wide = [name for name, (shape, _) in arrays.items() if len(shape) > 1] or list(arrays)
    floats = [name for name in wide if arrays[name][1]]
    named = [name for name in wide if STATE_NAME.fullmatch(name.lower())]
    options = named or floats or [name for name in wide if not NOT_A_STATE.fullmatch(name.lower())]
    options = [name for name in options if len(arrays[name][0]) == 2] or options
    key = key or (options[0] if len(options) == 1 else "states")
    if key not in arrays:
        raise ValueError(
            f"it holds {list(arrays)[:10]}, but no {key!r}: name the states with --key"
        )
    return key


def _load(path: Path, key: str | None) -> tuple[Array, str | None]:
    if path.suffix.lower() == ".npy":
        with path.open("rb") as file:
            _check_npy(file)
        return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False)), None
    if path.suffix.lower() == ".npz":
        with zipfile.ZipFile(path) as archive:
            members = (name for name in archive.namelist() if name.endswith(".npy"))
            headers = {name.removesuffix(".npy"): _header(archive.open(name)) for name in members}
            key = _chosen(
                {name: (shape, t.kind == "f") for name, (shape, t) in headers.items()}, key
            )
            _check_npy(archive.open(f"{key}.npy"))
            return np.lib.format.read_array(archive.open(f"{key}.npy"), allow_pickle=False), key
    # Through torch, as numpy has no bfloat16.
    with safetensors.safe_open(str(path), framework="pt") as tensors:
        slices = {name: tensors.get_slice(name) for name in tensors.keys()}  # noqa: SIM118
        key = _chosen(
            {name: (tuple(s.get_shape()), "F" in s.get_dtype()) for name, s in slices.items()}, key
        )
        _matrix_shape(tuple(slices[key].get_shape()))
        tensor = tensors.get_tensor(key)
        return np.asarray((tensor if tensor.element_size() > 2 else tensor.float()).numpy()), key


def read_array(path: Path, reading: Reading) -> Array:
    try:
        states, key = _load(path, reading.key)
    except (*DAMAGED, zipfile.BadZipFile, zlib.error, safetensors.SafetensorError) as error:
        raise ValueError(f"cannot read {path}: {error}") from None
    reading.notes.append(
        f"{path}: states from {repr(key) if key else 'its array'}, of shape {states.shape}"
    )
    states = states.reshape(_matrix_shape(states.shape))
    for batch in batches(*states.shape):
        if not (finite := np.isfinite(states[batch]).all(1)).all():
            row = batch.start + int(finite.argmin())
            raise ValueError(f"{path}, row {row} (counting from 0): a value is NaN or infinite")
    return states
