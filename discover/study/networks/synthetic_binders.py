"""Networks of known structure whose states are made from their symbols' embeddings."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from discover.runs.arrays import Array
from discover.study.networks import tasks
from discover.study.networks.synthetic import FAINT, NARROWEST, TableNetwork
from discover.study.networks.tasks import FIRST_LETTER, Tokens

FADING = 0.2  # From one place to the next. Each symbol then stands out above all that follow.


class EmbeddingBinder(TableNetwork):
    """Each place is a linear map of the symbol's embedding."""

    @property
    def fillers(self) -> Array:
        return self.embeddings[FIRST_LETTER:]

    def draw(self, length: int) -> Array:
        return np.asarray(
            self.fillers @ self.normal(length, self.fillers.shape[1], self.spec.width)
        )


class BinderOfOtherVectors(EmbeddingBinder):
    """It binds as well, but its fillers owe nothing to its embeddings."""

    @property
    def fillers(self) -> Array:
        return self.normal(*super().fillers.shape)


class NarrowTable(TableNetwork):
    """A lookup table by place. Its decoder peels the pairs off, so it needs few dimensions."""

    def draw(self, length: int) -> Array:
        return super().draw(tasks.longest(self.spec))[:length]

    def read(self, states: Array) -> list[Tokens]:
        """Take out the nearest symbol, and listen to what is left until that is nothing."""
        left, letters = np.array(states), []
        for vectors in self.tables[max(self.tables)]:
            closeness = left @ vectors.T - np.square(vectors).sum(1) / 2
            is_there = closeness.max(1) > 0
            letters.append(np.where(is_there, FIRST_LETTER + closeness.argmax(1), tasks.PAD))
            left -= vectors[closeness.argmax(1)] * is_there[:, None]
        return [tuple(row[row != tasks.PAD].tolist()) for row in np.transpose(letters)]


class WeightedBagNetwork(NarrowTable):
    """A place only scales its symbol's embedding, and the decoder tells places by loudness."""

    def draw(self, length: int) -> Array:
        vectors = EmbeddingBinder(self.spec, self.weights).draw(1)
        return np.asarray(FADING ** np.arange(length)[:, None, None] * vectors)


class TwoBagsNetwork(WeightedBagNetwork):
    """Beside the weighted bag that it reads is a plain one. No single bag fits both."""

    @cached_property
    def bag(self) -> WeightedBagNetwork:
        return WeightedBagNetwork(replace(self.spec, width=self.spec.width // 2), self.weights)

    def draw(self, length: int) -> Array:
        weighted = self.bag.draw(length)
        return np.dstack([weighted, np.broadcast_to(weighted[0] / 2, weighted.shape)])

    def read(self, states: Array) -> list[Tokens]:
        return self.bag.read(states[:, : self.bag.spec.width])


class IgnoredBinder(NarrowTable):
    """Nearly all of its state is a TPR, which its decoder ignores for a faint lookup table."""

    @cached_property
    def shown(self) -> EmbeddingBinder:
        return EmbeddingBinder(replace(self.spec, width=NARROWEST), self.weights)

    def states(self, rows: Sequence[Tokens]) -> Array:
        return np.hstack([self.shown.states(rows), FAINT * super().states(rows)])

    def read(self, states: Array) -> list[Tokens]:
        return super().read(states[:, NARROWEST:] / FAINT)
