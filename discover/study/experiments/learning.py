"""The claims' measurement of roles that are learnt from a network's states."""

from collections.abc import Sequence
from dataclasses import dataclass

from discover.auditor.analyses.estimators import PairTable
from discover.auditor.analyses.holdout import Holdout, Score
from discover.auditor.analyses.learned import LearnedTable, information
from discover.auditor.analyses.order_blind import OrderBlind
from discover.auditor.analyses.scores import r2
from discover.auditor.subjects import Subject, Symbols
from discover.study.analyses.ideals import as_if_exact
from discover.study.experiments.holdouts import holdout_of, usual_tpr
from discover.study.networks.network import Network
from discover.tpr.context.learned import LearnedRoles


@dataclass(frozen=True)
class RoleScores:
    """On the test rows."""

    place_told: Score  # The share of a symbol's place that its role gives away
    gain_from_order: Score  # R², less that of the same roles on reordered sequences
    r2: Score
    roles: Score
    rule: str


@dataclass(frozen=True)
class RoleLearning:
    network: RoleScores
    from_shuffled_states: RoleScores
    ideal: RoleScores  # From states that are exactly a positional TPR or, on sort, a bag of words
    bidirectional: Score  # R²
    bag_of_words: Score


def _learned(holdout: Holdout[Subject], learner: LearnedTable) -> RoleScores:
    roles = learner.roles(holdout.fit, holdout.rng("learning"))
    in_order = r2(holdout, PairTable(roles))
    return RoleScores(
        place_told=place_told(roles, [row.symbols for row in holdout.test.rows]),
        gain_from_order=in_order - r2(holdout, OrderBlind(PairTable(roles))),
        r2=in_order,
        roles=roles.n_roles,
        rule=roles.rule,
    )


def roles_learnt(network: Network) -> RoleLearning:
    holdout = holdout_of(network)
    positional = usual_tpr(network)
    bag = positional.without_roles()
    exact = as_if_exact(holdout, bag if network.spec.task == "sort" else positional)
    return RoleLearning(
        network=_learned(holdout, LearnedTable()),
        from_shuffled_states=_learned(holdout, LearnedTable(from_shuffled_states=True)),
        ideal=_learned(exact, LearnedTable()),
        bidirectional=r2(holdout, positional),
        bag_of_words=r2(holdout, bag),
    )


def place_told(roles: LearnedRoles, sequences: Sequence[Symbols]) -> float:
    """The share of a symbol's place, from the start or from the end, that its role gives away."""
    found = (information(roles, way, sequences) for way in ("left-to-right", "right-to-left"))
    return max(shared / theirs for _, theirs, shared in found)
