"""New words: what a bag, a weighted bag and a TPR predict of words that their fit never saw.

A fold of words is kept from the fit with all of its rows. In those rows the new words' terms alone
are scored, so a table gains nothing from the words that it has learnt by heart.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from discover.auditor.analyses.tuned_bag import BagsWithin
from discover.runs.arrays import Array
from discover.tpr import word_maps
from discover.tpr.tables import members
from discover.tpr.word_maps import Design, Maps, Tuning

BLOCKS = 10  # Of new words
ENOUGH_WORDS = 60  # No further fold is fitted once so many are scored.
WORDS_PER_DIMENSION = 2
SAMPLE = 1000  # Words, to count dimensions on
ROUNDS = 8


def dimensions(vectors: Array) -> float:
    """Count the dimensions that vectors spread over: one over their mean squared cosine.

    It may exceed their number, and is infinite if each has a direction of its own.
    """
    some = vectors[:: -(-len(vectors) // SAMPLE)]
    gram, count = (some - some.mean(0)) @ (some - some.mean(0)).T, len(some)
    lengths = gram.diagonal().copy()
    np.fill_diagonal(gram, 0)
    shift = gram.sum(0) / (count - 2) - gram.sum() / (2 * (count - 1) * (count - 2))
    apart = (gram - shift - shift[:, None]) * (1 - np.eye(count))  # U-centred
    return float(lengths.mean() ** 2 * count * (count - 3) / (np.square(apart).sum() + 1e-300))


@dataclass(frozen=True)
class Gains:
    """Shares of the variance, for each block of new words."""

    words: Array  # What a bag predicts
    weights: Array  # What a weighted bag adds
    binding: Array  # What a TPR adds by how one word differs between its roles


@dataclass(frozen=True, eq=False)
class NewWords:
    design: Design
    to_tune_on: Array
    folds: list[Array]

    @classmethod
    def of(cls, design: Design, rng: np.random.Generator) -> "NewWords | None":
        """Return None if the words are too few to learn a map of their vectors from."""
        has_one = np.asarray(design.coordinates.any(1))
        folds = [fold[has_one[fold]] for fold in word_maps.folds_of_words(design.counts, rng)]
        first, *others = [fold for fold in folds if len(fold)] or [np.empty(0)]
        scored = np.cumsum([len(fold) for fold in others])
        if not others or scored[-1] < BLOCKS:
            return None
        if has_one.sum() < WORDS_PER_DIMENSION * dimensions(design.coordinates[has_one]):
            return None
        return cls(design, first, others[: np.searchsorted(scored, ENOUGH_WORDS) + 1])

    @cached_property
    def blocks(self) -> Array:
        """Return the block of each pair's word, or `BLOCKS` if it is never new."""
        counts, words = self.design.counts, np.concatenate(self.folds)
        rows = np.bincount(counts.pair_fillers, counts.matrix.getnnz(0))
        blocks = np.full(len(rows), BLOCKS)
        blocks[words[np.argsort(-rows[words], kind="stable")]] = np.arange(len(words)) % BLOCKS
        return np.asarray(blocks[counts.pair_fillers])

    def tuning(self, states: Array) -> Tuning:
        return word_maps.tune(self.design, states, self.to_tune_on, on_them_alone=True)

    def fits(self, states: Array, tuned: Tuning) -> Iterator[tuple[Array, Array, Maps]]:
        """For each fold, mark its pairs and its rows, and fit the other rows."""
        for fold in self.folds:
            rows = self.design.rows_with(fold)
            maps = word_maps.solve(self.design.take(~rows), states[~rows], tuned)
            yield np.isin(self.design.counts.pair_fillers, fold), rows, maps

    def gains(self, states: Array) -> Gains:
        design, by_pair = self.design, np.zeros((4, len(self.design.seen)))
        for is_new, rows, maps in self.fits(states, self.tuning(states)):
            scored, terms = design.take(rows), maps.terms()
            left = states[rows] - maps.predicted(scored, terms[2])
            bag, weighted, tpr = (one - maps.design.role_means(one) for one in terms)
            particular = _beyond_a_weighted_bag(design, tpr, maps.weights)
            bag, weighted, tpr, particular = (
                np.array([bag, weighted, tpr, particular]) * is_new[:, None]
            )
            without = left + scored.matrix @ tpr
            by_pair += [
                _gain(scored, bag, without),
                _gain(scored, weighted, without),
                _gain(scored, tpr, without),
                _gain(scored, particular, left + scored.matrix @ particular),
            ]
        bag, weighted, tpr, binding = self._by_block(by_pair) / (len(states) * states.var(0).sum())
        # What else the TPR predicts is no table, and may be a bag whose roles have different words.
        return Gains(bag + (tpr - weighted - binding.clip(0)).clip(0), weighted - bag, binding)

    def encoded(
        self,
        states: Array,
        guide: Array,
        right: Callable[[Array, Array], Array],
        rng: np.random.Generator,
    ) -> Iterator[tuple[Array, ...]]:
        """Yield each fold's rows and their blocks, and then four estimates of their states.

        Those are the TPR's, two weighted bags', and the TPR's with the new words left out. The
        second bag has the weights that do best by `right`, on the rows of the first fit.
        """
        weights = None
        for is_new, rows, maps in self.fits(states, self.tuning(guide)):
            scored, tpr = self.design.take(rows), maps.terms()[2]
            marked = scored.counts.matrix.sign().multiply(is_new * (1 + self.blocks))
            blocks = marked.max(1).toarray().ravel().astype(int) - 1
            weighted, bias, _ = maps.as_a_weighted_bag(states[~rows])
            without = np.where(is_new[:, None], maps.design.role_means(tpr), tpr)
            ours, less = (maps.predicted(scored, terms) for terms in (tpr, without))
            bags, numbers = BagsWithin.of(self.design, maps, tpr), np.flatnonzero(rows)
            if weights is None:
                weights = bags.weights_for(right, np.flatnonzero(~rows), rng)
            (tuned,) = bags.states(weights[None], numbers)
            yield numbers, blocks, ours, scored.matrix @ weighted + bias, tuned, less

    def _by_block(self, by_pair: Array) -> Array:
        """Sum over each block's words, and scale up from them to all the words."""
        design, fillers = self.design, self.design.counts.pair_fillers
        spread = design.seen * np.square(design.by_pair - design.role_means(design.by_pair)).sum(1)
        # Of a word's rows, one goes to finding its own vector.
        sizes = [spread] * 3 + [spread * (1 - 1 / np.bincount(fillers, design.seen)[fillers])]
        sums = (members(self.blocks).T @ np.vstack([by_pair, sizes]).T)[:BLOCKS].T
        return np.asarray(sums[:4] * spread.sum() / (sums[4:] + 1e-300))


def _beyond_a_weighted_bag(design: Design, terms: Array, weights: Array) -> Array:
    """Take out of the pairs' vectors the weighted bag that is nearest to them.

    A map for each role also fits a bag better, if the roles have different words. What is left here
    cancels over each word's rows, so it can predict no part of a bag.
    """
    roles, words, seen = design.counts.pair_roles, design.counts.pair_fillers, design.seen
    weights = weights[roles]
    for _ in range(ROUNDS):
        shares = seen * weights / (np.bincount(words, seen * weights**2)[words] + 1e-30)
        own = (members(words, shares).T @ terms)[words]
        left = terms - weights[:, None] * own
        along = np.bincount(roles, seen * np.einsum("pd,pd->p", left, own))
        size = np.bincount(roles, seen * np.einsum("pd,pd->p", own, own))
        weights, terms = weights + (along / (size + 1e-30))[roles], terms - design.role_means(left)
    return np.asarray(left, "f")


def _gain(scored: Design, terms: Array, without: Array) -> Array:
    """Return each pair's part in how much these terms lower the squared error."""
    return np.asarray((terms * (scored.matrix.T @ (2 * without - scored.matrix @ terms))).sum(1))
