"""Fit an account to every token's states. All layers have one set of counts, and are one fit."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from discover.auditor import spill
from discover.auditor.analyses.holdout import Sample
from discover.auditor.splitting import deal
from discover.auditor.subject import Row
from discover.lm.model.token_sites import TokenSites
from discover.lm.prompts import Prompt
from discover.lm.token_schemes import Pair, Token, TokenScheme
from discover.lm.vectors import FreeVectors, FromATable
from discover.tpr.fixed_fillers import FillerTable
from discover.tpr.inputs import Array

Seen = set[tuple[Hashable, Pair]]  # By the kind of token


@dataclass(frozen=True)
class EveryToken:
    """An estimator of a prompt's states. By default it is the TPR, by place, of the context."""

    sites: TokenSites
    account: TokenScheme = TokenScheme()  # noqa: RUF009
    fillers: FillerTable | None = None
    has_the_question: bool = False

    def but(self, **changes: object) -> "EveryToken":
        return replace(self, account=replace(self.account, **changes))  # type: ignore[arg-type]

    def tokens(self, row: Row) -> list[Token]:
        assert isinstance(row, Prompt)
        layout = self.sites.read(row) if self.has_the_question else self.sites.context(row)
        return list(self.account.tokens(row, layout, len(self.sites.prefix)))

    def seen(self, rows: Sequence[Row]) -> Seen:
        tokens = (token for row in rows for token in self.tokens(row))
        return {(token.kind, one) for token in tokens for one in (*token.fillers, *token.frame)}

    def knows(self, fit_rows: Sequence[Row], rows: Sequence[Row]) -> Array:
        """For each row, whether a fit would have seen all its places, and its words there."""
        seen = self.seen(fit_rows)
        kinds = {kind for kind, _ in seen}

        def is_known(token: Token) -> bool:
            has_its_words = all((token.kind, binding) in seen for binding in token.fillers)
            return token.kind in kinds and (has_its_words or self.fillers is not None)

        known = (self.sites.covers(row) and all(map(is_known, self.tokens(row))) for row in rows)
        return np.fromiter(known, bool)

    def by_kind(self, rows: Sequence[Row]) -> dict[Hashable, "Gathered"]:
        found: dict[Hashable, Gathered] = defaultdict(lambda: Gathered([], [], []))
        for number, row in enumerate(rows):
            for token in self.tokens(row):
                found[token.kind].rows.append(number)
                found[token.kind].sites.append(self.sites.numbers[token.home])
                found[token.kind].tokens.append(token)
        return found

    def fit(self, sample: Sample, rng: np.random.Generator) -> "FittedTokens":
        # The systems are small, and BLAS threads would only wait for each other and for torch's.
        with threadpool_limits(1, user_api="blas"):
            return self._fit(sample)

    def _fit(self, sample: Sample) -> "FittedTokens":
        shape, kinds = sample.states.shape, self.by_kind(sample.rows)
        sums: dict[Hashable, Array] = defaultdict(lambda: np.zeros(shape[2:]))
        counts: Counter[Hashable] = Counter()
        for found in kinds.values():
            for row, site, token in zip(found.rows, found.sites, found.tokens, strict=True):
                sums[token.stand] += sample.states[row, site]
                counts[token.stand] += 1
        means = {stand: (sums[stand] / counts[stand]).astype("f") for stand in sums}
        fits: dict[Hashable, FreeVectors | FromATable] = {}
        for kind, found in kinds.items():
            states = spill.zeros((len(found.rows), math.prod(shape[2:])), "f")
            for n, (row, site) in enumerate(zip(found.rows, found.sites, strict=True)):
                states[n] = (sample.states[row, site] - means[found.tokens[n].stand]).ravel()
            if self.fillers:
                fits[kind] = FromATable.fit(found.tokens, states, self.fillers)
            else:
                fits[kind] = FreeVectors.fit(found.tokens, states)
        return FittedTokens(self, shape[1:], means, fits)


@dataclass(frozen=True)
class Gathered:
    """The tokens of one kind, with the numbers of their rows and their places."""

    rows: list[int]
    sites: list[int]
    tokens: list[Token]


@dataclass(frozen=True)
class FittedTokens:
    estimator: EveryToken
    shape: tuple[int, ...]  # Places, layers and width
    means: dict[Hashable, Array]  # By stand
    fits: dict[Hashable, FreeVectors | FromATable]

    def encode(self, rows: Sequence[Row]) -> Array:
        states = np.zeros((len(rows), *self.shape), "f")
        for kind, found in self.estimator.by_kind(rows).items():
            if kind in self.fits:
                flat = self.fits[kind].encode(found.tokens)
                states[found.rows, found.sites] = flat.reshape(-1, *self.shape[1:])
            for row, site, token in zip(found.rows, found.sites, found.tokens, strict=True):
                states[row, site] += self.means.get(token.stand, 0)
        return states

    def only(self, seen: Seen) -> "FittedTokens":
        """Forget every other binding of a word."""
        fits = {
            kind: fit.only({binding for its_kind, binding in seen if its_kind == kind})
            for kind, fit in self.fits.items()
            if isinstance(fit, FreeVectors)
        }
        return replace(self, fits={**fits})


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
