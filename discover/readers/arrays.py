"""Binary files: .npy, .npz and safetensors. Nothing is unpickled."""

import math
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import ml_dtypes  # noqa: F401  # It gives numpy the type bfloat16.
import numpy as np
import safetensors

from discover.readers.columns import NO_STATE
from discover.readers.text import Reading
from discover.runs.arrays import Array
from discover.tpr.inputs import batches

SUFFIXES = (".npy", ".npz", ".safetensors")
MAX_NUMBERS = 2**28
Header = tuple[tuple[int, ...], str]  # An array's shape, and numpy's letter for its kind


def check_size(numbers: int) -> None:
    if numbers > MAX_NUMBERS:
        raise ValueError(
            f"{numbers:,} numbers are over the limit of {MAX_NUMBERS:,}: "
            "take a sample, or stream the file through discover.Fitter"
        )


def _header(file: IO[bytes]) -> Header:
    """Read first, since a small compressed file can claim any size."""
    npy = np.lib.format
    read = npy.read_array_header_1_0 if npy.read_magic(file) < (2,) else npy.read_array_header_2_0
    shape, _, dtype = read(file)
    return shape, dtype.kind


def _chosen(arrays: Mapping[str, Header], key: str | None) -> str:
    candidates = [
        name
        for name, (shape, kind) in arrays.items()
        if len(shape) > 1 and (kind == "f" or (kind in "iu" and not NO_STATE.fullmatch(name)))
    ] or list(arrays)
    if key not in arrays and (key or len(candidates) != 1):
        raise ValueError(f"cannot tell which of {candidates[:50]} holds the states: give --key")
    shape, kind = arrays[key := key or candidates[0]]
    if kind not in "fiu":
        raise ValueError("the states must be real numbers, and pickled objects are never loaded")
    if 0 in shape or not (len(shape) == 2 or (len(shape) == 3 and 1 in shape[:2])):
        raise ValueError(f"the states must have the shape (rows, d) or (1, rows, d), not {shape}")
    check_size(math.prod(shape))
    return key


def _load(path: Path, key: str | None) -> tuple[Array, str]:
    if path.suffix.lower() == ".npy":
        with path.open("rb") as file:
            key = _chosen({"its array": _header(file)}, None)
        return np.asarray(np.load(path, mmap_mode="r")), key
    if path.suffix.lower() == ".npz":
        with zipfile.ZipFile(path) as zipped:
            names = (name for name in zipped.namelist() if name.endswith(".npy"))
            key = _chosen({name[:-4]: _header(zipped.open(name)) for name in names}, key)
            return np.lib.format.read_array(zipped.open(f"{key}.npy")), key
    with safetensors.safe_open(str(path), framework="numpy") as tensors:
        slices = {name: tensors.get_slice(name) for name in tensors.keys()}  # noqa: SIM118
        kinds = {name: "f" if "F" in one.get_dtype() else "i" for name, one in slices.items()}
        key = _chosen({n: (tuple(slices[n].get_shape()), kinds[n]) for n in slices}, key)
        tensor = tensors.get_tensor(key)
        return np.asarray(tensor, np.float32 if tensor.itemsize <= 2 else None), key


def read_array(path: Path, reading: Reading) -> Array:
    try:
        states, key = _load(path, reading.key)
    except MemoryError:
        raise
    except Exception as error:  # A damaged header or archive raises many kinds.
        raise ValueError(f"cannot read {path}: {error}") from None
    reading.notes.append(f"{path}: states from {key}, of shape {states.shape}")
    states = states.reshape(-1, states.shape[-1])
    for batch in batches(*states.shape):
        for row in np.flatnonzero(~np.isfinite(states[batch]).all(1))[:1] + batch.start:
            raise ValueError(f"{path}, row {row} (counting from 0): a value is NaN or infinite")
    return states
