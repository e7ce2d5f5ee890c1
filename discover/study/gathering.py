"""Turn a record for each replicate into one record of arrays."""

from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

import numpy as np

T = TypeVar("T")
SEEDS_TO_A_FIT = 5  # Of a language model


def gathered(records: Sequence[T], join: Callable[[Sequence[Any]], object] = np.array) -> T:
    """The same dataclasses and dicts, where each value is an array with the replicates first."""
    first: Any = records[0]
    if all(record is None for record in records):
        return records[0]
    if is_dataclass(first) and not isinstance(first, type):
        names = [field.name for field in fields(first)]
        values = {
            name: gathered([getattr(record, name) for record in records], join) for name in names
        }
        return cast(T, replace(first, **values))
    if isinstance(first, dict):
        dicts = cast(Sequence[dict[object, object]], records)
        return cast(T, {key: gathered([record[key] for record in dicts], join) for key in first})
    return cast(T, join(records))


def by_seed(by_fit: Sequence[T], seeds: int) -> T:
    """Share each fit's blocks out among its seeds. A single value is the same for them all."""

    def join(values: Sequence[Any]) -> object:
        array = np.array(values)
        if array.ndim == 1:
            return np.repeat(array, SEEDS_TO_A_FIT)[:seeds]
        return array.reshape(len(array) * SEEDS_TO_A_FIT, -1).mean(1)[:seeds]

    return gathered(by_fit, join)
