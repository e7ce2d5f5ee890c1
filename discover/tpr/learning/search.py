"""Find the few features that roles depend on.

Every feature is scored roughly on what the present roles leave. The best few are then fitted
exactly: beside the present features, in place of one of them, and alone. A wrong start is thus
undone, where a gradient would keep it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations, product
from typing import Any

import numpy as np

from discover.runs.arrays import Array
from discover.tpr.context import features
from discover.tpr.context.features import KINDS, OF_A_SET, Feature
from discover.tpr.learning.machines import machines
from discover.tpr.learning.trials import RoleTrial, Trials, numbered

Features = tuple[Feature, ...]

MOST_FEATURES = 4
ROUNDS, QUICK_ROUNDS = 6, 2
FITTED_A_ROUND = 4
SETS_GROWN = 4
# So many of the commonest symbols are told apart, marked, and paired.
NEIGHBOURS, MARKS, BRACKETS = 48, 24, 12
LEAST_GAIN = 0.002  # Of the variance
STANDARD_ERRORS = 3
LEAST_TOKENS_A_PAIR = 2
FEW_VALUES = 12
LEFT_FOR_A_MACHINE = 0.04  # Of the variance. That search takes longer than all the rest.


def _complexity(chosen: Features) -> tuple[int, int]:
    return len(chosen), sum(list(KINDS).index(feature.kind) for feature in chosen)


class Search:
    def __init__(self, trials: Trials, progress: Callable[[], object], is_quick: bool) -> None:
        self._trials = trials
        self._progress = progress
        self._is_quick = is_quick
        tokens = trials.tokens
        common = [tokens.symbols[i] for i in np.argsort(-np.bincount(tokens.ids), kind="stable")]
        self._marks = common[: BRACKETS if is_quick else MARKS]
        self._simple = features.simple_features(common[:NEIGHBOURS])
        self._features = [*self._simple, *features.features_of_symbols(self._marks)]
        if not is_quick:
            self._features += features.features_of_stretches(common[:BRACKETS])
            self._features += features.features_of_pairs(common[:BRACKETS])
        self._values = cache(lambda feature: feature.of(tokens).astype(np.int32))
        self._trial = cache(self._fit)

    def roles(self, chosen: Features) -> Array:
        return numbered(np.zeros_like(self._trials.tokens.ids), *map(self._values, chosen))

    def run(self, rng: np.random.Generator) -> Features:
        chosen: Features = ()
        for _ in range(QUICK_ROUNDS if self._is_quick else ROUNDS):
            if self._trial(chosen).error < LEAST_GAIN:
                break
            better = self._best(chosen, [(feature,) for feature in self._promising(chosen)])
            if better == chosen and not self._is_quick:
                better = self._best(chosen, self._promising_pairs(chosen))
            if better == chosen:
                break
            chosen = better
        # Any machine with much to explain shows in its last few symbols, so something was found.
        if chosen and not self._is_quick and self._trial(chosen).error > LEFT_FOR_A_MACHINE:
            chosen = self._best(chosen, [(found,) for found in self._machines(rng)])
        return self._plainest(chosen)

    def _machines(self, rng: np.random.Generator) -> Iterator[Feature]:
        rough = self._trials.rough(self._trials.of_a_bag.left)

        def score(feature: Feature) -> float:
            return rough(feature.of(self._trials.tokens))

        for found in machines(self._marks[:BRACKETS], score, rng):
            self._progress()
            yield found

    def _plainest(self, chosen: Features) -> Features:
        """Several features can say the same. A place or the length is the easiest to read."""
        found = chosen
        for place, plain in product(range(len(chosen)), self._simple[:3]):
            option = (*found[:place], plain, *found[place + 1 :])
            is_plainer = _complexity(option) < _complexity(found) and plain not in found
            if is_plainer and self._has_tokens_enough(option) and not self._beats(chosen, option):
                found = option
        return found

    def _fit(self, chosen: Features) -> RoleTrial:
        self._progress()
        return self._trials.exact(self.roles(chosen)) if chosen else self._trials.of_a_bag

    def _best(self, chosen: Features, additions: Iterable[Features]) -> Features:
        options: dict[Features, None] = {}
        for added in additions:
            without_one = combinations(chosen, len(chosen) - 1) if chosen else ()
            for kept in ((), *without_one, chosen):
                options[tuple(dict.fromkeys((*kept, *added)))] = None
        possible = sorted([chosen, *filter(self._has_tokens_enough, options)], key=_complexity)
        best = min(possible, key=lambda option: self._trial(option).error)
        if not self._beats(best, chosen):
            return chosen
        shortest = (
            option for option in possible if option != chosen and not self._beats(best, option)
        )
        return next(shortest)

    def _has_tokens_enough(self, option: Features) -> bool:
        ids = self._trials.tokens.ids
        pairs = numbered(self.roles(option), ids).max() + 1
        return len(option) <= MOST_FEATURES and bool(pairs * LEAST_TOKENS_A_PAIR <= len(ids))

    def _beats(self, first: Features, second: Features) -> bool:
        lead = self._trial(second).errors - self._trial(first).errors
        return bool(lead.mean() > max(LEAST_GAIN, STANDARD_ERRORS * lead.std() / len(lead) ** 0.5))

    def _promising(self, chosen: Features) -> list[Feature]:
        """Those that split the present roles best, and those that would do best without them."""
        rough = self._trials.rough(self._trial(chosen).left)
        found = []
        for roles in map(self.roles, dict.fromkeys([chosen, ()])):

            @cache
            def score(feature: Feature, roles: Array = roles) -> float:
                return rough(numbered(roles, self._values(feature)))

            ranked = sorted(self._features, key=score, reverse=True)
            if not self._is_quick:
                firsts = {
                    feature.kind: feature
                    for feature in reversed(ranked)
                    if feature.kind in OF_A_SET
                }
                seeds = sorted(firsts.values(), key=score, reverse=True)[:SETS_GROWN]
                ranked = sorted(
                    {*ranked, *(self._grown(seed, score) for seed in seeds)},
                    key=lambda f: (-score(f), repr(f)),
                )
            best_of_each_kind = {feature.kind: feature for feature in reversed(ranked)}
            found += sorted(best_of_each_kind.values(), key=ranked.index)[:FITTED_A_ROUND]
            self._progress()
        return list(dict.fromkeys(found))

    def _grown(self, feature: Feature, score: Callable[[Feature], float]) -> Feature:
        """Symbols join its set, or leave it, while that raises its score."""

        def toggled(symbol: Any) -> Feature:
            members = {*feature.symbols} ^ {symbol}
            return Feature(feature.kind, tuple(mark for mark in self._marks if mark in members))

        for _ in self._marks:
            best = max([feature, *map(toggled, self._marks)], key=score)
            if best == feature:
                break
            feature = best
        return feature

    def _promising_pairs(self, chosen: Features) -> Sequence[Features]:
        """Two features can matter together, as in a parity, where neither does alone."""
        rough = self._trials.rough(self._trial(chosen).left)
        few = [f for f in self._simple if numbered(self._values(f)).max() < FEW_VALUES]
        self._progress()
        pairs = sorted(combinations(few, 2), key=lambda pair: -rough(self.roles(pair)))
        return pairs[:FITTED_A_ROUND]
