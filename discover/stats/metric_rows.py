"""The rows that a metric is worked out from, held in a table, an array or a list."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from discover.runs.arrays import Array
from discover.stats.arms import unboxed
from discover.stats.item_input import has_keys

Metric = Callable[[Any], Any]


def as_rows(given: Any, name: str) -> Any:
    """Return a table, an array or a tensor as it is, a mapping as a Series, and else a list."""
    if has_keys(given, name):
        return pd.Series(dict(given)) if isinstance(given, Mapping) else given
    return given if hasattr(given, "shape") else list(given)


def take(rows: Any, places: Array) -> Any:
    if isinstance(rows, list):
        return [rows[place] for place in places.tolist()]
    return rows.iloc[places] if hasattr(rows, "iloc") else rows[places]


def _listed(rows: Any) -> Any:
    return rows.to_numpy() if isinstance(rows, pd.Series | pd.DataFrame) else rows


def fields(rows: Any) -> pd.DataFrame:
    """Return a table with a column for each field of a row, such as its label."""
    if isinstance(rows, pd.DataFrame):
        return rows
    listed = list(map(unboxed, unboxed(rows)))
    kinds = {type(row) for row in listed}
    have_fields = len(kinds) == 1 and issubclass(kinds.pop(), tuple | list | dict)
    return pd.DataFrame(listed) if have_fields else pd.Series(listed).to_frame()


def missing(rows: Any) -> Array:
    """Return the items whose rows lack a value. A shorter row lacks none."""

    def has_a_gap(row: Any) -> bool:
        parts = row.values() if isinstance(row, dict) else row
        parts = parts if isinstance(row, tuple | list | dict) else [row]
        return any(pd.api.types.is_scalar(part) and pd.isna(part) for part in parts)

    return np.flatnonzero([has_a_gap(unboxed(row)) for row in unboxed(_listed(rows))])


def changed(a: Any, b: Any) -> Array:
    """Return the items whose rows may differ."""

    def differ(x: Any, y: Any) -> bool:
        try:
            return bool(np.asarray(x != y).any())
        except (ValueError, TypeError, RuntimeError):  # As for rows that hold arrays
            return True

    return np.flatnonzero(list(map(differ, _listed(a), _listed(b))))


def with_a_field_of(rows: Any, item: int, field: int, other: int) -> Any:
    """Return a copy in which the item has another item's value in one field."""
    copy = take(rows, np.arange(len(rows)))
    if isinstance(rows, pd.DataFrame):
        copy = copy.copy()
        copy.iat[item, field] = rows.iat[other, field]
    elif getattr(rows, "ndim", 1) > 1:
        copy[item, field] = rows[other, field]
    else:
        row, donor = _listed(rows)[item], _listed(rows)[other]
        if isinstance(row, dict):
            row = row | dict([list(donor.items())[field]])
        else:
            parts = [*row[:field], donor[field], *row[field + 1 :]]
            row = getattr(row, "_make", list if isinstance(row, list) else tuple)(parts)
        (copy.iat if isinstance(copy, pd.Series) else copy)[item] = row
    return copy


def with_each_row_of(rows: Any, others: Any, items: Array) -> Iterator[Any]:
    """Yield the rows with one item's taken from the others. Where it does not fit, yield those."""
    fits = type(rows) is type(others) and getattr(rows, "shape", 0) == getattr(others, "shape", 0)
    every = np.arange(len(rows))
    both = _joined(rows, others) if fits else None
    for item in items:
        yield take(both, np.where(every == item, item + len(rows), every)) if fits else others


def _joined(first: Any, second: Any) -> Any:
    if isinstance(first, pd.Series | pd.DataFrame):
        return pd.concat([first, second])
    if isinstance(first, list):
        return first + second
    if isinstance(first, np.ndarray):
        return np.concatenate([first, second])
    both = take(first, np.tile(np.arange(len(first)), 2))  # A tensor
    both[len(first) :] = second
    return both


def metric_of_each(metric: Metric, samples: Iterable[Any]) -> Array:
    """A sample may lack what the metric needs, as AUC needs both classes. It then gets NaN."""

    def value(rows: Any) -> float:
        try:
            return float(metric(rows))
        except (ValueError, ArithmeticError, LookupError):
            return math.nan

    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return np.array(list(map(value, samples)))
