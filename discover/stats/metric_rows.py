"""The rows that a metric is worked out from, and how far one of them can move it.

They may be held in a table, an array or a list. In a rare class, one item moves a metric by far
more than one over their number.
"""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from discover.runs.arrays import Array
from discover.stats.arms import unboxed
from discover.stats.item_input import has_keys

Metric = Callable[[Any], Any]
TRIES = 200
MOST_CLASSES = 100  # A field with no more values than this may be a label or a prediction.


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


def are_alike(rows: Any, others: Any) -> bool:
    return type(rows) is type(others) and getattr(rows, "shape", 0) == getattr(others, "shape", 0)


def have_scores_of_their_own(metric: Metric, a: Any, b: Any, items: Array) -> bool:
    """Return whether the metric tells an item's two rows apart alone, as RMSE does and AUC not."""
    with suppress(Exception):  # A metric may refuse a single row in any way.
        for item in items[:TRIES, None]:
            if abs(np.subtract(*metric_of_each(metric, (take(a, item), take(b, item))))) > 0:
                return True
    return False


def with_each_row_of(rows: Any, others: Any, items: Array) -> Iterator[Any]:
    """Yield the rows with one item's taken from the others. Where it does not fit, yield those."""
    fits = are_alike(rows, others)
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


def without_each(metric: Metric, rows: Any, items: Iterable[int]) -> Array:
    every = np.arange(len(rows))
    return metric_of_each(metric, (take(rows, np.delete(every, item)) for item in items))


def suspects(resamples: Iterable[Array], draws: Array, count: int) -> Array:
    """Return the items on which the metric of the resamples depended most, either way."""
    is_known = np.isfinite(draws)
    offsets = np.where(is_known, draws - (draws[is_known].mean() if is_known.any() else 0), 0)
    pull = np.zeros(count)
    for items, offset in zip(resamples, offsets, strict=True):
        pull += offset * np.bincount(items, minlength=count)
    order = np.argsort(pull, kind="stable")
    return order if count <= TRIES else np.r_[order[: TRIES // 2], order[-TRIES // 2 :]]


def _relabelled(rows: Any, items: Array) -> Iterator[Any]:
    """Yield the rows with one item put into another class, as an error that was not seen."""
    table, rng = fields(rows), np.random.default_rng(0)
    classes = []
    for field in range(table.shape[1] if table.shape[1] > 1 else 0):
        column = table.iloc[:, field]
        if not column.isna().any() and np.ndim(column.iloc[0]) == 0:
            firsts = np.flatnonzero(~column.astype(str).duplicated())
            if len(firsts) <= min(MOST_CLASSES, len(table) // 2):
                classes += [(field, int(first)) for first in firsts]
    for item in rng.choice(items, TRIES if classes else 0):
        yield with_a_field_of(rows, int(item), *classes[rng.integers(len(classes))])


def largest_step(metric: Metric, rows: Any, value: float, items: Array) -> float:
    """Return the most that one of these items' turning from good to bad was seen to move it."""
    without = without_each(metric, rows, items)
    relabelled = metric_of_each(metric, _relabelled(rows, items))
    moves = np.abs(relabelled[np.isfinite(relabelled)] - value)
    return float(max(np.ptp([value, *without[np.isfinite(without)]]), moves.max(initial=0)))
