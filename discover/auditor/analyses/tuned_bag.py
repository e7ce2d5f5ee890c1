"""A baseline: the weighted bag whose weights suit the decoder, and not the states' variance.

A decoder may read nothing but a weighted bag, in a state that holds more. The bag that fits such a
state best has other weights, and loses to the TPR. The TPR's part along the right weights gives
the decoder all that it reads, so those weights are searched for.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from discover.runs.arrays import Array
from discover.tpr.bindings import Factors
from discover.tpr.word_maps import Design, Maps

# Of the cross-entropy method: each round tries some weights, and draws the next around the best.
ROUNDS, TRIED, KEPT = 30, 40, 8
# Rows for each try, and searches in a row. One search on 12 rows stopped short on pilot seeds.
ROWS, SEARCHES = 24, 3
FIRST_SPREAD = 0.2
MOST_WEIGHTS = 64  # Rarer roles get none.


def _unit(weights: Array) -> Array:
    return np.asarray(weights / np.linalg.norm(weights, axis=-1, keepdims=True))


def best_weights(fitted: Array, score: Callable[[Array], Array], rng: np.random.Generator) -> Array:
    """Search from the fitted weights, or from one role alone. `score` takes many tries at once."""
    middle = fitted
    for _ in range(SEARCHES):
        starts = _unit(np.vstack([middle, np.eye(len(fitted))]))
        middle, spread = starts[score(starts).argmax()], np.full(len(fitted), FIRST_SPREAD)
        for _ in range(ROUNDS):
            tried = _unit(middle + spread * rng.normal(size=(TRIED, len(fitted))))
            best = tried[np.argsort(-score(tried), kind="stable")[:KEPT]]
            middle, spread = _unit(best.mean(0)), (spread + best.std(0)) / 2
    return middle


@dataclass(frozen=True)
class BagsWithin:
    """The weighted bags that a fitted TPR holds: one for each choice of the roles' weights."""

    design: Design
    fitted: Array  # The weights that fit the states best
    factors: Factors
    words: Array  # Each pair's coordinates, less the mean of its role's
    wordless: Array  # Each row's state, if every word were its role's mean

    @classmethod
    def of(cls, design: Design, maps: Maps, tpr: Array) -> "BagsWithin":
        """`design` has all the rows, and `tpr` has each pair's term."""
        words = design.by_pair - maps.design.role_means(design.by_pair)
        wordless = maps.predicted(design, maps.design.role_means(tpr))
        fitted = maps.weights[design.common_roles[:MOST_WEIGHTS]]
        return cls(design, fitted, maps.factors(), words, wordless)

    def states(self, tried: Array, rows: Array) -> Array:
        """Return (tries, rows, width)."""
        weights = np.zeros((len(tried), len(self.factors.role_table)), "f")
        weights[:, self.design.common_roles[:MOST_WEIGHTS]] = tried
        pairs, roles = self.design.matrix[rows], self.design.counts.pair_roles
        sums = np.array([pairs.multiply(one[roles]) @ self.words for one in weights])
        maps = np.tensordot(weights @ self.factors.role_table.astype("f"), self.factors.core, 1)
        return np.asarray(sums @ maps + self.wordless[rows])

    def weights_for(
        self, right: Callable[[Array, Array], Array], rows: Array, rng: np.random.Generator
    ) -> Array:
        """`right(states, rows)` says how much of each row's output the decoder gets right."""

        def score(tried: Array) -> Array:
            some = rng.choice(rows, ROWS)
            scores = right(np.concatenate(self.states(tried, some)), np.tile(some, len(tried)))
            return np.asarray(scores.reshape(len(tried), ROWS).mean(1))

        return best_weights(self.fitted, score, rng)
