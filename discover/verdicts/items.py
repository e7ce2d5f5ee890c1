"""The arms of a comparison over test items: a row for each item, and a column for each seed.

Items that carry their keys are paired by them, and never by position. None is ever dropped.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from discover.verdicts.arms import EPSILONS, epsilon_of, read_arm, unboxed
from discover.verdicts.keys import (
    names_of,
    refuse_chart_bands,
    refuse_seeds_in_the_key,
    refuse_shared_parts,
    unit_named,
)
from discover.verdicts.measured import Items, Record

Array = NDArray[Any]


@dataclass(frozen=True)
class ItemScores:
    table: Array  # (items, seeds). One run of a model is one column.
    clusters: Array  # For each item, a number from 0 up
    seeds: tuple[Hashable, ...]  # The columns' names, if there are several
    epsilon: float  # The relative rounding of the scores' float type
    mean_of_rows: float  # Before the repeats of an item are averaged
    repeats: int = 1
    is_one_number: bool = False


@dataclass(frozen=True)
class ItemArms:
    a: ItemScores
    b: ItemScores
    ideal: ItemScores | None  # It stands in for a, and has a's items.
    paired: bool  # Also where b is one number
    bounds: tuple[float, float] | None
    unit: str
    cluster_unit: str  # Empty if no clusters were given

    def record(self) -> Record:
        def means(scores: ItemScores) -> tuple[float, ...]:
            table = scores.table[:1] if scores.is_one_number else scores.table
            return tuple(table.mean(0).tolist())

        items = Items(
            count=len(self.a.table),
            b_count=None if self.paired else len(self.b.table),
            repeats=max(self.a.repeats, self.b.repeats),
            clusters=int(self.a.clusters.max()) + 1 if self.cluster_unit else None,
            cluster_unit=self.cluster_unit,
            bounds=self.bounds,
        )
        return Record(
            a=means(self.a),
            b=means(self.b),
            bar=means(self.b)[0] if self.b.is_one_number else None,
            ideal=means(self.ideal) if self.ideal else (),
            seeds=names_of(self.a.seeds),
            b_seeds=names_of(self.b.seeds),
            unit=self.unit,
            items=items,
        )


@dataclass(frozen=True)
class _GivenArm:
    """One arm, with its rows as they came."""

    name: str
    rows: pd.DataFrame
    is_keyed: bool
    epsilon: float

    @property
    def has_row_numbers(self) -> bool:
        """Such rows can stand beside a plain list."""
        index = self.rows.index
        return index.name is None and index.equals(pd.RangeIndex(len(index)))


def read_items(
    a: Any, b: Any, ideal: Any, paired: bool, clusters: Any = None, bounds: Any = None
) -> ItemArms:
    if _is_one_number(a):
        raise ValueError(f"a must have a score for each item, not be {a!r:.60}")
    given = _read(a, "a")
    labels = _cluster_labels(clusters, given)
    keys, first = _by_item(given, labels)

    def beside_a(values: Any, name: str) -> ItemScores:
        if _is_one_number(values):
            number = read_arm(values, name)
            table = np.full((len(keys), 1), number.values[0])
            bar = float(table[0, 0])
            return ItemScores(table, first.clusters, (), number.epsilon, bar, is_one_number=True)
        return _paired_with(given, keys, first, _read(values, name))

    paired = paired or _is_one_number(b)
    if paired:
        second = beside_a(b, "b")
    elif clusters is None or isinstance(clusters, str | Mapping | pd.Series):
        other = _read(b, "b")
        second = _by_item(other, _cluster_labels(clusters, other))[1]
    else:
        raise ValueError("with paired=False, give clusters by key, in a Series or a mapping")
    named = clusters if isinstance(clusters, str) else getattr(clusters, "name", None)
    return ItemArms(
        a=first,
        b=second,
        ideal=None if ideal is None else beside_a(ideal, "ideal"),
        paired=paired,
        bounds=_bounds(bounds, {"a": first} if second.is_one_number else {"a": first, "b": second}),
        unit=unit_named(given.rows.index.name) or "item",
        cluster_unit="" if clusters is None else unit_named(named) or "cluster",
    )


def _is_one_number(values: Any) -> bool:
    return not getattr(values, "ndim", 0) and isinstance(unboxed(values), Real)


def _read(given: Any, name: str) -> _GivenArm:
    is_keyed = isinstance(given, pd.Series | pd.DataFrame | Mapping)
    if isinstance(given, Mapping):
        rows = pd.Series({unboxed(key): unboxed(score) for key, score in given.items()}).to_frame()
    elif isinstance(given, str | bytes | set | frozenset) or not hasattr(given, "__iter__"):
        raise ValueError(f"{name} must have a score for each item, not be {given!r:.60}")
    elif is_keyed or type(given) is np.ndarray:
        rows = pd.DataFrame(given)
    else:
        rows = pd.DataFrame([unboxed(row) for row in unboxed(given)])
    if rows.empty:
        raise ValueError(f"{name} has no items")
    refuse_chart_bands(name, rows.columns)
    if rows.index.inferred_type == "string":
        refuse_chart_bands(name, rows.index.tolist())
    refuse_seeds_in_the_key(name, rows.index)
    _refuse_seeds_as_rows(rows, name)
    epsilon = max(
        epsilon_of(given), *(EPSILONS.get(str(kind).lower(), 0.0) for kind in rows.dtypes)
    )
    return _GivenArm(name, _numbers(rows, name), is_keyed, epsilon)


def _refuse_seeds_as_rows(rows: pd.DataFrame, name: str) -> None:
    count, columns = rows.shape
    is_unnamed = rows.index.name is None and rows.columns.name is None
    if columns > 1 and ("seed" in unit_named(rows.index.name) or (columns > count and is_unnamed)):
        raise ValueError(
            f"{name} has {count:,} rows and {columns:,} columns, and a table needs a row for each "
            "item and a column for each seed. Transpose it or, if it is meant so, give a "
            "DataFrame whose index is named for its items"
        )
    if not rows.columns.is_unique:
        raise ValueError(f"{name} has a seed's column twice, which would count twice as evidence")


def _numbers(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    def place(row: int, column: int) -> str:
        key = rows.index[row : row + 1].tolist()[0]
        seed = f", {rows.columns.tolist()[column]!r}" if rows.shape[1] > 1 else ""
        return f"{name}[{key!r}{seed}]"

    if len(missing := np.argwhere(rows.isna().to_numpy())):
        raise ValueError(
            f"{place(*missing[0])} has no score ({len(missing):,} are missing in all). No item is "
            "dropped: give it the score that no answer deserves, as with fillna(0)"
        )
    for column, dtype in enumerate(rows.dtypes):
        for row, score in enumerate(() if dtype.kind in "biuf" else rows.iloc[:, column]):
            if not isinstance(unboxed(score), Real):
                raise ValueError(f"{place(row, column)} is {score!r:.60}, not a number")
    rows = rows.astype(float)
    if len(huge := np.argwhere(np.abs(rows.to_numpy()) > 1e150)):  # Its square would overflow.
        raise ValueError(f"{place(*huge[0])} is {rows.iat[tuple(huge[0])]}, too large to average")
    return rows


def _cluster_labels(clusters: Any, given: _GivenArm) -> Array | None:
    """For each row, its cluster's number."""
    index = given.rows.index
    if clusters is None:
        if index.nlevels > 1 or index.dtype == object:
            refuse_shared_parts(given.name, index.unique().tolist(), index.names)
        return None
    if isinstance(clusters, str):
        if clusters not in index.names:
            raise ValueError(f"clusters is {clusters!r}, but {given.name} has no such index level")
        labels = pd.Series(index.get_level_values(clusters))
    elif isinstance(clusters, Mapping | pd.Series):
        labels = pd.Series(clusters)
        if not labels.index.equals(index):
            labels = _by_key(labels, given)
    elif hasattr(clusters, "__len__") and len(clusters) == len(index):
        labels = pd.Series(list(unboxed(clusters)))
    else:
        raise ValueError(f"clusters must name one for each of a's {len(index):,} rows")
    numbers = np.asarray(pd.factorize(labels)[0])
    if (numbers < 0).any():
        key = index[numbers < 0].tolist()[0]
        raise ValueError(f"clusters has none for the item {key!r} of {given.name}")
    return numbers


