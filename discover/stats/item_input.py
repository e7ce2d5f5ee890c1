"""One arm's scores and clusters, from the lists, mappings and tables in which people hold them."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from discover.stats.arms import EPSILONS, epsilon_of, shown, unboxed
from discover.stats.keys import (
    refuse_chart_bands,
    refuse_columns_that_are_no_seeds,
    refuse_dependent_units,
    refuse_seeds_in_the_key,
    refuse_shared_parts,
    unit_named,
)


@dataclass(frozen=True)
class GivenArm:
    """One arm, with its rows as they came."""

    name: str
    rows: pd.DataFrame
    is_keyed: bool
    epsilon: float

    @property
    def has_row_numbers(self) -> bool:
        """Return whether the rows are merely numbered, and so can stand beside a plain list."""
        index = self.rows.index
        return index.name is None and index.equals(pd.RangeIndex(len(index)))


def has_keys(given: Any, name: str) -> bool:
    """Refuse what is no collection of items."""
    if isinstance(given, str | bytes | set | frozenset) or not hasattr(given, "__iter__"):
        raise ValueError(f"{name} must have a score for each item, and is {shown(given)}")
    return isinstance(given, pd.Series | pd.DataFrame | Mapping)


def is_one_number(values: Any) -> bool:
    return not getattr(values, "ndim", 0) and isinstance(unboxed(values), Real)


def for_a_missing_item(name: str) -> str:
    """Advise on a missing score, which must not be filled in the claim's favour."""
    if name == "b":
        return (
            "Score b on those items again, or leave them out of both arms. To fill in a bad score "
            "for b would flatter a"
        )
    return (
        "No item is dropped: fill in the worst result that it could have, such as 0 for an "
        "accuracy or the time limit for a latency"
    )


def read_scores(given: Any, name: str) -> GivenArm:
    is_keyed = has_keys(given, name)
    if isinstance(given, Mapping):
        rows = pd.Series({unboxed(key): unboxed(score) for key, score in given.items()}).to_frame()
    elif is_keyed or type(given) is np.ndarray:
        rows = pd.DataFrame(given)
    else:
        rows = pd.DataFrame([unboxed(row) for row in unboxed(given)])
    if rows.empty:
        raise ValueError(f"{name} has no items")
    refuse_chart_bands(name, rows.columns)
    if rows.shape[1] > 1:
        refuse_columns_that_are_no_seeds(name, rows.columns)
    if rows.index.inferred_type == "string":
        refuse_chart_bands(name, rows.index.tolist())
    refuse_seeds_in_the_key(name, rows.index)
    _refuse_seeds_as_rows(rows, name)
    epsilon = max(
        epsilon_of(given), *(EPSILONS.get(str(kind).lower(), 0.0) for kind in rows.dtypes)
    )
    return GivenArm(name, _numbers(rows, name), is_keyed, epsilon)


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
            f"{place(*missing[0])} has no score ({len(missing):,} are missing in all). "
            + for_a_missing_item(name)
        )
    for column, dtype in enumerate(rows.dtypes):
        for row, score in enumerate(() if dtype.kind in "biuf" else rows.iloc[:, column]):
            if not isinstance(unboxed(score), Real):
                raise ValueError(
                    f"{place(row, column)} is {shown(score)}, not a number. For a score that is "
                    "worked out from many rows, such as F1, give that function as metric="
                )
    rows = rows.astype(float)
    if len(huge := np.argwhere(np.abs(rows.to_numpy()) > 1e150)):  # Its square would overflow.
        raise ValueError(f"{place(*huge[0])} is {rows.iat[tuple(huge[0])]}, too large to average")
    return rows


def cluster_labels(clusters: Any, given: GivenArm) -> pd.Series | None:
    """Return each row's cluster."""
    index = given.rows.index
    if clusters is None:
        refuse_dependent_units(given.name, index.name, index)
        if index.nlevels > 1 or index.dtype == object:
            refuse_shared_parts(given.name, index.unique().tolist(), index.names)
        return None
    if isinstance(clusters, str):
        if clusters not in index.names:
            raise ValueError(
                f"clusters is {clusters!r}, but {given.name} has no such index level. For a "
                f"column, give the column itself: clusters=table[{clusters!r}]"
            )
        labels = pd.Series(index.get_level_values(clusters))
    elif isinstance(clusters, Mapping | pd.Series):
        labels = pd.Series(clusters)
        if not labels.index.equals(index):
            labels = _by_key(labels, given)
    elif hasattr(clusters, "__len__") and len(clusters) == len(index):
        labels = pd.Series(list(unboxed(clusters)))
    else:
        raise ValueError(f"clusters must name one for each of a's {len(index):,} rows")
    if (is_absent := labels.isna().to_numpy()).any():
        key = index[is_absent].tolist()[0]
        raise ValueError(f"clusters has none for the item {key!r} of {given.name}")
    return labels


def _by_key(labels: pd.Series, given: GivenArm) -> pd.Series:
    if not given.is_keyed:
        raise ValueError(f"clusters has keys and {given.name} has none: give both by key, or lists")
    by_item = labels.groupby(level=list(range(labels.index.nlevels)), sort=False)
    if (by_item.nunique() > 1).any():
        raise ValueError(f"clusters puts the item {by_item.nunique().idxmax()!r} into several")
    return by_item.first().reindex(given.rows.index)
