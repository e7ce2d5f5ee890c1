"""The audit's TPR, as a file beside its report that `discover.load` opens."""

import json
from collections.abc import Sequence

import numpy as np

from discover.auditing.case import Case
from discover.probes.hypotheses import Hypothesis
from discover.report.folder import SAVED_TPRS
from discover.tpr import storage
from discover.tpr.bindings import FullRank, pair_codes
from discover.tpr.roles import Roles

MOST_NUMBERS = 2**26
MOST_NUMBERS_OF_A_GRID = 2**23


def files(cases: Sequence[Case]) -> dict[str, bytes]:
    """By name. A TPR of over 256 MiB is left out."""
    suffixes = [""] if len(cases) == 1 else [f"-{number + 1}" for number in range(len(cases))]
    return {
        SAVED_TPRS.replace("*", suffix): storage.as_bytes(_contents(case))
        for suffix, case in zip(suffixes, cases, strict=True)
        if can_be_saved(case)
    }


def can_be_saved(case: Case) -> bool:
    counts = case.study.fitted(case.table).counts
    try:
        json.dumps(counts.roles)
    except TypeError:  # A role function may give any hashable value.
        return False
    return bool(len(counts.pair_roles) * case.vectors.array.shape[1] <= MOST_NUMBERS)


def _contents(case: Case) -> storage.Contents:
    """At full rank, in the states' own units. It holds unseen pairs too, where there is room."""
    fitted = case.table.fit(case.in_units, case.study.rng)
    counts = fitted.counts
    ids = counts.pair_roles, counts.pair_fillers
    grid = len(counts.roles) * len(counts.fillers)
    if grid * len(fitted.bias) <= MOST_NUMBERS_OF_A_GRID:
        ids = np.divmod(np.arange(grid), len(counts.fillers))
    vectors = (fitted.vectors(*ids) * case.units).astype(np.float32)
    scheme: Roles = case.scheme.function if isinstance(case.scheme, Hypothesis) else case.scheme
    names = tuple(counts.roles), tuple(counts.fillers)
    bindings = FullRank(pair_codes(*ids), vectors)
    return storage.Contents(scheme, *names, fitted.bias * case.units, 0.0, True, bindings)
