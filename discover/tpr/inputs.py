"""Check a caller's sequences and states, and read them a batch at a time."""

from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any, cast

import numpy as np

from discover.runs.arrays import Array


def as_rows(sequences: Any, name: str = "sequences") -> Sequence[Any]:
    """A list, or an (n, length) array of ints."""
    if isinstance(sequences, list | tuple):
        return sequences
    if np.ma.is_masked(sequences):
        raise ValueError(f"{name} has masked values: give each row as a list without them")
    if hasattr(sequences, "detach") and not sequences.is_floating_point():
        sequences = sequences.cpu().numpy()
    if isinstance(sequences, np.ndarray) and sequences.ndim == 2 and sequences.dtype.kind in "iu":
        return cast(Sequence[Any], np.asarray(sequences))
    if hasattr(sequences, "columns"):  # Iterating over a table gives its columns' names.
        raise ValueError(f"{name} is a table: give one of its columns, or its to_numpy()")
    if isinstance(sequences, str | bytes | Mapping | Set) or not hasattr(sequences, "__iter__"):
        raise ValueError(f"{name} must be a list of sequences, not {type(sequences).__name__}")
    return list(sequences.tolist() if hasattr(sequences, "tolist") else sequences)


def as_states(states: Any, rows: int, name: str = "sequences") -> Any:
    """An (n, d) array or tensor, not copied: it may be a memory-mapped file."""
    if rows == 0:
        raise ValueError(f"{name} has no rows")
    _refuse_masks(states if isinstance(states, list | tuple) else [states])
    if not hasattr(states, "detach") and not isinstance(states, np.ndarray):
        states = _stacked(states)
    if len(states.shape) != 2 or states.shape[1] == 0:
        raise ValueError(f"states must have the shape (n, d), not {tuple(states.shape)}")
    if len(states) != rows:
        raise ValueError(
            f"{name} has {rows} rows but states has {len(states)}: "
            f"row {min(rows, len(states))} has no partner"
        )
    if states.is_complex() if hasattr(states, "detach") else states.dtype.kind not in "fiub":
        raise ValueError(f"states must hold real numbers, not {states.dtype}")
    return states


def _refuse_masks(arrays: Sequence[Any]) -> None:
    if any(map(np.ma.is_masked, arrays)):
        raise ValueError("states has masked values: leave those rows out, or fill them")


def _stacked(states: Any) -> Array:
    if isinstance(states, list | tuple) and states:
        if hasattr(states[0], "detach"):
            states = [to_numpy(row) for row in states]
        widths = [len(row) if hasattr(row, "__len__") else 1 for row in states]
        for row, width in enumerate(widths):
            if width != widths[0]:
                raise ValueError(f"states row {row} has {width} numbers, but row 0 has {widths[0]}")
    return np.asarray(states)


def to_numpy(values: Any) -> Array:
    """A float64 copy of an array or a tensor, bfloat16 included."""
    if hasattr(values, "detach"):
        values = values.detach().cpu().double().numpy()
    return np.array(values, dtype=np.float64)


def finite(states: Any, first_row: int = 0) -> Array:
    values = to_numpy(states)
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        kind = "NaN" if np.isnan(values[row, column]) else "an infinite value"
        raise ValueError(f"states row {first_row + row} has {kind} in column {column}")
    return values


def batches(rows: int, width: int) -> Iterator[slice]:
    """Slices small enough that memory does not grow with the number of rows."""
    size = min(8192, max(256, 2**22 // width))
    return (slice(start, min(start + size, rows)) for start in range(0, rows, size))
