"""Networks of known structure, whose decoders need no training: they read the whole input back.

Each is the impostor of some claim, or the subject on which one must hold.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from discover.runs.arrays import Array
from discover.study.networks import tasks
from discover.study.networks.network import Network
from discover.study.networks.spec import Recipe, Spec, VariedData
from discover.study.networks.tasks import EOS, FIRST_LETTER, Tokens

NARROWEST = 64
FAINT = 0.01


@dataclass(frozen=True)
class TableNetwork(Network):
    """A sum of one vector for each place, length and letter, each drawn on its own."""

    def draw(self, length: int) -> Array:
        """Give (places, letters, width) vectors for the rows of this length."""
        return self.normal(length, self.spec.data.letters, self.spec.width)

    def normal(self, *shape: int) -> Array:
        """The same shape gives the same numbers, so that lengths can share a table."""
        return np.random.default_rng([self.spec.seed, *shape]).normal(size=shape)

    @cached_property
    def tables(self) -> dict[int, Array]:
        return {length: self.draw(length) for length in set(map(len, self.splits.train))}

    @cached_property
    def inverses(self) -> list[Array]:
        flat = (table.reshape(-1, table.shape[2]) for table in self.tables.values())
        return [np.linalg.pinv(table, rcond=1e-8) for table in flat]

    def summed(self, letters: Array) -> Array:
        table = self.tables[letters.shape[1]]
        return np.sum([vectors[at] for vectors, at in zip(table, letters.T, strict=True)], axis=0)  # type: ignore[no-any-return]

    def states(self, rows: Sequence[Tokens]) -> Array:
        letters = tasks.padded(rows).numpy() - FIRST_LETTER
        lengths = np.array(list(map(len, rows)))
        states = np.empty((len(rows), self.spec.width), np.float32)  # Rounded as a network's are
        for length in np.unique(lengths):
            states[lengths == length] = self.summed(letters[lengths == length, :length])
        return states.astype(float)

    def read(self, states: Array) -> list[Tokens]:
        """Find the nearest letter in each place's own subspace, at the length that fits best."""
        readings, errors = [], []
        for table, inverse in zip(self.tables.values(), self.inverses, strict=True):
            weights = (states @ inverse).reshape(len(states), *table.shape[:2])
            grams = table @ table.swapaxes(1, 2)
            closeness = (weights.swapaxes(0, 1) @ grams).swapaxes(0, 1)
            closeness -= grams.diagonal(0, 1, 2) / 2
            letters = closeness.argmax(2)
            readings.append(letters + FIRST_LETTER)
            errors.append(np.square(self.summed(letters) - states).sum(1))
        best = np.argmin(errors, axis=0)
        return [tuple(readings[which][row].tolist()) for row, which in enumerate(best)]

    def _predict(self, states: Array, fed: Tensor) -> Tensor:
        said = tasks.targets(self.spec, self.read(np.asarray(states)))[:, 1:]
        return torch.nn.functional.pad(said, (0, fed.shape[1]), value=EOS)[:, : fed.shape[1]]


class PlaceTable(TableNetwork):
    """A free vector for each letter at each place in the output, whatever the length."""

    def draw(self, length: int) -> Array:
        table = super().draw(tasks.longest(self.spec))
        return table[tasks.output_places(self.spec.task, length)]


class TPRNetwork(TableNetwork):
    """The roles of all lengths share as many dimensions as the longest row has places."""

    def roles(self, length: int) -> Array:
        return np.linalg.qr(self.normal(tasks.longest(self.spec), length))[0].T

    def draw(self, length: int) -> Array:
        roles = self.roles(length)
        core = self.normal(roles.shape[1], self.spec.data.letters, self.spec.width, 1)[..., 0]
        return np.tensordot(roles, core, 1)


class FourByFour(TableNetwork):
    """A TPR of role dim 4 and filler dim 4, in 16 dimensions."""

    dims = 4, 4

    def draw(self, length: int) -> Array:
        sizes = zip((length, self.spec.data.letters), self.dims, strict=True)
        roles, fillers = (np.linalg.qr(self.normal(*size))[0] for size in sizes)
        pairs = np.einsum("pr,af->parf", roles, fillers).reshape(*map(len, (roles, fillers)), -1)
        return np.asarray(pairs @ np.eye(pairs.shape[2], self.spec.width))


class FlatFillers(FourByFour):
    """Its fillers have a single dimension."""

    dims = 4, 1


class Bag(TableNetwork):
    """A vector for each letter, wherever it is. It answers as if the input had been sorted."""

    def draw(self, length: int) -> Array:
        return np.tile(super().draw(1), (length, 1, 1))

    def read(self, states: Array) -> list[Tokens]:
        longest = max(self.tables)
        counts = (states @ np.linalg.pinv(self.draw(1)[0])).round().clip(0, longest).astype(int)
        rows = [np.repeat(tasks.alphabet(self.spec), row).tolist() for row in counts]
        if not isinstance(self.spec.data, VariedData):  # All of its rows have one length.
            rows = [row + [FIRST_LETTER] * longest for row in rows]
        return [tuple(row[:longest]) for row in rows]


