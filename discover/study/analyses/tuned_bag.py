"""A baseline: the weighted bag whose weights suit the decoder, and not the states' variance.

A decoder may read nothing but a weighted bag, in a state that holds more. The bag that fits such a
state best has other weights, and loses to the TPR. Least squares with the right weights gives the
decoder all that it reads, so those weights are searched for.
"""

from dataclasses import dataclass

import numpy as np

from discover.auditor.analyses.estimators import FittedTPR
from discover.auditor.analyses.holdout import Sample
from discover.auditor.analyses.word_vectors import WordMaps
from discover.runs.arrays import Array
from discover.study.networks.network import Network
from discover.study.networks.subject import as_tokens
from discover.tpr.bindings import Factors
from discover.tpr.model import TPR

# Of the cross-entropy method: each round tries some weights, and draws the next around the best.
ROUNDS, TRIED, KEPT, ROWS = 30, 40, 8, 12
FIRST_SPREAD = 0.2


def _unit(weights: Array) -> Array:
    return np.asarray(weights / np.linalg.norm(weights, axis=-1, keepdims=True))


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

        def search(start: Array) -> Array:
            middle, spread = start, np.full(len(start), FIRST_SPREAD)
            for _ in range(ROUNDS):
                tried = _unit(middle + spread * rng.normal(size=(TRIED, len(start))))
                best = tried[np.argsort(-letters_right(tried))[:KEPT]]
                middle, spread = _unit(best.mean(0)), (spread + best.std(0)) / 2
            return middle

        starts = _unit(np.vstack([np.eye(len(places)), self.tpr.maps(sample).weights]))
        weights = search(starts[letters_right(starts).argmax()])[None]
        bag = Factors(weights.T, np.eye(len(symbols)), np.tensordot(weights, grid, 1))
        return FittedTPR(self.tpr.scheme, TPR(None, places, symbols, bias, 0.0, True, bag))
