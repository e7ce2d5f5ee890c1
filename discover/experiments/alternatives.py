"""The claims' measurements of other accounts of the states, and of other roles."""

from collections.abc import Hashable
from dataclasses import dataclass

from discover.experiments.studies import study_of, usual_tpr
from discover.experiments.withholding import COUNTS, Withholding
from discover.networks.network import Network
from discover.networks.tasks import Tokens
from discover.probes.descriptions import RoleFiller, ShuffledSymbols
from discover.probes.fit import r2
from discover.probes.planted import r2_if_exact
from discover.probes.rivals import Rivals, rivals
from discover.probes.study import Score


@dataclass(frozen=True)
class Organisations:
    seen: Rivals  # On unseen sequences
    withheld: Rivals  # On sequences with three pairs that a second fit never saw
    ideal: Rivals  # The same, on an exact TPR
    shuffled_symbols: Score  # With those pairs withheld


def organisations(network: Network) -> Organisations:
    studies = Withholding.of(network)
    plain = usual_tpr(network)
    ideal = studies.if_it_were(studies.drawn(plain))
    low_rank = plain.with_l21("auto")
    most = max(COUNTS)
    return Organisations(
        seen=rivals(studies.whole, low_rank, network.spec.seed),
        withheld=rivals(studies.unseen[most], low_rank, network.spec.seed),
        ideal=rivals(ideal.unseen[most], low_rank, network.spec.seed),
        shuffled_symbols=r2(studies.unseen[most], ShuffledSymbols(plain)),
    )


@dataclass(frozen=True)
class ArgumentRoles:
    """Held-out R² on a task of two arguments, by what the roles name."""

    neither: Score
    argument: Score
    position: Score  # Within the argument
    both: Score
    ideal: Score  # With both, on states that are exactly their TPR's
    arbitrary: Score  # As many roles as `argument` has, dealt at random


def argument_roles(network: Network) -> ArgumentRoles:
    study = study_of(network)
    rng = study.rng("arbitrary roles")

    def both(row: Tokens) -> list[tuple[int, int]]:
        return [divmod(i, len(row) // 2) for i in range(len(row))]

    def arbitrary(row: Tokens) -> list[Hashable]:
        return list(rng.integers(2, size=len(row)).tolist())

    return ArgumentRoles(
        neither=r2(study, RoleFiller("bag-of-words")),
        argument=r2(study, RoleFiller(lambda row: [argument for argument, _ in both(row)])),
        position=r2(study, RoleFiller(lambda row: [position for _, position in both(row)])),
        both=r2(study, RoleFiller(both)),
        ideal=r2_if_exact(study, RoleFiller(both)),
        arbitrary=r2(study, RoleFiller(arbitrary)),
    )
