"""The claims' measurements of other accounts of the states than role × filler."""

from dataclasses import dataclass

from discover.experiments.studies import study_of, usual_tpr
from discover.experiments.withholding import COUNTS, Withholding
from discover.networks.network import Network
from discover.probes.descriptions import PairTable, ShuffledSymbols, WeightedBag
from discover.probes.features import SumOfFeatures, ngrams
from discover.probes.fit import r2
from discover.probes.rivals import Rivals, rivals
from discover.probes.study import Score


@dataclass(frozen=True)
class Organisations:
    rivals: Rivals
    shuffled_symbols: Score


def organisations(network: Network) -> Organisations:
    """On unseen sequences, whose pairs the fits have all seen."""
    study, plain = study_of(network), usual_tpr(network)
    found = rivals(study, plain.with_l21("auto"), network.spec.seed)
    return Organisations(found, r2(study, ShuffledSymbols(plain)))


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
    """There is no MLP: one that has never had a pair as its input is no fair rival."""
    plain = usual_tpr(network)

    def scores(studies: Withholding) -> WithoutThePairs:
        study = studies.unseen[max(COUNTS)]
        return WithoutThePairs(
            tpr=r2(study, plain.with_l21("auto")),
            ngrams=r2(study, SumOfFeatures(ngrams)),
            weighted_bag=r2(study, WeightedBag(plain.scheme)),
            pair_table=r2(study, PairTable(plain.scheme)),
            full_rank=r2(study, plain.at_full_rank()),
        )

    studies = Withholding.of(network)
    return WithheldFit(scores(studies), scores(studies.if_it_were(studies.drawn(plain))))
