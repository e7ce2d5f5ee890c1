"""The type of an array, and arrays that go to a temporary file when they are too large."""

import math
import tempfile
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
MAX_BYTES_IN_MEMORY = 2**29
BYTES_PER_COPY = 2**24


def zeros(shape: tuple[int, ...], dtype: DTypeLike, in_memory: int | None = None) -> Array:
    """Make an array, on disk if it is large. `in_memory` lowers the limit, in bytes."""
    limit = min(MAX_BYTES_IN_MEMORY, in_memory or MAX_BYTES_IN_MEMORY)
    if math.prod(shape) * np.dtype(dtype).itemsize <= limit:
        return np.zeros(shape, dtype)
    with tempfile.TemporaryFile() as file:  # The map outlives it, and frees the disk when it goes.
        return np.memmap(file, dtype, "w+", shape=shape)


def taken(array: Array, numbers: Array) -> Array:
    """Return `array[numbers]`, without holding more than a few of its rows at a time."""
    copy = zeros((len(numbers), *array.shape[1:]), array.dtype)
    step = max(1, BYTES_PER_COPY // max(1, array[:1].nbytes))
    for start in range(0, len(numbers), step):
        copy[start : start + step] = array[numbers[start : start + step]]
    return copy


class Deferred:
    """An array that is made when it is first indexed."""

    def __init__(self, make: Callable[[], Array], shape: tuple[int, ...]) -> None:
        self._made, self.shape = cache(make), shape

    def __getitem__(self, index: Any) -> Any:
        return self._made()[index]


class Chosen:
    """Some rows of an array, which are not copied until they are indexed."""

    def __init__(self, array: Array, numbers: Array) -> None:
        self._array, self._numbers = array, numbers
        self.shape = (len(numbers), *array.shape[1:])

    def __getitem__(self, index: Any) -> Any:
        rows, *rest = index if isinstance(index, tuple) else (index,)
        return self._array[(self._numbers[rows], *rest)]
