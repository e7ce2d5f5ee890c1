"""Networks of known structure, with decoders that need no training. Each has eight letters."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch

from discover.networks import tasks
from discover.networks.network import Network
from discover.networks.spec import VariedData

LETTERS, WIDTH = 8, 64


@dataclass(frozen=True)
class PairTable(Network):
    """The state is a sum of one vector for each (place, length, letter), each drawn on its own."""

    def draw(self, length):
        """(places, letters, width) for rows of this length."""
        return self.normal(length, LETTERS, WIDTH)

    def normal(self, *shape):
        """The same shape gives the same numbers, so that lengths can share a table."""
        return np.random.default_rng([self.spec.seed, *shape]).normal(size=shape)

    @cached_property
    def tables(self):
        return {length: self.draw(length) for length in set(map(len, self.splits.train))}

    def summed(self, letters):
        places = np.arange(letters.shape[-1])
        return self.tables[len(places)][places, letters].sum(-2)

    def states(self, rows):
        states = [self.summed(np.subtract(row, tasks.FIRST_LETTER)) for row in rows]
        return np.array(states, np.float32).astype(float)  # Rounded as a network's are

    def read(self, states):
        """The nearest letter in each place's own subspace, at the length that fits best."""
        readings, errors = [], []
        for table in self.tables.values():
            weights = states @ np.linalg.pinv(table.reshape(-1, table.shape[2]), rcond=1e-8)
            weights = weights.reshape(len(states), -1, LETTERS)
            grams = table @ table.swapaxes(1, 2)
            closeness = np.einsum("spa,pab->spb", weights, grams) - grams.diagonal(0, 1, 2) / 2
            letters = closeness.argmax(2)
            readings.append((letters + tasks.FIRST_LETTER).tolist())
            errors.append(np.square(self.summed(letters) - states).sum(1))
        return [tuple(readings[best][i]) for i, best in enumerate(np.argmin(errors, axis=0))]

    def _predict(self, states, fed):
        said = tasks.targets(self.spec, self.read(np.asarray(states)))[:, 1:]
        return torch.nn.functional.pad(said, (0, 12), value=tasks.EOS)[:, : fed.shape[1]]


class TPR(PairTable):
    """Up to 21 roles in 6 dimensions."""

    def roles(self, length):
        return np.linalg.qr(self.normal(6, length))[0].T

    def draw(self, length):
        roles = self.roles(length)
        return np.tensordot(roles, self.normal(roles.shape[1], LETTERS, WIDTH, 1)[..., 0], 1)


class NoisyTPR(TPR):
    """Fitted noise gives it full rank, unless a penalty prunes that."""

    def states(self, rows):
        rng = np.random.default_rng([self.spec.seed, len(rows)])
        return super().states(rows) + 0.6 * rng.normal(size=(len(rows), WIDTH))


class Squashed(TPR):
    """A TPR through a curve, which makes its bindings interact."""

    def states(self, rows):
        return np.exp(super().states(rows) / 4)

    def read(self, states):
        return super().read(4 * np.log(states))


class ByArgument(TPR):
    """Its roles name the half that a letter is in, and its place there."""

    def roles(self, length):
        halves, places = np.divmod(np.arange(length), length // 2)
        return np.hstack([np.eye(2)[halves], np.eye(6)[3 * halves + places]])


class SmallFillers(PairTable):
    """A TPR whose roles are all independent, and whose fillers have 3 dimensions."""

    def draw(self, length):
        fillers = self.normal(LETTERS, 3)
        return fillers / np.linalg.norm(fillers, axis=1, keepdims=True) @ self.normal(length, 3, 64)


class FourByFour(PairTable):
    """A TPR of role dim 4 and filler dim 4, in 16 dimensions."""

    def draw(self, length):
        roles, fillers = (np.linalg.qr(self.normal(count, 4))[0] for count in (length, LETTERS))
        return np.einsum("pr,af->parf", roles, fillers).reshape(length, LETTERS, 16)


class NarrowPairTable(PairTable):
    def draw(self, length):
        return self.normal(length, LETTERS, 16)


class Bag(PairTable):
    """Counts of letters. It can only answer as if the input had been sorted."""

    def draw(self, length):
        return np.tile(np.eye(LETTERS), (length, 1, 1))

    def read(self, states):
        counts = states.round().clip(0, 10).astype(int)
        rows = [np.repeat(np.arange(LETTERS) + tasks.FIRST_LETTER, row).tolist() for row in counts]
        longest = max(self.tables)
        if not isinstance(self.spec.data, VariedData):  # All of its rows have one length.
            rows = [row + [tasks.FIRST_LETTER] * longest for row in rows]
        return [tuple(row[:longest]) for row in rows]


@dataclass(frozen=True)
class Lookup(PairTable):
    """A random vector for each whole sequence: perfect at its task, with no structure at all."""

    known: dict = field(default_factory=dict)

    def states(self, rows):
        for row in rows:
            if row not in self.known:
                self.known[row] = np.random.default_rng([self.spec.seed, *row]).normal(size=32)
        return np.array([self.known[row] for row in rows])

    def read(self, states):
        rows, vectors = list(self.known), np.array(list(self.known.values()), dtype=np.float32)
        closeness = states.astype(np.float32) @ vectors.T - np.square(vectors).sum(1) / 2
        return [rows[i] for i in closeness.argmax(1)]


class Stateless(TPR):
    """A decoder that does well without its state, as one might from the prefix alone."""

    def scores(self, states, rows):
        return np.full(len(rows), 0.9)


class Untrained(Squashed):
    def read(self, states):
        return super().read(np.ones_like(states))
