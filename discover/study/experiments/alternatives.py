"""The claims' measurements of other accounts of the states than role × filler."""

from dataclasses import dataclass

from discover.auditor.analyses.estimators import ShuffledSymbols
from discover.auditor.analyses.holdout import Score
from discover.auditor.analyses.scores import r2
from discover.study.analyses.baselines import Rivals, rivals
from discover.study.experiments.holdouts import holdout_of, usual_tpr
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
