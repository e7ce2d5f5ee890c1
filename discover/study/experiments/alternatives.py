"""The claims' measurements of other accounts of the states than role × filler."""

from dataclasses import dataclass

from discover.auditor.analyses.estimators import PairTable, ShuffledSymbols, WeightedBag
from discover.auditor.analyses.holdout import Score
from discover.auditor.analyses.scores import r2
from discover.study.analyses.baselines import Rivals, rivals
from discover.study.analyses.features import SumOfFeatures, ngrams
from discover.study.experiments.holdouts import holdout_of, usual_tpr
from discover.study.experiments.withholding import COUNTS, WithheldSplit
from discover.study.networks.network import Network


@dataclass(frozen=True)
class Organisations:
    rivals: Rivals
    shuffled_symbols: Score


def organisations(network: Network) -> Organisations:
    """On unseen sequences, whose pairs the fits have all seen."""
    holdout, plain = holdout_of(network), usual_tpr(network)
    found = rivals(holdout, plain.with_l21("auto"), network.spec.seed)
    return Organisations(found, r2(holdout, ShuffledSymbols(plain)))


@dataclass(frozen=True)
class WithoutThePairs:
    """R² on sequences with three pairs that no fit saw."""

    tpr: Score
    ngrams: Score
    weighted_bag: Score
    pair_table: Score  # It guesses a withheld pair from its role and its filler alone.
    full_rank: Score  # A pair table that makes no guess, which is best where the states are a table


@dataclass(frozen=True)
class WithheldFit:
    network: WithoutThePairs
    ideal: WithoutThePairs  # On an exact TPR


def withheld_fit(network: Network) -> WithheldFit:
    """There is no MLP: one that has never had a pair as its input is no fair baseline."""
    plain = usual_tpr(network)

    def scores(holdouts: WithheldSplit) -> WithoutThePairs:
        holdout = holdouts.unseen[max(COUNTS)]
        return WithoutThePairs(
            tpr=r2(holdout, plain.with_l21("auto")),
            ngrams=r2(holdout, SumOfFeatures(ngrams)),
            weighted_bag=r2(holdout, WeightedBag(plain.scheme)),
            pair_table=r2(holdout, PairTable(plain.scheme)),
            full_rank=r2(holdout, plain.at_full_rank()),
        )

    holdouts = WithheldSplit.of(network)
    return WithheldFit(scores(holdouts), scores(holdouts.if_it_were(holdouts.drawn(plain))))
