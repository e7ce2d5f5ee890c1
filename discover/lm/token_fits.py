"""Fit a TPR to the states of every token of a context.

The tokens are grouped, by default by their place, and each group has a regression of its own. All
layers have the same predictors, so they are fitted side by side as one wide state.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from discover.auditor.analyses.holdout import Sample
from discover.auditor.splitting import deal
from discover.auditor.subjects import Row
from discover.lm.model.token_sites import TokenSites
from discover.lm.prompts import Prompt
from discover.lm.token_schemes import Pair, Token, TokenScheme
from discover.runs import arrays
from discover.runs.arrays import Array
from discover.tpr.ridge import ridge, tuning

COLUMNS_TO_MIX, COLUMNS_TO_TUNE_ON = 1024, 32
FEW_ROWS = 2048
NUMBERS_PER_SOLVE = 2**23
Seen = set[tuple[Hashable, Pair]]  # By the token's group


@dataclass(frozen=True)
class FreeVectors:
    """A free vector for each binding that the fit saw. Any other adds nothing."""

    numbers: dict[Pair, int]
    table: Array
    bias: Array

    @classmethod
    def fit(cls, tokens: Sequence[Token], states: Array) -> "FreeVectors":
        bindings = dict.fromkeys(one for token in tokens for one in (*token.pairs, *token.frame))
        numbers = {binding: number for number, binding in enumerate(bindings)}
        counts, (rows, width) = _counts(numbers, tokens), states.shape
        table = arrays.zeros((len(numbers), width), "f", in_memory=2**24)
        bias = np.zeros(width, "f")
        varies = len({(token.pairs, token.frame) for token in tokens}) > 1
        if varies and (strength := _strength(counts, states)) < np.inf:
            # The fit is linear in the states. With few rows, each row's weight is quicker to find.
            row_weights = (
                ridge(counts, np.eye(rows), strength) if rows < min(width, FEW_ROWS) else None
            )
            step = max(1, NUMBERS_PER_SOLVE // rows)
            for part in (slice(i, i + step) for i in range(0, width, step)):
                fitted = row_weights or ridge(counts, states[:, part], strength)
                for array, found in ((table, fitted.vectors), (bias, fitted.bias)):
                    array[..., part] = found.astype("f") @ states[:, part] if row_weights else found
        return cls(numbers, table, bias)

    def encode(self, tokens: Sequence[Token]) -> Array:
        return np.asarray(_counts(self.numbers, tokens) @ self.table + self.bias)

    def only(self, bindings: set[Pair]) -> "FreeVectors":
        kept = [binding for binding in self.numbers if binding in bindings]
        table = self.table[[self.numbers[binding] for binding in kept]]
        return FreeVectors({binding: n for n, binding in enumerate(kept)}, table, self.bias)


def _counts(numbers: dict[Pair, int], tokens: Sequence[Token]) -> sparse.csr_matrix:
    rows = ((*token.pairs, *token.frame) for token in tokens)
    columns = [[numbers[binding] for binding in row if binding in numbers] for row in rows]
    starts = np.cumsum([0, *map(len, columns)])
    flat = [number for row in columns for number in row]
    counts = sparse.csr_matrix((np.ones(len(flat), "f"), flat, starts), (len(tokens), len(numbers)))
    counts.sum_duplicates()
    return counts


@cache
def _mixing(width: int) -> Array:
    return np.random.default_rng(0).standard_normal((width, COLUMNS_TO_TUNE_ON), np.float32)


def _strength(counts: sparse.csr_matrix, states: Array) -> float:
    """Choose the ridge on mixtures of many columns, in which every layer is as loud."""
    states = states[:, :: 1 + states.shape[1] // COLUMNS_TO_MIX].copy()
    spread = np.sqrt(np.einsum("rw,rw->w", states, states))
    mixed = states @ (_mixing(len(spread)) / (spread + 1e-3 * spread.mean() + 1e-30)[:, None])
    return tuning(counts, mixed, np.arange(len(states)) % 5 == 0)[1]


@dataclass(frozen=True)
class EveryToken:
    """An estimator of a prompt's states. By default it is the TPR, by place, of the context."""

    sites: TokenSites
    scheme: TokenScheme = TokenScheme()  # noqa: RUF009
    has_the_question: bool = False

    def but(self, **changes: object) -> "EveryToken":
        return replace(self, scheme=replace(self.scheme, **changes))  # type: ignore[arg-type]

    def tokens(self, row: Row) -> list[Token]:
        assert isinstance(row, Prompt)
        layout = self.sites.read(row) if self.has_the_question else self.sites.context(row)
        return list(self.scheme.tokens(row, layout, len(self.sites.prefix)))

    def seen(self, rows: Sequence[Row]) -> Seen:
        tokens = (token for row in rows for token in self.tokens(row))
        return {(token.group, one) for token in tokens for one in (*token.pairs, *token.frame)}

    def knows(self, fit_rows: Sequence[Row], rows: Sequence[Row]) -> Array:
        """Mark each row if a fit would have seen all its places, and its words there."""
        seen = self.seen(fit_rows)
        groups = {group for group, _ in seen}

        def is_known(token: Token) -> bool:
            has_its_words = all((token.group, binding) in seen for binding in token.pairs)
            return token.group in groups and has_its_words

        known = (self.sites.covers(row) and all(map(is_known, self.tokens(row))) for row in rows)
        return np.fromiter(known, bool)

    def by_group(self, rows: Sequence[Row]) -> dict[Hashable, "TokenGroup"]:
        found: dict[Hashable, TokenGroup] = defaultdict(lambda: TokenGroup([], [], []))
        for number, row in enumerate(rows):
            for token in self.tokens(row):
                found[token.group].rows.append(number)
                found[token.group].sites.append(self.sites.numbers[token.home])
                found[token.group].tokens.append(token)
        return found

    def fit(self, sample: Sample, rng: np.random.Generator) -> "FittedTokens":
        # The systems are small, and BLAS threads would only wait for each other and for torch's.
        with threadpool_limits(1, user_api="blas"):
            return self._fit(sample)

    def _fit(self, sample: Sample) -> "FittedTokens":
        shape, groups = sample.states.shape, self.by_group(sample.rows)
        sums: dict[Hashable, Array] = defaultdict(lambda: np.zeros(shape[2:]))
        counts: Counter[Hashable] = Counter()
        for found in groups.values():
            for row, site, token in zip(found.rows, found.sites, found.tokens, strict=True):
                sums[token.mean_key] += sample.states[row, site]
                counts[token.mean_key] += 1
        means = {key: (sums[key] / counts[key]).astype("f") for key in sums}
        fits = {}
        for group, found in groups.items():
            states = arrays.zeros((len(found.rows), math.prod(shape[2:])), "f")
            for n, (row, site) in enumerate(zip(found.rows, found.sites, strict=True)):
                states[n] = (sample.states[row, site] - means[found.tokens[n].mean_key]).ravel()
            fits[group] = FreeVectors.fit(found.tokens, states)
        return FittedTokens(self, shape[1:], means, fits)