def _by_key(labels: pd.Series, given: _GivenArm) -> pd.Series:
    if not given.is_keyed:
        raise ValueError(f"clusters has keys and {given.name} has none: give both by key, or lists")
    by_item = labels.groupby(level=list(range(labels.index.nlevels)), sort=False)
    if (by_item.nunique() > 1).any():
        raise ValueError(f"clusters puts the item {by_item.nunique().idxmax()!r} into several")
    return by_item.first().reindex(given.rows.index)


def _by_item(given: _GivenArm, labels: Array | None) -> tuple[pd.Index, ItemScores]:
    """The distinct keys, and their scores. Repeats of an item are one item, with their mean."""
    item_of_row, keys = given.rows.index.factorize()
    if (item_of_row < 0).any():
        raise ValueError(f"{given.name} has a row whose key is missing")
    repeats = np.bincount(item_of_row)
    columns = given.rows.to_numpy().T
    table = np.column_stack([np.bincount(item_of_row, column) / repeats for column in columns])
    clusters = np.arange(len(keys))
    if labels is not None:
        clusters[item_of_row] = labels
        if len(split := item_of_row[clusters[item_of_row] != labels]):
            raise ValueError(f"clusters puts the item {keys.tolist()[split[0]]!r} into several")
    seeds = tuple(given.rows.columns.tolist()) if len(columns) > 1 else ()
    mean = float(columns.mean())
    return keys, ItemScores(table, clusters, seeds, given.epsilon, mean, int(repeats.max()))


def _paired_with(a: _GivenArm, keys: pd.Index, first: ItemScores, other: _GivenArm) -> ItemScores:
    """In the order of a's items, and of its seeds where they have the same."""
    for keyed, listed in ((a, other), (other, a)):
        if not listed.is_keyed and not keyed.has_row_numbers:
            raise ValueError(
                f"{keyed.name} has keys, but nothing says that {listed.name} is in their order: "
                "give both by key, or both as lists"
            )
    other_keys, scores = _by_item(other, None)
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
    return replace(scores, table=table, clusters=first.clusters, seeds=seeds)


def _bounds(given: Any, arms: Mapping[str, ItemScores]) -> tuple[float, float] | None:
    ranges = {name: (arm.table.min(), arm.table.max()) for name, arm in arms.items()}
    if given is None:
        return (0.0, 1.0) if all(low >= 0 and high <= 1 for low, high in ranges.values()) else None
    ends = list(unboxed(given)) if hasattr(given, "__iter__") else []
    are_numbers = all(isinstance(end, Real) and abs(float(end)) < 1e150 for end in ends)
    if len(ends) != 2 or not are_numbers or ends[0] >= ends[1]:
        raise ValueError(
            f"bounds must be the lowest and the highest possible score, as (0, 100), "
            f"not {given!r:.60}"
        )
    lowest, highest = map(float, ends)
    for name, (low, high) in ranges.items():
        rounding = 4 * arms[name].epsilon * max(abs(lowest), abs(highest))
        if low < lowest - rounding or high > highest + rounding:
            raise ValueError(f"{name} runs from {low:g} to {high:g}, outside the bounds {given}")
    return lowest, highest
