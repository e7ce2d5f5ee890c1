"""The arms of a comparison by a metric that is no mean, such as F1, and their resamples."""

import inspect
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from discover.runs.arrays import Array
from discover.stats import metric_rows
from discover.stats.arms import epsilon_of, unboxed
from discover.stats.item_input import for_a_missing_item, has_keys, is_one_number
from discover.stats.items import ItemArms, ItemScores, Scores, read_items
from discover.stats.metric_rows import (
    Metric,
    as_rows,
    changed,
    metric_of_each,
    missing,
    take,
    with_each_row_of,
)
from discover.stats.outcome import Outcome
from discover.stats.scales import Bounds, Extent, check_scale

RESAMPLES = 1000
FEWEST_ROWS = 5
MOST_CHANGED = 2000  # Each item that differs costs up to three calls of the metric.
REPEATED_KEYS = (
    "With metric, an item has one row. Put its tries into that row, as their number and the "
    "number right for pass@k, and give different items different keys"
)


def _number(metric: Metric, rows: Any, name: str) -> tuple[float, float]:
    """Return the metric of all rows, and the relative rounding of its float type."""
    given = metric(rows)
    value = unboxed(given)
    if not isinstance(value, Real) or not abs(float(value)) < 1e150:
        shown = value if isinstance(value, Real) else f"a {type(value).__name__}"
        raise ValueError(f"metric must return one finite number, and for {name} it gave {shown}")
    return float(value), epsilon_of(given)


def _check_signature(metric: Metric) -> None:
    try:
        inspect.signature(metric).bind(None)
    except TypeError:
        raise ValueError(
            "metric must take one argument, the rows. Wrap a function of labels and predictions, "
            "as in metric=lambda rows: f1_score(rows.label, rows.predicted)"
        ) from None
    except ValueError:  # A built-in function may have no signature.
        pass


def _resamples(clusters: Array, seed: int) -> Iterator[Array]:
    """Yield the items of clusters that are drawn with replacement."""
    rng, items, count = np.random.default_rng(seed), np.arange(len(clusters)), clusters.max() + 1
    for _ in range(RESAMPLES):
        times = np.bincount(rng.integers(count, size=count), minlength=count)
        yield np.repeat(items, times[clusters])


@dataclass(frozen=True)
class MetricScores(Scores):
    rows: Any  # In the order of the items. None for a bar
    clusters: Array
    span: Extent  # Both its ends are the metric of all rows.
    draws: Array  # The metric of each resample. Arms with the same items have the same resamples.
    step: float  # The most that one item's turning from good to bad was seen to move it

    @property
    def value(self) -> float:
        return self.span.low

    @classmethod
    def of(
        cls, name: str, rows: Any, places: ItemScores, metric: Metric, seed: int
    ) -> "MetricScores":
        if places.is_one_number:
            return cls(None, places.clusters, places.span, np.full(RESAMPLES, places.span.low), 0.0)
        rows, items = take(rows, places.table[:, 0].astype(int)), np.arange(len(places.table))
        value, epsilon = _number(metric, take(rows, items), name)  # On a copy, which it may change
        draws = metric_of_each(
            metric, (take(rows, one) for one in _resamples(places.clusters, seed))
        )
        shuffled = np.random.default_rng(seed).permutation(items)
        in_another_order, _ = _number(metric, take(rows, shuffled), name)
        scatter = np.std([in_another_order, *draws[np.isfinite(draws)]])
        if abs(in_another_order - value) > scatter + math.sqrt(epsilon) * abs(value):
            raise ValueError(
                f"metric gives {value:.3g} for {name}, and {in_another_order:.3g} for the same "
                "rows in another order, so it cannot be resampled. Put all that it needs into the "
                "rows, the labels too, as list(zip(labels, predictions)) does"
            )
        suspects = metric_rows.suspects(_resamples(places.clusters, seed), draws, len(items))
        step = metric_rows.largest_step(metric, rows, value, suspects)
        return cls(rows, places.clusters, Extent(value, value, epsilon), draws, step)


@dataclass(frozen=True)
class MetricArms:
    a: MetricScores
    b: MetricScores
    ideal: MetricScores | None
    paired: bool
    bounds: Bounds | None  # Of the metric
    items: ItemArms  # Its scores are the rows' places.
    metric: Metric

    def recorded_in(self, found: Outcome) -> Outcome:
        record = self.items.recorded_in(found)
        assert record.items
        name = getattr(getattr(self.metric, "func", self.metric), "__name__", "")
        return replace(
            record,
            a=(self.a.value,),
            b=(self.b.value,),
            ideal=(self.ideal.value,) if self.ideal else (),
            items=replace(record.items, metric=name if name.isidentifier() else "the metric"),
        )

    @property
    def step(self) -> float:
        """Return how far one bad item could move the metric, though all that were seen are good."""
        values = [abs(arm.value) for arm in (self.a, self.b) if not arm.is_one_number]
        low, high = self.bounds or (0, max(1, *values))
        width = high - low if math.isfinite(high - low) else max(values)
        return max(
            self.a.step, self.b.step, width / min(len(self.a.clusters), len(self.b.clusters))
        )

    def differences(self) -> Array | None:
        """Return how far each of a's rows would move b's metric, in place of b's own.

        Under a metric that only compares rows, such as AUC, the arms may be on different scales.
        It is then what the row adds to a's metric, less what b's row adds to b's.
        """
        return self._differences

    @cached_property
    def _differences(self) -> Array | None:
        if self.b.is_one_number or not self.paired:
            return None
        items = changed(self.a.rows, self.b.rows)
        if len(items) > MOST_CHANGED:
            return None
        # A row may differ in what the metric does not read, such as a latency.
        swapped = metric_of_each(self.metric, with_each_row_of(self.b.rows, self.a.rows, items))
        rounding = 4 * self.b.epsilon * abs(self.b.value)
        matters = ~(np.abs(swapped - self.b.value) <= rounding)
        items, moves = items[matters], swapped[matters] - self.b.value
        if not metric_rows.have_scores_of_their_own(self.metric, self.a.rows, self.b.rows, items):
            to_a, to_b = (
                arm.value - metric_rows.without_each(self.metric, arm.rows, items)
                for arm in (self.a, self.b)
            )
            moves = to_a - to_b
        elif not metric_rows.are_alike(self.a.rows, self.b.rows):
            return None
        differences = np.zeros(len(self.a.rows))
        differences[items] = np.nan_to_num(moves)
        return np.where(np.abs(differences) > rounding, differences, 0.0)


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
    _check_signature(metric)
    given = {"a": a, "b": b} | ({} if ideal is None else {"ideal": ideal})
    rows = {name: as_rows(its, name) for name, its in given.items() if not is_one_number(its)}
    for name, its in rows.items():
        if len(its) < FEWEST_ROWS:
            raise ValueError(
                f"with metric, {name} needs a row for each item, as list(zip(labels, predictions)) "
                f"has, and at least {FEWEST_ROWS}. It has {len(its)}"
            )
        if len(gaps := missing(its)):
            raise ValueError(
                f"{len(gaps):,} rows of {name} have a missing value, such as row {gaps[0]} (from "
                f"0), and a metric may pass over those. {for_a_missing_item(name)}. Leave out "
                "any column that the metric does not need"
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
