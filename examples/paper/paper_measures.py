"""The paper's measurements of one network. They are the analyses that every other claim uses."""

import math
from dataclasses import dataclass

import numpy as np

from discover.auditor.analyses.estimators import PairTable, ShuffledSymbols, WeightedBag
from discover.auditor.analyses.scores import accuracy, r2, real_accuracy
from discover.auditor.analyses.surgery import one_swap
from discover.study.analyses.edits import replacements, steering
from discover.study.analyses.exact_tpr import RoleFiller
from discover.study.analyses.own_binding import OwnBinding, at_each_token
from discover.study.experiments.holdouts import holdout_of
from discover.study.experiments.withholding import WithheldSplit
from discover.study.networks.tasks import alphabet
from discover.tpr.roles import SCHEMES

TPR = RoleFiller("bidirectional")
# These have hundreds of rare pairs. At full rank, Wickel roles overfit to a held-out R² of −12.
WITH_RARE_PAIRS = {scheme: PairTable(scheme, complete=True) for scheme in ("wickel", "tree")}
ROWS_TO_EDIT = 3000
WITHHELD = 3  # Pairs in each test row


def of(holdout, estimator):
    """Where each token has a state, each is described by that token's own binding."""
    return OwnBinding(estimator) if holdout.fit.states.ndim > 2 else estimator


@dataclass(frozen=True)
class Substituted:
    tpr: float
    real_states: float
    shuffled_symbols: float
    r2: float


def substituted(network):
    holdout = holdout_of(network)
    return Substituted(
        tpr=accuracy(holdout, of(holdout, TPR)),
        real_states=real_accuracy(holdout),
        shuffled_symbols=accuracy(holdout, ShuffledSymbols(of(holdout, TPR))),
        r2=r2(holdout, of(holdout, TPR)),
    )


def by_scheme(network):
    holdout = holdout_of(network)
    estimators = {scheme: RoleFiller(scheme) for scheme in SCHEMES} | WITH_RARE_PAIRS
    return {scheme: accuracy(holdout, of(holdout, tpr)) for scheme, tpr in estimators.items()}


def edited(network):
    holdout = holdout_of(network)
    rows = holdout.test.rows[:ROWS_TO_EDIT]
    edits = {
        "swap": one_swap(rows, holdout.rng("swaps")),
        "replace": replacements(rows, alphabet(network.spec), 1, holdout.rng("replacements")),
    }
    return {kind: steering(holdout, of(holdout, TPR), made) for kind, made in edits.items()}


@dataclass(frozen=True)
class Withheld:
    penalised: float
    unpenalised: float
    pair_table: float
    weighted_bag: float  # It can be a letter's vector plus its place's, with nothing bound.

    @property
    def lead(self):
        """Over the best baseline, or over guessing the order of the withheld letters."""
        rivals = self.unpenalised, self.pair_table, self.weighted_bag
        return self.penalised - np.maximum(np.max(rivals, axis=0), 1 / math.factorial(WITHHELD))


@dataclass(frozen=True)
class Generalised:
    network: Withheld
    ideal: Withheld
    real_states: float


def _withheld(holdouts):
    holdout = holdouts.unseen[WITHHELD]
    return Withheld(
        penalised=accuracy(holdout, of(holdout, TPR.with_l21("auto"))),
        unpenalised=accuracy(holdout, of(holdout, TPR)),
        pair_table=accuracy(holdout, of(holdout, PairTable(TPR.scheme))),
        weighted_bag=accuracy(holdout, of(holdout, WeightedBag(TPR.scheme))),
    )


def generalised(network):
    holdouts = WithheldSplit.of(network)
    holdout = holdouts.unseen[WITHHELD]
    exact = holdouts.drawn(TPR)
    if holdout.fit.states.ndim > 2:
        exact = at_each_token(exact, places=holdout.fit.states.shape[1])
    ideal = holdouts.if_it_were(exact)
    return Generalised(_withheld(holdouts), _withheld(ideal), real_accuracy(holdout))
