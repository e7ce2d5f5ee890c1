"""What a penalty does to a TPR's ranks and to withheld pairs, wherever it was applied."""

from dataclasses import replace
from typing import Any

import numpy as np

from discover.experiments.sample import Sample
from discover.experiments.withheld import COUNTS, Withheld
from discover.networks.network import Network
from discover.tpr.counts import count_pairs
from discover.tpr.fitting import fit
from discover.tpr.model import TPR

# An unpenalised fit keeps every dimension, so ranks are counted in one way for all fits:
# singular values of at least this share of the largest.
VISIBLE = 0.01
# On pilot seeds this coarser cut hid what either penalty does. It is shown, but not judged.
COARSE = 0.05


def _ranks(tpr: TPR, rows: list[Any], visible: float) -> tuple[int, int]:
    """Of the role and the filler unfolding of the pairs' vectors, weighted by role frequency."""
    counts = count_pairs(rows, tpr.scheme)
    frequency = np.bincount(counts.pair_roles, np.asarray(counts.matrix.sum(0)).ravel())
    as_pairs = replace(tpr, scheme=None)
    singles = [[(role, filler)] for role in counts.roles for filler in counts.fillers]
    grid = as_pairs.encode(singles).reshape(len(counts.roles), len(counts.fillers), -1)
    grid = (grid - grid.mean(1, keepdims=True)) * np.sqrt(frequency)[:, None, None]
    sizes = (
        np.linalg.svd(g.reshape(len(g), -1), compute_uv=False) for g in (grid, grid.swapaxes(0, 1))
    )
    roles, fillers = (int((own > visible * own[0]).sum()) for own in sizes)
    return max(roles, 1), max(fillers, 1)


def penalty_effects(network: Network, on_tables: bool) -> dict[str, Any]:
    data = Withheld.of(network)
    seen = data.seen
    tpr = data.penalised() if on_tables else seen.tpr()
    # Ranks come from all the fit rows: the holes that withheld pairs leave would inflate them.
    whole = Sample.of(network)
    ranked = fit(whole.fit_rows, whole.fit_states, whole.roles, l21=tpr.l21)
    ranks, coarse = (_ranks(ranked, whole.fit_rows, cut) for cut in (VISIBLE, COARSE))
    # At full rank nothing links a withheld pair to the others, whatever the network is like.
    # So the unpenalised fit is made at the ranks that it shows.
    scored = tpr if on_tables else data.unpenalised(*ranks)
    return {
        "real states": seen.accuracy(seen.states),
        "role rank": ranks[0],
        "filler rank": ranks[1],
        "withheld accuracy": data.accuracy(scored, COUNTS[-1]),
        "coarse role rank": coarse[0],
        "unpenalised at the coarse ranks": data.accuracy(data.unpenalised(*coarse), COUNTS[-1]),
    }