@dataclass(frozen=True)
class TokenGroup:
    """The tokens of one group, with the numbers of their rows and their places."""

    rows: list[int]
    sites: list[int]
    tokens: list[Token]


@dataclass(frozen=True)
class FittedTokens:
    estimator: EveryToken
    shape: tuple[int, ...]  # Places, layers and width
    means: dict[Hashable, Array]  # By the tokens' `mean_key`
    fits: dict[Hashable, FreeVectors]

    def encode(self, rows: Sequence[Row]) -> Array:
        states = np.zeros((len(rows), *self.shape), "f")
        for group, found in self.estimator.by_group(rows).items():
            if group in self.fits:
                flat = self.fits[group].encode(found.tokens)
                states[found.rows, found.sites] = flat.reshape(-1, *self.shape[1:])
            for row, site, token in zip(found.rows, found.sites, found.tokens, strict=True):
                states[row, site] += self.means.get(token.mean_key, 0)
        return states

    def only(self, seen: Seen) -> "FittedTokens":
        """Forget every other binding of a word."""
        fits = {
            group: fit.only({binding for its_group, binding in seen if its_group == group})
            for group, fit in self.fits.items()
        }
        return replace(self, fits=fits)


@dataclass(frozen=True)
class FitError:
    """How far chance moves an estimator's fit: half the difference between those of two halves."""

    estimator: EveryToken

    def fit(self, sample: Sample, rng: np.random.Generator) -> "FittedError":
        is_first = deal(sample.rows, 2, rng) == 0
        return FittedError(
            *(self.estimator.fit(sample.view(h), rng) for h in (is_first, ~is_first))
        )


@dataclass(frozen=True)
class FittedError:
    first: FittedTokens
    second: FittedTokens

    def encode(self, rows: Sequence[Row]) -> Array:
        return np.asarray((self.first.encode(rows) - self.second.encode(rows)) / 2)
