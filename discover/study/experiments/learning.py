"""The claims' measurement of roles that are learnt from a network's states."""

from collections.abc import Sequence
from dataclasses import dataclass

from discover.auditor.analyses.estimators import PairTable
from discover.auditor.analyses.holdout import Score
from discover.auditor.analyses.learned import LearnedTable, information
from discover.auditor.analyses.order_blind import OrderBlind
from discover.auditor.analyses.scores import r2
from discover.auditor.subjects import Symbols
from discover.study.experiments.holdouts import holdout_of, usual_tpr
from discover.study.networks.network import Network
from discover.tpr.context.learned import LearnedRoles


@dataclass(frozen=True)
class RoleScores:
    """On the test rows."""

    place_told: Score  # The share of a symbol's place that its role gives away
    gain_from_order: Score  # R², less that of the same roles on reordered sequences
    r2: Score
    bidirectional: Score  # The R² of those roles
    bag_of_words: Score
    roles: Score
    rule: str


def roles_learnt(network: Network) -> RoleScores:
    holdout, positional = holdout_of(network), usual_tpr(network)
    roles = LearnedTable().roles(holdout.fit, holdout.rng("learning"))
    in_order = r2(holdout, PairTable(roles))
    return RoleScores(
        place_told=place_told(roles, network.splits.test),
        gain_from_order=in_order - r2(holdout, OrderBlind(PairTable(roles))),
        r2=in_order,
        bidirectional=r2(holdout, positional),
        bag_of_words=r2(holdout, positional.without_roles()),
        roles=roles.n_roles,
        rule=roles.rule,
    )


def place_told_by_chance(network: Network) -> float:
    """By roles that are learnt from shuffled states."""
    holdout = holdout_of(network)
    roles = LearnedTable(from_shuffled_states=True).roles(holdout.fit, holdout.rng("learning"))
    return place_told(roles, network.splits.test)


def place_told(roles: LearnedRoles, sequences: Sequence[Symbols]) -> float:
    """The share of a symbol's place, from the start or from the end, that its role gives away."""
    found = (information(roles, way, sequences) for way in ("left-to-right", "right-to-left"))
    return max(shared / theirs for _, theirs, shared in found)
