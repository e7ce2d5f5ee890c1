"""The paper's measurements of one network. They are the probes that every other claim uses."""

import math
from dataclasses import dataclass

import numpy as np

from discover.experiments.studies import study_of
from discover.experiments.withholding import Withholding
from discover.networks.tasks import alphabet
from discover.probes.descriptions import PairTable, RoleFiller, ShuffledSymbols, WeightedBag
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


def of(study, description):
    """Where each token has a state, each is described by that token's own binding."""
    return OwnBinding(description) if study.fit.states.ndim > 2 else description


@dataclass(frozen=True)
class Substituted:
    tpr: float
    real_states: float
    shuffled_symbols: float
    r2: float


def substituted(network):
    study = study_of(network)
    return Substituted(
        tpr=accuracy(study, of(study, TPR)),
        real_states=real_accuracy(study),
        shuffled_symbols=accuracy(study, ShuffledSymbols(of(study, TPR))),
        r2=r2(study, of(study, TPR)),
    )


def by_scheme(network):
    study = study_of(network)
    descriptions = {scheme: RoleFiller(scheme) for scheme in SCHEMES} | WITH_RARE_PAIRS
    return {scheme: accuracy(study, of(study, tpr)) for scheme, tpr in descriptions.items()}


def edited(network):
    study = study_of(network)
    rows = study.test.rows[:ROWS_TO_EDIT]
    edits = {
        "swap": one_swap(rows, study.rng("swaps")),
        "replace": replacements(rows, alphabet(network.spec), 1, study.rng("replacements")),
    }
    return {kind: steering(study, of(study, TPR), made) for kind, made in edits.items()}


@dataclass(frozen=True)
class Withheld:
    penalised: float
    unpenalised: float
    pair_table: float
    weighted_bag: float  # It can be a letter's vector plus its place's, with nothing bound.

    @property
    def lead(self):
        """Over the best rival, or over guessing the order of the withheld letters."""
        rivals = self.unpenalised, self.pair_table, self.weighted_bag
        return self.penalised - np.maximum(np.max(rivals, axis=0), 1 / math.factorial(WITHHELD))


@dataclass(frozen=True)
class Generalised:
    network: Withheld
    ideal: Withheld
    real_states: float


def _withheld(studies):
    study = studies.unseen[WITHHELD]
    return Withheld(
        penalised=accuracy(study, of(study, TPR.with_l21("auto"))),
        unpenalised=accuracy(study, of(study, TPR)),
        pair_table=accuracy(study, of(study, PairTable(TPR.scheme))),
        weighted_bag=accuracy(study, of(study, WeightedBag(TPR.scheme))),
    )


def generalised(network):
    studies = Withholding.of(network)
    study = studies.unseen[WITHHELD]
    exact = studies.drawn(TPR)
    if study.fit.states.ndim > 2:
        exact = at_each_token(exact, places=study.fit.states.shape[1])
    ideal = studies.if_it_were(exact)
    return Generalised(_withheld(studies), _withheld(ideal), real_accuracy(study))
