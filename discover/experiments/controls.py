"""Baselines and controls that several measurements share. None of them needs a network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from discover.tpr.counts import count_pairs
from discover.tpr.fitting import fit
from discover.tpr.inputs import Array
from discover.tpr.model import TPR, Unseen
from discover.tpr.roles import Roles

T = TypeVar("T")


def r2(predicted: Array, states: Array) -> float:
    """Centred on the mean of these states."""
    variance = np.square(states - states.mean(0)).sum()
    return float(1 - np.square(states - predicted).sum() / variance) if variance else float("nan")


def shuffled(rows: Sequence[T], rng: np.random.Generator) -> list[T]:
    """The same rows in another order, so that each meets another row's state."""
    return [rows[i] for i in rng.permutation(len(rows))]


def swapped(row: Sequence[T], i: int, j: int) -> tuple[T, ...]:
    edited = list(row)
    edited[i], edited[j] = row[j], row[i]
    return tuple(edited)


def rescaled(directions: Array, like: Array) -> Array:
    """Each row of `directions`, as long as that row of `like`."""
    lengths = np.maximum(np.linalg.norm(directions, axis=1), 1e-100)
    return np.asarray(directions * (np.linalg.norm(like, axis=1) / lengths)[:, None])


def matched_noise(changes: Array, rng: np.random.Generator) -> Array:
    """A random direction for each row, as long as that row's change."""
    return rescaled(rng.normal(size=changes.shape), changes)


def planted_pair_table(
    rows: Sequence[Any], roles: Roles, width: int, rng: np.random.Generator
) -> Array:
    """States that add up over these rows' pairs, with no structure between the pairs."""
    matrix = count_pairs(rows, roles).matrix
    return np.asarray(matrix @ rng.normal(size=(matrix.shape[1], width)))


def dealt_pair_table(tpr: TPR, rows: Sequence[Any], rng: np.random.Generator) -> Array:
    """As above, but each pair's vector is as long as in `tpr`, and points as another pair's does.

    Roles of unequal strength look like low rank, so a control has to have them too.
    """
    counts = count_pairs(rows, tpr.scheme)
    ids = zip(counts.pair_roles, counts.pair_fillers, strict=True)
    singles = [[(counts.roles[role], counts.fillers[filler])] for role, filler in ids]
    vectors = replace(tpr, scheme=None).encode(singles, unseen="skip") - tpr.bias
    # What a role adds whatever its filler is only tells the length, and stays in place.
    means = np.zeros((len(counts.roles), vectors.shape[1]))
    np.add.at(means, counts.pair_roles, vectors)
    constant = (means / np.bincount(counts.pair_roles)[:, None])[counts.pair_roles]
    varying = vectors - constant
    return np.asarray(counts.matrix @ (constant + rescaled(rng.permutation(varying), varying)))


@dataclass(frozen=True)
class PairTable:
    """A free vector per pair, on top of a bag of words.

    For a pair that it never saw it still knows the filler, which a bare table would not.
    """

    bag: TPR
    table: TPR

    @classmethod
    def fit(cls, rows: Sequence[Any], states: Array, roles: Roles) -> "PairTable":
        bag = fit(as_bags(rows, roles), states, "bag-of-words")
        return cls(bag, fit(rows, states - bag.encode(as_bags(rows, roles)), roles))

    def encode(self, rows: Sequence[Any], *, unseen: Unseen = "error") -> Array:
        bags = self.bag.encode(as_bags(rows, self.table.scheme), unseen=unseen)
        return np.asarray(bags + self.table.encode(rows, unseen=unseen))


def as_bags(rows: Sequence[Any], roles: Roles) -> Sequence[Any]:
    """The fillers alone, where rows are lists of (role, filler) pairs."""
    return [[filler for _, filler in row] for row in rows] if roles is None else rows
