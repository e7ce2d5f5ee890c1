"""Turn a record for each replicate into one record of arrays."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

import numpy as np

T = TypeVar("T")


def gathered(records: Sequence[T]) -> T:
    """The same dataclasses and dicts, where each value is an array with the replicates first."""
    first: Any = records[0]
    if all(record is None for record in records):
        return records[0]
    if is_dataclass(first) and not isinstance(first, type):
        names = [field.name for field in fields(first)]
        values = {name: gathered([getattr(record, name) for record in records]) for name in names}
        return cast(T, replace(first, **values))
    if isinstance(first, dict):
        dicts = cast(Sequence[dict[object, object]], records)
        return cast(T, {key: gathered([record[key] for record in dicts]) for key in first})
    return cast(T, np.array(records))
