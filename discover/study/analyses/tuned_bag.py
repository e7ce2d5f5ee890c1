"""The weighted bag that suits the decoder of one of our networks, on rows of one length."""

from dataclasses import dataclass

import numpy as np

from discover.auditor.analyses.estimators import FittedTPR
from discover.auditor.analyses.holdout import Sample
from discover.auditor.analyses.tuned_bag import ROWS, best_weights
from discover.auditor.analyses.word_vectors import WordMaps
from discover.runs.arrays import Array
from discover.study.networks.network import Network
from discover.study.networks.subject import as_tokens
from discover.tpr.bindings import Factors
from discover.tpr.model import TPR


@dataclass(frozen=True, eq=False)
class TunedBag:
    """It is made from the TPR of rows of one length, whose roles are their places."""

    tpr: WordMaps
    network: Network

    def fit(self, sample: Sample, rng: np.random.Generator) -> FittedTPR:
        whole = sample.once(self.tpr, lambda: self.tpr.fit(sample, rng))
        rows = as_tokens(sample.rows)
        places, symbols = tuple(range(len(rows[0]))), self.tpr.fillers.fillers
        grid = whole.grid(places, symbols)
        bias = sample.states.mean(0) - grid[places, rows].sum(1).mean(0)  # A symbol is its number.

        def letters_right(tried: Array) -> Array:
            some = [rows[number] for number in rng.choice(len(rows), ROWS)]
            states = np.einsum("tp,tq,qrpw->trw", tried, tried, grid[:, some], optimize=True) + bias
            right = self.network.letters_right(np.concatenate(states), some * len(tried))
            return np.asarray(right.reshape(len(tried), ROWS).mean(1))

        weights = best_weights(self.tpr.maps(sample).weights, letters_right, rng)[None]
        bag = Factors(weights.T, np.eye(len(symbols)), np.tensordot(weights, grid, 1))
        return FittedTPR(self.tpr.scheme, TPR(None, places, symbols, bias, 0.0, True, bag))
