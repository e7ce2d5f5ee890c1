"""Descriptions for rows whose pairs may be rare. Each tunes its penalty within its fit rows."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse

from discover.probes.descriptions import RoleFiller
from discover.probes.hypotheses import Hypothesis
from discover.probes.planted import group_means
from discover.probes.study import Sample
from discover.subjects.splitting import deal
from discover.subjects.subject import Row
from discover.tpr.bindings import FullRank, pair_codes
from discover.tpr.counts import Counts, count_labelled, count_pairs
from discover.tpr.inputs import Array
from discover.tpr.one_sided import OneSided, Pairs, tuned_one_sided
from discover.tpr.ridge import tuned_ridge
from discover.tpr.roles import Scheme

Side = Literal["role", "filler"]
Assignment = str | Scheme | Hypothesis  # Of roles to symbols


def counts_of(scheme: Assignment, rows: Sequence[Row]) -> Counts:
    if isinstance(scheme, Hypothesis):
        symbols = [row.symbols for row in rows]
        return count_labelled(list(map(scheme.roles_of, rows)), symbols)
    plain = RoleFiller(scheme)
    return count_pairs(plain.inputs(rows), plain.roles)


def rows_to_tune_on(sample: Sample) -> Array:
    """A fifth of the sequences. Where each is one symbol, that would take whole symbols away."""
    if all(len(row.symbols) == 1 for row in sample.rows):
        return np.asarray(np.arange(len(sample.rows)) % 5 == 0)
    return np.asarray(deal(sample.rows, 5, np.random.default_rng(0)) == 0)


def membership(ids: Array, size: int) -> sparse.csr_matrix:
    """(pairs, size), with a 1 at each pair's role or filler."""
    return sparse.csr_matrix((np.ones(len(ids)), ids, np.arange(len(ids) + 1)), (len(ids), size))


@dataclass(frozen=True, eq=False)
class FittedPairs:
    """A vector for each pair. Bindings of a role or a filler that it never saw add nothing."""

    scheme: Assignment
    counts: Counts  # Of the fit rows
    bias: Array

    def vectors(self, role_ids: Array, filler_ids: Array) -> Array:
        raise NotImplementedError

    def encode(self, rows: Sequence[Row]) -> Array:
        counts = counts_of(self.scheme, rows)
        return np.asarray(counts.matrix @ self.vectors_of(counts) + self.bias)

    def vectors_of(self, counts: Counts) -> Array:
        """What each of these pairs adds to a state."""
        role_ids, filler_ids = self.ids(counts)
        known = (role_ids >= 0) & (filler_ids >= 0)
        vectors = np.zeros((len(known), len(self.bias)))
        vectors[known] = self.vectors(role_ids[known], filler_ids[known])
        return vectors

    def knows(self, rows: Sequence[Row]) -> Array:
        counts = counts_of(self.scheme, rows)
        role_ids, filler_ids = self.ids(counts)
        return np.asarray(counts.matrix @ ((role_ids < 0) | (filler_ids < 0)) == 0)

    def ids(self, counts: Counts) -> tuple[Array, Array]:
        """Our numbers for each of these pairs' role and filler, or −1."""
        our_roles, our_fillers = self._numbers
        roles = np.array([our_roles.get(role, -1) for role in counts.roles], dtype=int)
        fillers = np.array([our_fillers.get(filler, -1) for filler in counts.fillers], dtype=int)
        return roles[counts.pair_roles], fillers[counts.pair_fillers]

    @cached_property
    def _numbers(self) -> list[dict[Hashable, int]]:
        names = self.counts.roles, self.counts.fillers
        return [{name: number for number, name in enumerate(side)} for side in names]


@dataclass(frozen=True, eq=False)
class FittedTable(FittedPairs):
    by_role: Array
    by_filler: Array
    by_pair: FullRank

    def vectors(self, role_ids: Array, filler_ids: Array) -> Array:
        shared = self.by_role[role_ids] + self.by_filler[filler_ids]
        return np.asarray(shared + self.by_pair.vectors(role_ids, filler_ids))


