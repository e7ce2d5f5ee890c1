"""The arms of a comparison over test items: a row for each item, and a column for each seed.

Items that carry their keys are paired by them, and never by position. None is ever dropped.
"""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from discover.runs.arrays import Array
from discover.stats.arms import read_arm
from discover.stats.item_input import GivenArm, cluster_labels, is_one_number, read_scores
from discover.stats.keys import names_of, unit_named
from discover.stats.outcome import Items, Outcome
from discover.stats.scales import Bounds, Extent, check_scale

REPEATED_KEYS = (
    "If those rows are tries at one item by one model, say repeats=True. If they come from "
    "different training seeds, give a table with a row for each item and a column for each seed. "
    "If they are different items, as when each task numbers its own, index them by task and "
    "number, and say clusters=a.index"
)


class Scores:
    """One arm over items, be it scored item by item or by a metric."""

    span: Extent

    @property
    def epsilon(self) -> float:
        return self.span.epsilon

    @property
    def is_one_number(self) -> bool:
        return self.span.is_a_bar


@dataclass(frozen=True)
class ItemScores(Scores):
    table: Array  # (items, seeds). One run of a model is one column.
    keys: pd.Index
    clusters: Array  # For each item, a number from 0 up
    cluster_names: pd.Index | None  # By that number, if clusters were given
    seeds: tuple[Hashable, ...]  # The columns' names, if there are several
    span: Extent  # Of the rows as they came
    is_right_or_wrong: bool = True
    repeats: int = 1


@dataclass(frozen=True)
class ItemArms:
    a: ItemScores
    b: ItemScores
    ideal: ItemScores | None  # It stands in for a, and has a's items.
    paired: bool  # Also where b is one number
    unit: str
    cluster_unit: str  # Empty if no clusters were given
    bounds: Bounds = (-math.inf, math.inf)

    def recorded_in(self, found: Outcome) -> Outcome:
        def means(scores: ItemScores) -> tuple[float, ...]:
            table = scores.table[:1] if scores.is_one_number else scores.table
            return tuple(table.mean(0).tolist())

        low, high = (end if math.isfinite(end) else None for end in self.bounds)
        items = Items(
            count=len(self.a.table),
            b_count=None if self.paired else len(self.b.table),
            repeats=max(self.a.repeats, self.b.repeats),
            clusters=int(self.a.clusters.max()) + 1 if self.cluster_unit else None,
            cluster_unit=self.cluster_unit,
            bounds=None if low is None and high is None else (low, high),
        )
        return replace(
            found,
            a=means(self.a),
            b=means(self.b),
            bar=means(self.b)[0] if self.b.is_one_number else None,
            ideal=means(self.ideal) if self.ideal else (),
            seeds=names_of(self.a.seeds),
            b_seeds=names_of(self.b.seeds),
            unit=self.unit,
            items=items,
        )

    def differences(self) -> Array | None:
        """Return a − b for each item, with 0 for rounding. None unless both scored the items."""
        if self.b.is_one_number or not self.paired:
            return None
        a, b = self.a.table.mean(1), self.b.table.mean(1)
        rounding = 4 * (self.a.epsilon * np.abs(a) + self.b.epsilon * np.abs(b))
        return np.where(np.abs(a - b) > rounding, a - b, 0.0)


def with_bounds(arms: ItemArms, bounds: Bounds | None) -> ItemArms:
    """Check the scores against their bounds. Only right-or-wrong scores may go without."""
    named = {"a": arms.a, "b": arms.b} | ({"ideal": arms.ideal} if arms.ideal else {})
    spans = {name: arm.span for name, arm in named.items()}
    check_scale(spans, bounds)
    if bounds is None:
        scored = {name: arm for name, arm in named.items() if not arm.is_one_number}
        for name, arm in scored.items():
            if not arm.is_right_or_wrong:
                raise ValueError(
                    f"{name} has scores other than right or wrong, from {arm.span.low:.3g} to "
                    f"{arm.span.high:.3g}, and they cannot show how bad a rare item might be. Give "
                    "the lowest and the highest score that an item could have: bounds=(0, 1) for "
                    "a share, or bounds=(0, math.inf) for a cost, a loss or a time with no limit"
                )
        bounds = 0.0, max(1.0, *(arm.span.high for arm in scored.values()))
        check_scale(spans, bounds)
    return replace(arms, bounds=bounds)


