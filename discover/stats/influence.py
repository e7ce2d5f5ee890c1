"""How far one item moves a metric. In a rare class, that is far more than one over their number."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from discover.runs.arrays import Array
from discover.stats.metric_rows import Metric, fields, metric_of_each, take, with_a_field_of

TRIES = 200
MOST_CLASSES = 100  # A field with no more values than this may be a label or a prediction.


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
