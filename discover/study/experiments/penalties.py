"""What L2,1 does to a TPR's ranks and to withheld pairs, wherever it was applied."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from discover.auditor.analyses.estimators import FittedTPR
from discover.auditor.analyses.holdout import Score
from discover.auditor.analyses.scores import accuracy
from discover.runs.arrays import Array
from discover.study.experiments.holdouts import SHORTEST_THAT_IS_COMMON, holdout_of, usual_tpr
from discover.study.experiments.withholding import COUNTS, WithheldSplit, unpenalised_accuracy
from discover.study.networks.network import Network
from discover.tpr.roles import bidirectional

# An unpenalised fit keeps every dimension, so ranks are counted in one way for all fits:
# singular values of at least this share of the largest.
VISIBLE = 0.01
# On pilot seeds this coarser cut hid what either penalty does. It is shown, but not judged.
COARSE = 0.05


@dataclass(frozen=True)
class PenaltyEffects:
    role_rank: Score
    filler_rank: Score
    withheld_accuracy: Score
    coarse_role_rank: Score
    unpenalised_at_the_coarse_ranks: Score


def with_no_penalty_on_the_tables(network: Network) -> PenaltyEffects:
    return _effects(network, on_tables=False)


def with_a_penalty_on_the_tables(network: Network) -> PenaltyEffects:
    return _effects(network, on_tables=True)


def _effects(network: Network, on_tables: bool) -> PenaltyEffects:
    withheld = WithheldSplit.of(network).unseen[max(COUNTS)]
    plain = usual_tpr(network)
    l21 = withheld.fitted(plain.with_l21("auto")).tpr.l21 if on_tables else 0.0
    # Ranks come from all the fit rows: the holes that withheld pairs leave would inflate them.
    ranked = holdout_of(network).fitted(plain.with_l21(l21))
    role_sizes, filler_sizes = _singular_values(ranked, network)
    ranks = _rank(role_sizes, VISIBLE), _rank(filler_sizes, VISIBLE)
    coarse = _rank(role_sizes, COARSE), _rank(filler_sizes, COARSE)

    def at_ranks(role_rank: int, filler_rank: int) -> Score:
        # One more, for what a role adds whatever its filler: the ranks leave that out.
        return unpenalised_accuracy(withheld, plain.with_dims(role_rank, filler_rank + 1))

    if on_tables:
        withheld_accuracy = accuracy(withheld, plain.with_l21("auto"))
    else:  # At full rank nothing links a withheld pair to the others, so the fit gets its ranks.
        withheld_accuracy = at_ranks(*ranks)
    return PenaltyEffects(
        role_rank=ranks[0],
        filler_rank=ranks[1],
        withheld_accuracy=withheld_accuracy,
        coarse_role_rank=coarse[0],
        unpenalised_at_the_coarse_ranks=at_ranks(*coarse),
    )


def _singular_values(fitted: FittedTPR, network: Network) -> tuple[Array, Array]:
    """Of the role and the filler unfolding of the pairs' vectors, weighted by role frequency."""
    rows = (row for row in network.splits.fit if len(row) >= SHORTEST_THAT_IS_COMMON)
    frequency = Counter(role for row in rows for role in bidirectional(row))
    roles, fillers = list(frequency), fitted.tpr.fillers
    weights = np.sqrt([frequency[role] for role in roles])
    grid = fitted.grid(roles, fillers) * weights[:, None, None]
    by_role = grid.reshape(len(roles), -1)
    by_filler = grid.swapaxes(0, 1).reshape(len(fillers), -1)
    return np.linalg.svd(by_role, compute_uv=False), np.linalg.svd(by_filler, compute_uv=False)


def _rank(singular_values: Array, visible: float) -> int:
    return max(1, int((singular_values > visible * singular_values[0]).sum()))