def read_items(
    a: Any, b: Any, ideal: Any, paired: bool, clusters: Any, if_repeated: str
) -> ItemArms:
    """Read and pair the items. A repeated key is refused with the advice `if_repeated`, if any."""

    def read(values: Any, name: str) -> GivenArm:
        arm = read_scores(values, name)
        if if_repeated and not arm.rows.index.is_unique:
            counts = arm.rows.index.value_counts(dropna=False)
            key = counts.index[:1].tolist()[0]
            raise ValueError(
                f"{name} has the key {key!r:.60} {counts.iloc[0]:,} times. {if_repeated}"
            )
        return arm

    if is_one_number(a):
        raise ValueError("a must have a score for each item, not be one number")
    given = read(a, "a")
    first = _by_item(given, cluster_labels(clusters, given))

    def beside_a(values: Any, name: str) -> ItemScores:
        if not is_one_number(values):
            return _paired_with(given, first, read(values, name))
        number = read_arm(values, name)
        table = np.full((len(first.keys), 1), number.values[0])
        return replace(first, table=table, seeds=(), span=number.span, repeats=1)

    paired = paired or is_one_number(b)
    if paired:
        second = beside_a(b, "b")
    elif clusters is None or isinstance(clusters, str | Mapping | pd.Series):
        other = read(b, "b")
        second = _by_item(other, cluster_labels(clusters, other))
    else:
        raise ValueError("with paired=False, give clusters by key, in a Series or a mapping")
    named = clusters if isinstance(clusters, str) else getattr(clusters, "name", None)
    return ItemArms(
        a=first,
        b=second,
        ideal=None if ideal is None else beside_a(ideal, "ideal"),
        paired=paired,
        unit=unit_named(given.rows.index.name) or "item",
        cluster_unit="" if clusters is None else unit_named(named) or "cluster",
    )


def _by_item(given: GivenArm, labels: pd.Series | None) -> ItemScores:
    """Repeats of an item are one item, with their mean."""
    item_of_row, keys = given.rows.index.factorize()
    if (item_of_row < 0).any():
        raise ValueError(f"{given.name} has a row whose key is missing")
    repeats = np.bincount(item_of_row)
    columns = given.rows.to_numpy().T
    clusters, names = np.arange(len(keys)), None
    if labels is not None:
        numbers, names = pd.factorize(labels)
        clusters[item_of_row] = numbers
        if len(split := item_of_row[clusters[item_of_row] != numbers]):
            raise ValueError(f"clusters puts the item {keys.tolist()[split[0]]!r} into several")
    span = Extent(float(columns.min()), float(columns.max()), given.epsilon)
    return ItemScores(
        table=np.column_stack([np.bincount(item_of_row, column) / repeats for column in columns]),
        keys=keys,
        clusters=clusters,
        cluster_names=names,
        seeds=tuple(given.rows.columns.tolist()) if len(columns) > 1 else (),
        span=span,
        is_right_or_wrong=bool(np.isin(columns, (0, 100 if span.high > 1 else 1)).all()),
        repeats=int(repeats.max()),
    )


def _paired_with(a: GivenArm, first: ItemScores, other: GivenArm) -> ItemScores:
    """Put another arm in the order of a's items, and of its seeds where they have the same."""
    for keyed, listed in ((a, other), (other, a)):
        if not listed.is_keyed and not keyed.has_row_numbers:
            raise ValueError(
                f"{keyed.name} has keys, but nothing says that {listed.name} is in their order: "
                "give both by key, or both as lists"
            )
    scores = _by_item(other, None)
    keys, other_keys = first.keys, scores.keys
    if not (a.is_keyed and other.is_keyed) and len(keys) != len(other_keys):
        raise ValueError(f"a has {len(keys):,} items and {other.name} has {len(other_keys):,}")
    order = other_keys.get_indexer(keys)
    if (order < 0).any() or len(other_keys) > len(keys):
        has, lacks = ("a", other.name) if (order < 0).any() else (other.name, "a")
        extra = keys[order < 0] if has == "a" else other_keys[~other_keys.isin(keys)]
        raise ValueError(
            f"{has} has {len(extra):,} items that {lacks} lacks, such as {extra[:3].tolist()}. "
            "Index both by item, and score both on the same items"
        )
    table, seeds = scores.table[order], scores.seeds
    if seeds and set(seeds) == set(first.seeds):
        table, seeds = table[:, [seeds.index(seed) for seed in first.seeds]], first.seeds
    return replace(scores, table=table, keys=keys, clusters=first.clusters, seeds=seeds)
