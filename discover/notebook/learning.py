"""The claims' measurement of roles that are learnt from a network's states."""

from dataclasses import dataclass

from discover.networks.network import Network
from discover.notebook.studies import study_of, usual_tpr
from discover.probes.fit import r2
from discover.probes.ideals import as_if_exact
from discover.probes.learned import Learnt, place_told
from discover.probes.regularised import Table
from discover.probes.study import Score


@dataclass(frozen=True)
class RolesLearnt:
    # The share of a symbol's place that its learned role gives away, on the test rows
    place_told: Score
    from_shuffled_states: Score
    ideal: Score  # From states that are exactly a positional TPR or, on sort, a bag of words
    roles: Score
    rule: str
    r2: dict[str, Score]


def roles_learnt(network: Network) -> RolesLearnt:
    study = study_of(network)
    positional = usual_tpr(network)
    bag = positional.without_roles()
    exact = as_if_exact(study, bag if network.spec.task == "sort" else positional)
    roles = Learnt().roles(study.fit, study.rng)
    from_shuffled_states = Learnt(from_shuffled_states=True).roles(study.fit, study.rng)
    rows = network.splits.test
    return RolesLearnt(
        place_told=place_told(roles, rows),
        from_shuffled_states=place_told(from_shuffled_states, rows),
        ideal=place_told(Learnt().roles(exact.fit, study.rng), rows),
        roles=roles.n_roles,
        rule=roles.rule,
        r2={
            "learned roles": r2(study, Table(roles)),
            "bidirectional": r2(study, positional),
            "bag of words": r2(study, bag),
        },
    )
