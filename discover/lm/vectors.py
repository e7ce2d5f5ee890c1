"""What each binding adds to the tokens of one kind. Their states come less their places' means."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

from discover.auditor import spill
from discover.lm.token_schemes import Pair, Token
from discover.tpr.fixed_fillers import FillerTable
from discover.tpr.inputs import Array
from discover.tpr.problem import solve_symmetric
from discover.tpr.ridge import ridge, tuning

COLUMNS_TO_MIX, COLUMNS_TO_TUNE_ON = 1024, 32
FEW_ROWS = 2048
NUMBERS_PER_SOLVE = 2**23
# For each row, as a share of a dimension's variance. On pilot seed 1000, 0.1 did worse.
TABLE_RIDGE = 1e-2


@dataclass(frozen=True)
class FreeVectors:
    """A free vector for each binding that the fit saw. Any other adds nothing."""

    numbers: dict[Pair, int]
    table: Array
    bias: Array

    @classmethod
    def fit(cls, tokens: Sequence[Token], states: Array) -> "FreeVectors":
        bindings = dict.fromkeys(one for token in tokens for one in (*token.fillers, *token.frame))
        numbers = {binding: number for number, binding in enumerate(bindings)}
        counts, (rows, width) = _counts(numbers, tokens), states.shape
        table = spill.zeros((len(numbers), width), "f", in_memory=2**24)
        bias = np.zeros(width, "f")
        varies = len({(token.fillers, token.frame) for token in tokens}) > 1
        if varies and (strength := _strength(counts, states)) < np.inf:
            # The fit is linear in the states. With few rows, each row's share is quicker to find.
            shares = ridge(counts, np.eye(rows), strength) if rows < min(width, FEW_ROWS) else None
            step = max(1, NUMBERS_PER_SOLVE // rows)
            for part in (slice(i, i + step) for i in range(0, width, step)):
                fitted = shares or ridge(counts, states[:, part], strength)
                for array, found in ((table, fitted.vectors), (bias, fitted.bias)):
                    array[..., part] = found.astype("f") @ states[:, part] if shares else found
        return cls(numbers, table, bias)

    def encode(self, tokens: Sequence[Token]) -> Array:
        return np.asarray(_counts(self.numbers, tokens) @ self.table + self.bias)

    def only(self, bindings: set[Pair]) -> "FreeVectors":
        kept = [binding for binding in self.numbers if binding in bindings]
        table = self.table[[self.numbers[binding] for binding in kept]]
        return FreeVectors({binding: n for n, binding in enumerate(kept)}, table, self.bias)


def _counts(numbers: dict[Pair, int], tokens: Sequence[Token]) -> sparse.csr_matrix:
    rows = ((*token.fillers, *token.frame) for token in tokens)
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
class FromATable:
    """A linear map for each role, from a filler's vector. It can encode words that it never saw."""

    fillers: FillerTable
    roles: dict[str, int]
    maps: Array  # (roles × dim, width)
    mean: Array  # Of the fit's features

    @classmethod
    def fit(cls, tokens: Sequence[Token], states: Array, fillers: FillerTable) -> "FromATable":
        names = dict.fromkeys(role for token in tokens for role, _ in token.fillers)
        roles = {role: number for number, role in enumerate(names)}
        features = _features(fillers, roles, tokens)
        mean = features.mean(0)
        features -= mean
        strength = TABLE_RIDGE * len(tokens) * np.square(fillers.vectors).mean()
        shares = (
            solve_symmetric(features.T @ features, features.T, strength) if roles else features.T
        )
        return cls(fillers, roles, shares.astype("f") @ states, mean)

    def encode(self, tokens: Sequence[Token]) -> Array:
        features = _features(self.fillers, self.roles, tokens) - self.mean
        return np.asarray(features.astype("f") @ self.maps)


def _features(fillers: FillerTable, roles: dict[str, int], tokens: Sequence[Token]) -> Array:
    features = np.zeros((len(tokens), len(roles), fillers.vectors.shape[1]))
    for row, token in enumerate(tokens):
        for role, filler in token.fillers:
            if role in roles:
                features[row, roles[role]] += fillers.vectors[fillers._numbers[filler]]
    return features.reshape(len(tokens), len(roles) * fillers.vectors.shape[1])