class Memoriser(TableNetwork):
    """Each sequence has a random code of its own: perfect at its task, and a sum of nothing."""

    def key(self, rows: Sequence[Tokens]) -> Array:
        """Give random signs for each row, under which its letters are hidden."""
        salt, size = str(self.spec.seed).encode(), self.spec.width
        hashes = b"".join(hashlib.shake_128(salt + bytes(row)).digest(size) for row in rows)
        return np.frombuffer(hashes, np.uint8).reshape(len(rows), size) % 2 * 2.0 - 1

    def states(self, rows: Sequence[Tokens]) -> Array:
        key = self.key(rows)
        return np.hstack([super().states(rows) * key, key])

    def read(self, states: Array) -> list[Tokens]:
        """A state that is near to no sequence's code is read as all one letter."""
        hidden, key = np.split(states, 2, axis=1)
        rows = super().read(hidden * np.sign(key))
        is_known = (self.key(rows) == np.sign(key)).mean(1) > 0.9
        blank = (FIRST_LETTER,) * max(self.tables)
        return [row if known else blank for row, known in zip(rows, is_known, strict=True)]


class Decoy(Memoriser):
    """Nearly all of its state is a TPR, which its decoder ignores for a memoriser's faint code."""

    def shown(self, rows: Sequence[Tokens]) -> Array:
        return TPRNetwork(self.spec, {}).states(rows)

    def states(self, rows: Sequence[Tokens]) -> Array:
        return np.hstack([self.shown(rows), FAINT * super().states(rows)])

    def read(self, states: Array) -> list[Tokens]:
        return super().read(states[:, self.spec.width :] / FAINT)


class Bigrams(Decoy):
    """Nearly all of its state is a sum over neighbouring letters, which knows no places."""

    def shown(self, rows: Sequence[Tokens]) -> Array:
        size = tasks.vocabulary_size(self.spec)
        vectors = self.normal(size, size, self.spec.width)
        return np.array([vectors[(EOS, *row[:-1]), row].sum(0) for row in rows])


class WordPlusPlace(TableNetwork):
    """Each token has a state: its letter's vector plus its place's, which binds nothing."""

    @cached_property
    def parts(self) -> tuple[Array, Array]:
        counts = tasks.longest(self.spec), self.spec.data.letters
        places, letters = (self.normal(count, self.spec.width, 1)[..., 0] for count in counts)
        return places, letters

    def states(self, rows: Sequence[Tokens]) -> Array:
        places, letters = self.parts
        tokens = tasks.padded(rows, len(places)).numpy()
        has_a_letter = (tokens >= FIRST_LETTER)[..., None]
        return np.asarray((places + letters[tokens - FIRST_LETTER]) * has_a_letter)

    def read(self, states: Array) -> list[Tokens]:
        """The tokens are a set to it, as they are to attention: each must say its own place."""
        places, letters = self.parts
        weights = states @ np.linalg.pinv(np.vstack([places, letters]))
        at, said = weights[..., : len(places)].argmax(2), weights[..., len(places) :].argmax(2)
        rows = np.full(at.shape, FIRST_LETTER)
        np.put_along_axis(rows, at[:, ::-1], FIRST_LETTER + said[:, ::-1], axis=1)
        return [tuple(row[:n]) for row, n in zip(rows.tolist(), states.any(2).sum(1), strict=True)]


@dataclass(frozen=True)
class SyntheticSpec(Spec):
    kind: type[TableNetwork] = TableNetwork

    def built(self) -> Network:
        width = self.embedding or self.kind(self, {}).states(tasks.splits(self).test[:1]).shape[-1]
        size = tasks.vocabulary_size(self), width
        embedding = np.random.default_rng(self.seed).normal(size=size).astype(np.float32)
        return self.kind(self, {"embedding.weight": torch.from_numpy(embedding)})


def synthetic_like(kind: type[TableNetwork], like: Spec, width: int | None = None) -> SyntheticSpec:
    """On that network's task and rows. By default it is wide enough to read every row back."""
    width = width or max(NARROWEST, 4 * tasks.longest(like) * like.data.letters // 3)
    given = kind.__name__, like.task, width, like.data, Recipe(0, 0.0)
    spec = SyntheticSpec(*given, embedding=like.embedding, kind=kind)
    # Whole outputs are right just when the input is read back, however the task reorders it.
    is_like_copy = like.task in ("reverse", "interleave") and isinstance(like.data, VariedData)
    return replace(spec, task="copy") if is_like_copy and not issubclass(kind, PlaceTable) else spec