@dataclass(frozen=True)
class Table:
    """A TPR at full rank. A rare pair is drawn towards what its role and its filler add alone."""

    scheme: Assignment

    def without_roles(self) -> "Table":
        return Table("bag-of-words")

    def fit(self, sample: Sample, rng: np.random.Generator) -> FittedTable:
        counts = counts_of(self.scheme, sample.rows)
        to_tune_on = rows_to_tune_on(sample)
        left = np.asarray(sample.states)
        memberships = [membership(counts.pair_fillers, len(counts.fillers))]
        if len(counts.roles) > 1:
            memberships.append(membership(counts.pair_roles, len(counts.roles)))
            memberships.append(sparse.identity(len(counts.pair_roles), format="csr"))
        # Each part is fitted to what those before it leave, with a strength of its own.
        parts = []
        for features in (counts.matrix @ members for members in memberships):
            parts.append(tuned_ridge(features, left, to_tune_on))
            left = left - parts[-1].predict(features)
        by_filler, *rest = (part.vectors for part in parts)
        by_role, by_pair = rest or (np.zeros_like(by_filler[:1]), np.zeros_like(by_filler))
        pairs = FullRank(pair_codes(counts.pair_roles, counts.pair_fillers), by_pair)
        bias = np.sum([part.bias for part in parts], axis=0)
        return FittedTable(self.scheme, counts, bias, by_role, by_filler, pairs)


def _pairs(side: Side, counts: Counts, role_ids: Array, filler_ids: Array) -> Pairs:
    if side == "role":
        return Pairs(role_ids, filler_ids, (len(counts.roles), len(counts.fillers)))
    return Pairs(filler_ids, role_ids, (len(counts.fillers), len(counts.roles)))


@dataclass(frozen=True, eq=False)
class FittedCut(FittedPairs):
    side: Side
    factors: OneSided

    def vectors(self, role_ids: Array, filler_ids: Array) -> Array:
        pairs = _pairs(self.side, self.counts, role_ids, filler_ids)
        return pairs.vectors(self.factors.table, self.factors.slices)


@dataclass(frozen=True)
class Cut:
    """A TPR whose roles, or whose fillers, have few dimensions."""

    scheme: Assignment
    side: Side
    rank: int

    def without_roles(self) -> Table:
        return Table("bag-of-words")

    def fit(self, sample: Sample, rng: np.random.Generator) -> FittedCut:
        counts = counts_of(self.scheme, sample.rows)
        pairs = _pairs(self.side, counts, counts.pair_roles, counts.pair_fillers)
        rank = min(self.rank, pairs.sizes[0])
        to_tune_on = rows_to_tune_on(sample)
        factors, bias = tuned_one_sided(counts.matrix, sample.states, pairs, rank, to_tune_on)
        return FittedCut(self.scheme, counts, bias, self.side, factors)


def weighted_bag(scheme: Assignment) -> Cut:
    """One vector for each symbol, times a weight for its role, as in a bag that forgets."""
    return Cut(scheme, "role", 1)


@dataclass(frozen=True, eq=False)
class FittedWithoutTransfer(FittedPairs):
    cut: FittedCut
    by_role: Array
    by_filler: Array

    def vectors(self, role_ids: Array, filler_ids: Array) -> Array:
        seen = pair_codes(self.counts.pair_roles, self.counts.pair_fillers)
        was_seen = np.isin(pair_codes(role_ids, filler_ids), seen)[:, None]
        fallback = self.by_role[role_ids] + self.by_filler[filler_ids]
        return np.where(was_seen, self.cut.vectors(role_ids, filler_ids), fallback)


@dataclass(frozen=True)
class WithoutTransfer:
    """A cut, but an unseen pair gets its role's mean, and `weight` times its filler's."""

    cut: Cut
    weight: float

    def fit(self, sample: Sample, rng: np.random.Generator) -> FittedWithoutTransfer:
        cut = sample.once(self.cut, lambda: self.cut.fit(sample, rng))
        counts = cut.counts
        vectors = cut.vectors(counts.pair_roles, counts.pair_fillers)
        by_role = group_means(vectors, counts.pair_roles)
        by_filler = group_means(vectors - by_role[counts.pair_roles], counts.pair_fillers)
        return FittedWithoutTransfer(
            cut.scheme, counts, cut.bias, cut, by_role, self.weight * by_filler
        )


@dataclass(frozen=True)
class FittedOnTop:
    parts: tuple[FittedTable, FittedTable]

    def encode(self, rows: Sequence[Row]) -> Array:
        return np.asarray(sum(part.encode(rows) for part in self.parts))


@dataclass(frozen=True)
class OnTopOf:
    """One table, fitted to what another leaves."""

    added: Table
    base: Table

    def fit(self, sample: Sample, rng: np.random.Generator) -> FittedOnTop:
        base = sample.once(self.base, lambda: self.base.fit(sample, rng))
        left = Sample(sample.rows, sample.states - base.encode(sample.rows))
        return FittedOnTop((base, self.added.fit(left, rng)))
