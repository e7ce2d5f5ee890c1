"""The claims' measurement of roles that are learnt from a network's states."""

from dataclasses import dataclass

from discover.networks.network import Network
from discover.notebook.studies import study_of, usual_tpr
from discover.probes.descriptions import ScrambledOrder
from discover.probes.fit import r2
from discover.probes.ideals import as_if_exact
from discover.probes.learned import Learnt, place_told
from discover.probes.regularised import Table
from discover.probes.study import Score, Study
from discover.subjects.subject import Subject


@dataclass(frozen=True)
class Learned:
    """On the test rows."""

    place_told: Score  # The share of a symbol's place that its role gives away
    gain_from_order: Score  # R², less that of the same roles on scrambled sequences
    r2: Score
    roles: Score
    rule: str


@dataclass(frozen=True)
class RolesLearnt:
    network: Learned
    from_shuffled_states: Learned
    ideal: Learned  # From states that are exactly a positional TPR or, on sort, a bag of words
    bidirectional: Score  # R²
    bag_of_words: Score


def _learned(study: Study[Subject], learner: Learnt) -> Learned:
    roles = learner.roles(study.fit, study.rng)
    in_order = r2(study, Table(roles))
    return Learned(
        place_told=place_told(roles, [row.symbols for row in study.test.rows]),
        gain_from_order=in_order - r2(study, ScrambledOrder(Table(roles))),
        r2=in_order,
        roles=roles.n_roles,
        rule=roles.rule,
    )


def roles_learnt(network: Network) -> RolesLearnt:
    study = study_of(network)
    positional = usual_tpr(network)
    bag = positional.without_roles()
    exact = as_if_exact(study, bag if network.spec.task == "sort" else positional)
    return RolesLearnt(
        network=_learned(study, Learnt()),
        from_shuffled_states=_learned(study, Learnt(from_shuffled_states=True)),
        ideal=_learned(exact, Learnt()),
        bidirectional=r2(study, positional),
        bag_of_words=r2(study, bag),
    )
