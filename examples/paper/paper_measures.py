"""The paper's measurements of one network. They are the probes that every other claim uses."""

import math
from dataclasses import dataclass

from discover.experiments.studies import study_of
from discover.experiments.withholding import Withholding
from discover.networks.tasks import alphabet
from discover.probes.descriptions import PairTable, RoleFiller, ShuffledSymbols
from discover.probes.edits import one_swap, replacements
from discover.probes.fit import r2
from discover.probes.own_binding import OwnBinding, at_each_token
from discover.probes.substitution import accuracy, real_accuracy
from discover.probes.surgery import steering
from discover.tpr.roles import SCHEMES

TPR = RoleFiller("bidirectional")
# These have hundreds of rare pairs. At full rank, Wickel roles overfit to a held-out R² of −12.
WITH_RARE_PAIRS = {scheme: PairTable(scheme, complete=True) for scheme in ("wickel", "tree")}
ROWS_TO_EDIT = 3000
WITHHELD = 3  # Pairs in each test row


def of(network, description):
    """Where each token has a state, each is described by that token's own binding."""
    has_token_states = network.spec.architecture == "token-transformer"
    return OwnBinding(description) if has_token_states else description


@dataclass(frozen=True)
class Substituted:
    tpr: float
    real_states: float
    shuffled_symbols: float
    r2: float


def substituted(network):
    study = study_of(network)
    return Substituted(
        tpr=accuracy(study, of(network, TPR)),
        real_states=real_accuracy(study),
        shuffled_symbols=accuracy(study, ShuffledSymbols(of(network, TPR))),
        r2=r2(study, of(network, TPR)),
    )


def by_scheme(network):
    study = study_of(network)
    descriptions = {scheme: RoleFiller(scheme) for scheme in SCHEMES} | WITH_RARE_PAIRS
    return {scheme: accuracy(study, of(network, tpr)) for scheme, tpr in descriptions.items()}


def edited(network):
    study = study_of(network)
    rows = study.test.rows[:ROWS_TO_EDIT]
    edits = {
        "swap": one_swap(rows, study.rng("swaps")),
        "replace": replacements(rows, alphabet(network.spec), 1, study.rng("replacements")),
    }
    return {kind: steering(study, of(network, TPR), made) for kind, made in edits.items()}


@dataclass(frozen=True)
class Withheld:
    penalised: float
    unpenalised: float
    baseline: float  # The better of guessing the order of the withheld letters, and a pair table
    real_states: float
    ideal: float


def withheld(network):
    studies = Withholding.of(network)
    study = studies.unseen[WITHHELD]
    exact = studies.drawn(TPR)
    if study.fit.states.ndim > 2:
        exact = at_each_token(exact, places=study.fit.states.shape[1])
    ideal = studies.if_it_were(exact).unseen[WITHHELD]
    penalised = of(network, TPR.with_l21("auto"))
    from_a_table = accuracy(study, of(network, PairTable(TPR.scheme)))
    return Withheld(
        penalised=accuracy(study, penalised),
        unpenalised=accuracy(study, of(network, TPR)),
        baseline=max(1 / math.factorial(WITHHELD), from_a_table),
        real_states=real_accuracy(study),
        ideal=accuracy(ideal, penalised),
    )
