"""The arms of a comparison by a metric that is no mean, such as F1, and their resamples."""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from discover.verdicts.arms import epsilon_of, unboxed
from discover.verdicts.item_input import has_keys, is_one_number
from discover.verdicts.items import Array, ItemArms, ItemScores, read_items
from discover.verdicts.measured import Record
from discover.verdicts.scales import Bounds, Span, check_scale

Metric = Callable[[Any], Any]
RESAMPLES = 1000
FEWEST_ROWS = 5
LEFT_OUT = 200  # Items that are each left out once, to see how far one item moves the metric
MOST_CHANGED = 2000  # Each item that differs between the arms costs a call of the metric.
REPEATED_KEYS = (
    "With metric, an item has one row. Put its tries into that row, as their number and the "
    "number right for pass@k, and give different items different keys"
)


def _rows(given: Any, name: str) -> Any:
    """Return a table, an array or a tensor as it is, a mapping as a Series, and else a list."""
    if has_keys(given, name):
        return pd.Series(dict(given)) if isinstance(given, Mapping) else given
    return given if hasattr(given, "shape") else list(given)


def _take(rows: Any, places: Array) -> Any:
    if isinstance(rows, list):
        return [rows[place] for place in places.tolist()]
    return rows.iloc[places] if hasattr(rows, "iloc") else rows[places]


def _number(metric: Metric, rows: Any, name: str) -> tuple[float, float]:
    """Return the metric of all rows, and the relative rounding of its float type."""
    given = metric(rows)
    value = unboxed(given)
    if not isinstance(value, Real) or not abs(float(value)) < 1e150:
        shown = value if isinstance(value, Real) else f"a {type(value).__name__}"
        raise ValueError(f"metric must return one finite number, and for {name} it gave {shown}")
    return float(value), epsilon_of(given)


def _or_nan(metric: Metric, samples: Iterator[Any]) -> Array:
    """A sample may lack what the metric needs, as AUC needs both classes."""

    def value(rows: Any) -> float:
        try:
            return float(metric(rows))
        except (ValueError, ArithmeticError):
            return math.nan

    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return np.array(list(map(value, samples)))


def _resamples(clusters: Array, seed: int) -> Iterator[Array]:
    """Yield the items of clusters that are drawn with replacement."""
    rng, items, count = np.random.default_rng(seed), np.arange(len(clusters)), clusters.max() + 1
    for _ in range(RESAMPLES):
        times = np.bincount(rng.integers(count, size=count), minlength=count)
        yield np.repeat(items, times[clusters])


@dataclass(frozen=True)
class MetricScores:
    rows: Any  # In the order of the items. None for a bar
    clusters: Array
    span: Span  # Both its ends are the metric of all rows.
    draws: Array  # The metric of each resample. Arms with the same items have the same resamples.
    step: float  # The most that one item's turning from good to bad was seen to move it

    @property
    def value(self) -> float:
        return self.span.low

    @property
    def epsilon(self) -> float:
        return self.span.epsilon

    @property
    def is_one_number(self) -> bool:
        return self.span.is_a_bar

    @classmethod
    def of(
        cls, name: str, rows: Any, places: ItemScores, metric: Metric, seed: int
    ) -> "MetricScores":
        if places.is_one_number:
            return cls(None, places.clusters, places.span, np.full(RESAMPLES, places.span.low), 0.0)
        rows, items = _take(rows, places.table[:, 0].astype(int)), np.arange(len(places.table))
        value, epsilon = _number(metric, _take(rows, items), name)  # On a copy, which it may change
        draws = _or_nan(metric, (_take(rows, one) for one in _resamples(places.clusters, seed)))
        shuffled = np.random.default_rng(seed).permutation(items)
        in_another_order, _ = _number(metric, _take(rows, shuffled), name)
        scatter = np.std([in_another_order, *draws[np.isfinite(draws)]])
        if abs(in_another_order - value) > scatter + math.sqrt(epsilon) * abs(value):
            raise ValueError(
                f"metric gives {value:.3g} for {name}, and {in_another_order:.3g} for the same "
                "rows in another order, so it cannot be resampled. Put all that it needs into the "
                "rows, the labels too, as list(zip(labels, predictions)) does"
            )
        left_out = (_take(rows, np.delete(items, item)) for item in shuffled[:LEFT_OUT])
        without = _or_nan(metric, left_out)
        step = float(np.ptp([value, *without[np.isfinite(without)]]))
        return cls(rows, places.clusters, Span(value, value, epsilon), draws, step)


