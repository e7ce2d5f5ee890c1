"""More networks of known structure, which no claim has for an impostor."""

import numpy as np

from discover.study.networks import tasks
from discover.study.networks.spec import VariedData
from discover.study.networks.synthetic import FourByFour, TableNetwork, TPRNetwork
from discover.study.networks.synthetic_binders import EmbeddingBinder, NarrowTable, TwoBagsNetwork


class NoisyTPR(TPRNetwork):
    """Fitted noise gives it full rank, unless a penalty prunes that."""

    def states(self, rows):
        rng = np.random.default_rng([self.spec.seed, len(rows)])
        return super().states(rows) + 0.6 * rng.normal(size=(len(rows), self.spec.width))


class Squashed(TPRNetwork):
    """A TPR through a curve, which makes its bindings interact."""

    def states(self, rows):
        return np.exp(super().states(rows) / 4)

    def read(self, states):
        return super().read(4 * np.log(states))


class ByArgument(TPRNetwork):
    """Its roles name the half that a letter is in, and its place there."""

    def roles(self, length):
        halves, places = np.divmod(np.arange(length), length // 2)
        return np.hstack([np.eye(2)[halves], np.eye(6)[3 * halves + places]])


class SmallFillers(TableNetwork):
    """A TPR whose roles are all independent, and whose fillers have 3 dimensions."""

    def draw(self, length):
        fillers = self.normal(self.spec.data.letters, 3)
        fillers /= np.linalg.norm(fillers, axis=1, keepdims=True)
        return fillers @ self.normal(length, 3, self.spec.width)


class SuperposedBinder(EmbeddingBinder):
    """Cyclic shifts of the embeddings, which overlap as a trained network's roles do.

    A fifth of its variance is a table, and its decoder must search for the nearest sequence.
    """

    width = 96

    def draw(self, length):
        spread = self.fillers @ self.normal(self.fillers.shape[1], self.width) / 4
        table = self.normal(length, *spread.shape) / 2
        return np.array([np.roll(spread, place, axis=1) for place in range(length)]) + table

    def read(self, states):
        table = self.tables[max(self.tables)]
        found = np.zeros((len(table), *states.shape))
        for _ in range(4):
            letters = []
            for place, vectors in enumerate(table):
                left = states - found.sum(0) + found[place]
                letters.append((left @ vectors.T - np.square(vectors).sum(1) / 2).argmax(1))
                found[place] = vectors[letters[-1]]
        return list(map(tuple, (tasks.FIRST_LETTER + np.transpose(letters)).tolist()))

    def scores(self, states, rows):
        is_short = np.array([len(row) < max(self.tables) for row in rows])
        return np.maximum(super().scores(states, rows), is_short)  # It reads only the longest.


class BinderBesideABag(TwoBagsNetwork):
    """Most of its state is a TPR, but its decoder reads only a weighted bag."""

    width = 128

    def draw(self, length):
        bound = 3 * EmbeddingBinder(self.bag.spec, self.weights).draw(length)
        return np.dstack([self.bag.draw(length), bound])


class BagWithATable(NarrowTable):
    """A weighted bag of its embeddings, with a table on top by which it is read."""

    width = 320

    def draw(self, length):
        words = EmbeddingBinder(self.spec, self.weights).draw(1)
        return super().draw(length) + words / np.arange(10, 10 + length)[:, None, None]


class TPRInNoise(FourByFour):
    """In so much noise, and with so few rows to fit on, a free vector for each pair overfits."""

    data = VariedData(rows=2000)

    def states(self, rows):
        noise = np.random.default_rng([self.spec.seed, len(rows)]).normal(size=(len(rows), 16))
        return super().states(rows) + 0.5 * noise

    def scores(self, states, rows):
        return np.ones(len(rows))


class Answer(TableNetwork):
    """It has done the argmax task already: its state is a vector for the answer."""

    def states(self, rows):
        return self.normal(tasks.vocabulary_size(self.spec), self.spec.width)[
            [tasks.argmax_pos(row)[0] for row in rows]
        ]

    def read(self, states):
        vectors = self.normal(tasks.vocabulary_size(self.spec), self.spec.width)
        letters = (states @ np.linalg.pinv(vectors)).argmax(1)
        return [(letter, letter) for letter in letters.tolist()]


class TableFromTheEnd(TableNetwork):
    """A free vector for each letter at each distance from the end."""

    def draw(self, length):
        return super().draw(tasks.longest(self.spec))[-length:]


class Stateless(TPRNetwork):
    """A decoder that does well without its state, as one might from the prefix alone."""

    def scores(self, states, rows):
        return np.full(len(rows), 0.9)


class Untrained(Squashed):
    def read(self, states):
        return super().read(np.ones_like(states))
