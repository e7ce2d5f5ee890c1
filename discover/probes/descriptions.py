"""A TPR as a description of states, and the controls that know less than it does."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol

import numpy as np

from discover.probes.study import Description, Encoder, Sample
from discover.subjects.splitting import shuffled
from discover.subjects.subject import Row
from discover.tpr.fitter import Fitter
from discover.tpr.fitting import best_strength
from discover.tpr.inputs import Array
from discover.tpr.model import TPR
from discover.tpr.roles import Roles, Scheme

GIVEN = "given roles"  # As a scheme: the roles that each row carries


class Binding(Description[Encoder], Protocol):
    """A description that binds symbols to roles: the one that a probe puts to the test."""

    def without_roles(self) -> Description[Encoder]:
        """The bag of words that goes with it."""


@dataclass(frozen=True)
class RoleFiller:
    """One TPR for a subject with one site. The arguments are those of `discover.fit`."""

    scheme: str | Scheme
    role_dim: int | None = None
    filler_dim: int | None = None
    l21: float | Literal["auto"] = 0.0

    @property
    def roles(self) -> Roles:
        """As `discover.fit` takes them, with `inputs`."""
        return None if self.scheme == GIVEN else self.scheme

    def inputs(self, rows: Sequence[Row]) -> list[Any]:
        if self.scheme == GIVEN:
            return [list(zip(row.roles or (), row.symbols, strict=True)) for row in rows]
        return [row.symbols for row in rows]

    def with_dims(self, role_dim: int | None, filler_dim: int | None = None) -> "RoleFiller":
        return replace(self, role_dim=role_dim, filler_dim=filler_dim)

    def with_l21(self, l21: float | Literal["auto"]) -> "RoleFiller":
        return replace(self, l21=l21)

    def at_full_rank(self) -> "RoleFiller":
        return RoleFiller(self.scheme)

    def without_roles(self) -> "RoleFiller":
        return RoleFiller("bag-of-words")

    def fit(self, sample: Sample, rng: np.random.Generator) -> "FittedTPR":
        inputs = self.inputs(sample.rows)
        # Fits of any rank and penalty share the statistics of their scheme.
        fitter = sample.once(
            (Fitter, self.scheme), lambda: Fitter(self.roles).update(inputs, sample.states)
        )
        dims = self.role_dim, self.filler_dim
        l21 = self.l21
        if l21 == "auto":
            l21 = best_strength(inputs, sample.states, self.roles, *dims)
        return FittedTPR(self, fitter.fit(*dims, l21))


@dataclass(frozen=True)
class FittedTPR:
    description: RoleFiller
    tpr: TPR

    @property
    def n_parameters(self) -> int:
        return self.tpr.n_parameters

    def encode(self, rows: Sequence[Row]) -> Array:
        # A rare role, such as the only one at length 1, may be missing from the fit rows.
        # Skipping its bindings counts against the TPR, where dropping the row would not.
        return self.tpr.encode(self.description.inputs(rows), unseen="skip")

    def knows(self, rows: Sequence[Row]) -> Array:
        return self.tpr.knows(self.description.inputs(rows))

    def pair_vectors(self, pairs: Iterable[tuple[Hashable, Hashable]]) -> Array:
        """What each (role, filler) adds to a state."""
        singles = [[pair] for pair in pairs]
        encoded = replace(self.tpr, scheme=None).encode(singles, unseen="skip")
        return np.asarray(encoded - self.tpr.bias)

    def grid(self, roles: Sequence[Hashable], fillers: Sequence[Hashable]) -> Array:
        """(roles, fillers, width) pair vectors, less what each role adds whatever its filler."""
        vectors = self.pair_vectors((role, filler) for role in roles for filler in fillers)
        grid = vectors.reshape(len(roles), len(fillers), -1)
        return np.asarray(grid - grid.mean(1, keepdims=True))


@dataclass(frozen=True)
class ShuffledSymbols:
    """The same fit, with each row's symbols set beside another row's state."""

    description: Description[Encoder]

    def fit(self, sample: Sample, rng: np.random.Generator) -> Encoder:
        return self.description.fit(Sample(shuffled(sample.rows, rng), sample.states), rng)


@dataclass(frozen=True)
class ScrambledOrder:
    """The same fit, with the symbols of each row in a random order.

    Roles can reveal a sequence's length, and so beat a bag of words without any order.
    """

    description: Description[Encoder]

    def fit(self, sample: Sample, rng: np.random.Generator) -> Encoder:
        scrambled = Sample(_scrambled(sample.rows, rng), sample.states)
        return _ScrambledEncoder(self.description.fit(scrambled, rng), rng)


@dataclass(frozen=True)
class _ScrambledEncoder:
    encoder: Encoder
    rng: np.random.Generator

    def encode(self, rows: Sequence[Row]) -> Array:
        return self.encoder.encode(_scrambled(rows, self.rng))


def _scrambled(rows: Sequence[Row], rng: np.random.Generator) -> list[Row]:
    return [row.with_symbols(shuffled(row.symbols, rng)) for row in rows]
