"""The claims' measurement of roles that are learnt from a network's states."""

from dataclasses import dataclass

from discover.experiments.studies import study_of, usual_tpr
from discover.networks.network import Network
from discover.probes.descriptions import PairTable
from discover.probes.fit import r2
from discover.probes.learned import LearnedTable, place_told
from discover.probes.order_blind import OrderBlind
from discover.probes.planted import as_if_exact
from discover.probes.study import Score, Study
from discover.subjects.subject import Subject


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


def _learned(study: Study[Subject], learner: LearnedTable) -> RoleScores:
    roles = learner.roles(study.fit, study.rng("learning"))
    in_order = r2(study, PairTable(roles))
    return RoleScores(
        place_told=place_told(roles, [row.symbols for row in study.test.rows]),
        gain_from_order=in_order - r2(study, OrderBlind(PairTable(roles))),
        r2=in_order,
        roles=roles.n_roles,
        rule=roles.rule,
    )


def roles_learnt(network: Network) -> RoleLearning:
    study = study_of(network)
    positional = usual_tpr(network)
    bag = positional.without_roles()
    exact = as_if_exact(study, bag if network.spec.task == "sort" else positional)
    return RoleLearning(
        network=_learned(study, LearnedTable()),
        from_shuffled_states=_learned(study, LearnedTable(from_shuffled_states=True)),
        ideal=_learned(exact, LearnedTable()),
        bidirectional=r2(study, positional),
        bag_of_words=r2(study, bag),
    )