@dataclass(frozen=True)
class MetricArms:
    a: MetricScores
    b: MetricScores
    ideal: MetricScores | None
    paired: bool
    bounds: Bounds | None  # Of the metric. They only say what its scale is.
    items: ItemArms  # Its scores are the rows' places.
    metric: Metric

    def record(self) -> Record:
        record = self.items.record()
        assert record.items
        name = getattr(getattr(self.metric, "func", self.metric), "__name__", "")
        return replace(
            record,
            a=(self.a.value,),
            b=(self.b.value,),
            ideal=(self.ideal.value,) if self.ideal else (),
            items=replace(record.items, metric=name if name.isidentifier() else "the metric"),
        )

    def differences(self) -> Array | None:
        """Return what each of a's rows does to b's metric, when it alone takes the place of b's."""
        return self._differences

    @cached_property
    def _differences(self) -> Array | None:
        if self.b.is_one_number or not self.paired:
            return None
        a, b, count = self.a.rows, self.b.rows, len(self.b.rows)
        changed = _changed(a, b)
        if len(changed) > MOST_CHANGED or type(a) is not type(b):
            return None
        both, items = _joined(b, a), np.arange(count)
        swapped = (_take(both, np.where(items == item, item + count, items)) for item in changed)
        differences = np.zeros(count)
        differences[changed] = np.nan_to_num(_or_nan(self.metric, swapped) - self.b.value)
        rounding = 4 * self.b.epsilon * abs(self.b.value)
        return np.where(np.abs(differences) > rounding, differences, 0.0)


def _changed(a: Any, b: Any) -> Array:
    """Return the items whose rows may differ."""

    def differ(x: Any, y: Any) -> bool:
        try:
            return bool(np.asarray(x != y).any())
        except (ValueError, TypeError, RuntimeError):  # As for rows that hold arrays
            return True

    a, b = (rows.to_numpy() if hasattr(rows, "iloc") else rows for rows in (a, b))
    return np.flatnonzero(list(map(differ, a, b)))


def _joined(first: Any, second: Any) -> Any:
    if isinstance(first, pd.Series | pd.DataFrame):
        return pd.concat([first, second])
    if isinstance(first, list):
        return first + second
    if isinstance(first, np.ndarray):
        return np.concatenate([first, second])
    both = _take(first, np.tile(np.arange(len(first)), 2))  # A tensor
    both[len(first) :] = second
    return both


def read_rows(
    a: Any,
    b: Any,
    ideal: Any,
    paired: bool,
    clusters: Any,
    metric: Metric,
    bounds: Bounds | None,
    unit: str,
) -> MetricArms:
    """The rows' places stand in for scores, so that rows are paired and clustered as scores are."""
    given = {"a": a, "b": b} | ({} if ideal is None else {"ideal": ideal})
    rows = {name: _rows(its, name) for name, its in given.items() if not is_one_number(its)}
    for name, its in rows.items():
        if len(its) < FEWEST_ROWS:
            raise ValueError(
                f"with metric, {name} needs a row for each item, as list(zip(labels, predictions)) "
                f"has, and at least {FEWEST_ROWS}. It has {len(its)}"
            )
        places = np.arange(len(its))
        given[name] = pd.Series(places, its.index) if has_keys(its, name) else places
    items = read_items(given["a"], given["b"], given.get("ideal"), paired, clusters, REPEATED_KEYS)
    seeds = {"b": int(not items.paired)}  # Other items get other resamples.
    arms = {
        name: MetricScores.of(
            name, rows.get(name), getattr(items, name), metric, seeds.get(name, 0)
        )
        for name in given
    }
    check_scale({name: arm.span for name, arm in arms.items()}, bounds)
    items = replace(items, unit=unit or items.unit)
    return MetricArms(arms["a"], arms["b"], arms.get("ideal"), items.paired, bounds, items, metric)
