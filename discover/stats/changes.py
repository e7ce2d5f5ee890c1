"""Which items of a case got worse, and which better."""

from dataclasses import replace
from os.path import commonpath, dirname, isabs
from typing import Any

import numpy as np
import pandas as pd

from discover.stats.cases import ItemRows
from discover.stats.items import ItemArms, ItemScores
from discover.stats.metrics import MetricArms
from discover.stats.outcome import Criterion, Items

MOST_NAMED = 10
LONGEST_ID = 100  # In letters. `items.csv` has the whole.


def _ids(keys: pd.Index) -> list[int | str]:
    """Files go by their paths from the folder that they share."""

    def text(key: Any) -> int | str:
        if isinstance(key, tuple):
            return ", ".join(map(str, key))
        return key if type(key) is int else str(key)

    ids = list(map(text, keys.tolist()))
    if all(isinstance(one, str) and isabs(one) for one in ids):  # noqa: PTH117
        shared = commonpath([dirname(str(one)) for one in ids])  # noqa: PTH120
        return [str(one).removeprefix(shared).lstrip("/\\") for one in ids]
    return ids


def _scores(arms: ItemArms | MetricArms) -> ItemArms:
    return arms.items if isinstance(arms, MetricArms) else arms


def with_changes(items: Items, arms: ItemArms | MetricArms, criterion: Criterion) -> Items:
    if (differences := arms.differences()) is None:
        return items
    gains = criterion.direction * differences
    worse = np.flatnonzero(gains < 0)
    ids = _ids(_scores(arms).a.keys) if len(worse) else []
    most = (ids[place] for place in worse[np.argsort(gains[worse], kind="stable")][:MOST_NAMED])
    named = tuple(one[:LONGEST_ID] if isinstance(one, str) else one for one in most)
    return replace(items, worse=len(worse), better=int((gains > 0).sum()), fell_most=named)


def item_rows(arms: ItemArms | MetricArms, criterion: Criterion) -> ItemRows:
    """Two sets of items follow each other. By a metric, an item has no score of its own."""
    scores = _scores(arms)
    sets = [scores.a] if scores.paired else [scores.a, scores.b]

    def column(arm: ItemScores) -> list[float | None]:
        if isinstance(arms, MetricArms):
            return []
        parts = [
            arm.table.mean(1).tolist() if scores.paired or its is arm else [None] * len(its.keys)
            for its in sets
        ]
        return [score for part in parts for score in part]

    clusters = [its.cluster_names[its.clusters] for its in sets if its.cluster_names is not None]
    differences = arms.differences()
    # Only a gate says which way is worse.
    is_a_gate = criterion.comparison == "no-worse"
    words = ["worse", "same", "better"][:: criterion.direction]
    changes = np.array(words if is_a_gate else ["lower", "same", "higher"], dtype=object)
    return ItemRows(
        item=[one for its in sets for one in _ids(its.keys)],
        cluster=[one for names in clusters for one in _ids(names)],
        a=column(scores.a),
        b=column(scores.b),
        difference=[] if differences is None else differences.tolist(),
        change=[]
        if differences is None
        else changes[np.sign(differences).astype(int) + 1].tolist(),
    )
