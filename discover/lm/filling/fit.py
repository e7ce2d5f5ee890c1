"""Fit the regression of every token to a stream of filled rows, which are read once."""

import copy
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from discover.lm.filling.frames import Filled
from discover.lm.filling.regression import Nested, Regression, Twins, folded
from discover.lm.filling.sites import Group, Sites
from discover.lm.filling.words import WordVectors
from discover.runs import arrays
from discover.runs.arrays import Array

NUMBERS_AT_ONCE, MOST_ROWS_AT_ONCE = 2**25, 2048
Cells = dict[Hashable, list[int]]  # The rows that have each


class Mean(NamedTuple):
    rows: int
    x: Array
    y: Array

    def joined(self, other: "Mean") -> "Mean":
        share = other.rows / (self.rows + other.rows)
        x, y = self.x + share * (other.x - self.x), self.y + share * (other.y - self.y)
        return Mean(self.rows + other.rows, x, y)


@dataclass(frozen=True)
class Read:
    """Filled rows with their states."""

    rows: Sequence[Filled]
    states: Array
    groups: dict[Group, Cells]


class Fit:
    """Each cell has a mean of its own, so the rest of a frame is no part of what is fitted."""

    def __init__(
        self, sites: Sites, vectors: WordVectors, rows: Sequence[Filled], choose: Sequence[Filled]
    ) -> None:
        self.sites, self.vectors = sites, vectors
        self.shape = sites.states(rows[:1]).shape[1:]  # Places, layers and width
        self.regressions: dict[Group, Regression] = {}
        self._means: dict[tuple[Group, Hashable], Mean] = {}
        self._nested: dict[Group, list[Nested]] = {}
        self._eased = 1.0
        for batch in self.batches(len(rows)):
            self._add(self.read(rows[batch]))
        self.choosing = self.read(choose)
        self._to_choose_on = {one: self.twins(self.choosing, one)[1] for one in self.regressions}

    def batches(self, count: int, copies: int = 1) -> Iterator[slice]:
        """Part so many rows, and no twins, so that `copies` of a batch's states have room."""
        most = min(NUMBERS_AT_ONCE // math.prod(self.shape) // copies, MOST_ROWS_AT_ONCE)
        size = 2 * max(1, most // 2)
        return (slice(start, start + size) for start in range(0, count, size))

    def read(self, rows: Sequence[Filled]) -> Read:
        states = arrays.zeros((len(rows), *self.shape), "f")
        for batch in self.batches(len(rows)):
            states[batch] = self.sites.states(rows[batch])
        return Read(rows, states, self._groups(rows))

    def _groups(self, rows: Sequence[Filled]) -> dict[Group, Cells]:
        found: dict[Group, Cells] = defaultdict(lambda: defaultdict(list))
        for number, row in enumerate(rows):
            for group, cell in self.sites.tokens(row).items():
                found[group][cell].append(number)
        return dict(found)

    def _features(self, rows: Sequence[Filled], group: Group, coordinates: Array) -> Array:
        words = [self.vectors.rows(list(map(row.fillers.get, group.roles))) for row in rows]
        return np.take(coordinates, np.array(words, int), axis=0).reshape(len(rows), -1)

    def _add(self, read: Read) -> None:
        for group, cells in read.groups.items():
            x, means = self._features(read.rows, group, self.vectors.coordinates), {}
            for cell, numbers in cells.items():
                y = read.states[numbers, group.place]
                mean = Mean(len(numbers), x[numbers].mean(0), y[0] + (y - y[0]).mean(0))
                means[group, cell], earlier = mean, self._means.get((group, cell))
                self._means[group, cell] = earlier.joined(mean) if earlier else mean
            if group.roles:
                if group not in self.regressions:
                    rivals, sizes = group.bags_beside_the_own_word, (x.shape[1], *self.shape[1:])
                    self.regressions[group] = Regression.empty(len(group.roles), rivals, *sizes)
                self.regressions[group].add(self.twins(read, group, means)[1])

    def twins(
        self, read: Read, group: Group, means: dict[tuple[Group, Hashable], Mean] | None = None
    ) -> tuple[Array, Twins]:
        """Give the numbers of the twins that have such a token. One that lacks it counts as 0."""
        means = means or self._means
        cells = {c: its for c, its in read.groups.get(group, {}).items() if (group, c) in means}
        pairs = np.unique([number // 2 for its in cells.values() for number in its]).astype(int)
        every_x = self._features(read.rows, group, self.vectors.coordinates)
        x = np.zeros((2 * len(pairs), every_x.shape[1]), "f")
        y = np.zeros((len(x), *self.shape[1:]), "f")
        for cell, numbers in cells.items():
            at = 2 * np.searchsorted(pairs, np.floor_divide(numbers, 2)) + np.mod(numbers, 2)
            x[at] = every_x[numbers] - means[group, cell].x
            y[at] = read.states[numbers, group.place] - means[group, cell].y
        return pairs, Twins(folded(x), folded(y))

    def eased(self, factor: float) -> "Fit":
        """Return the fit of the same sums, with penalties that are so many times weaker."""
        other = copy.copy(self)
        other._nested, other._eased = {}, factor
        return other

    def to_choose_on(self, group: Group, layer: int) -> Twins:
        return self._to_choose_on[group].at(layer)

    def nested(self, group: Group, layer: int) -> Nested:
        if group not in self._nested:
            solve, layers = self.regressions[group].nested, range(self.shape[1])
            with threadpool_limits(torch.get_num_threads(), user_api="blas"):  # The model is idle.
                self._nested[group] = [
                    solve(n, self.to_choose_on(group, n), eased=self._eased) for n in layers
                ]
        return self._nested[group][layer]

    def errors(self, read: Read) -> Array:
        """Return (2, places, layers): the squared error of the cells' means, and of the TPR."""
        sums = np.zeros((2, *self.shape[:2]))
        for batch in self.batches(len(read.rows), copies=3):
            for total, model in zip(sums, (None, Nested.tpr), strict=True):
                left = read.states[batch] - self.encode(read.rows[batch], model)
                total += np.einsum("rplw,rplw->pl", left, left)
        return sums / len(read.rows)

    def knows(self, row: Filled) -> bool:
        return all(token in self._means for token in self.sites.tokens(row).items())

    def encode(
        self,
        rows: Sequence[Filled],
        model: Callable[[Nested, Array], Array] | None,
        coordinates: Array | None = None,
        own_word_alone: bool = False,
    ) -> Array:
        """Give the states that a model predicts, or with none the cells' means."""
        coordinates = self.vectors.coordinates if coordinates is None else coordinates
        states = np.zeros((len(rows), *self.shape), "f")
        for group, cells in self._groups(rows).items():
            x = self._features(rows, group, coordinates)
            for cell, numbers in cells.items():
                x[numbers] -= self._means[group, cell].x
                states[numbers, group.place] = self._means[group, cell].y
            if own_word_alone:
                x *= np.repeat(np.arange(len(group.roles)) == group.own, coordinates.shape[1])
            every = [number for numbers in cells.values() for number in numbers]
            for layer in range(self.shape[1]) if model and group.roles else ():
                assert model
                states[every, group.place, layer] += model(self.nested(group, layer), x[every])
        return states
