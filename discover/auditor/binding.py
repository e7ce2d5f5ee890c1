"""The test of binding on one network: which test applies, its scores, and the state's parts."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from discover.auditor.analyses.estimators import counts_of, labels_of
from discover.auditor.analyses.geometry import MOST_ROLES, Grid, agreement
from discover.auditor.analyses.holdout import Sample, generator, sample_of
from discover.auditor.analyses.new_words import (
    BLOCKS,
    WORDS_PER_DIMENSION,
    Gains,
    NewWords,
    dimensions,
)
from discover.auditor.analyses.scores import r2
from discover.auditor.network import AuditedNetwork
from discover.auditor.splitting import distinct, first_copies
from discover.auditor.subjects import CannotTest
from discover.runs.arrays import Array
from discover.tpr.counts import Counts, count_labelled
from discover.tpr.fixed_fillers import FillerTable
from discover.tpr.word_maps import Design

OWN_ROWS = 10  # A word's own vector is read off the states if so many fit rows have it.
OWN_WORDS, OWN_DIMS = 1000, 128  # They bound the time.


class Test(NamedTuple):
    """The terms of a comparison that can decide the claim."""

    name: str
    scale: str
    bar: float
    why: str
    unit: str = ""


BEYOND_BAGS = Test(
    "beyond bags",
    "the variance that roles add to a weighted bag and to a fit that is blind to order",
    0.01,
    "under a hundredth of the variance could be the luck of one fit.",
)
ON_NEW_WORDS = BEYOND_BAGS._replace(
    name="new words",
    scale="the variance that a TPR adds to a weighted bag, on new words",
    unit="word block",
)
BY_GEOMETRY = Test(
    "geometry",
    "the correlation of the words' likenesses between roles",
    0.04,
    "on pilot seeds tables typically got 0 or less, and the faintest textbook code 0.17.",
    "word",
)
TESTS = BEYOND_BAGS, ON_NEW_WORDS, BY_GEOMETRY


@dataclass(frozen=True, eq=False)
class Binding:
    """Both tests have all of the network's rows, since the chance that matters is in the words."""

    network: AuditedNetwork

    @cached_property
    def sample(self) -> Sample:
        """Return one row of each sequence. Copies share their noise, and would count as more."""
        rows = [row for sample in self.network.samples for row in sample.rows]
        return sample_of(self.network.subject, [rows[number] for number in first_copies(rows)])

    @cached_property
    def counts(self) -> Counts:
        """Count the pairs. Words that were given the same vector are one word."""
        scheme, rows, given = self.network.tpr.scheme, self.sample.rows, self.network.word_vectors
        if not given:
            return counts_of(scheme, rows)
        _, first, twins = np.unique(given.vectors, axis=0, return_index=True, return_inverse=True)
        name = dict(
            zip(given.fillers, [given.fillers[i] for i in first[twins.ravel()]], strict=True)
        )
        symbols = [[name[symbol] for symbol in row.symbols] for row in rows]
        return count_labelled(labels_of(scheme, rows), symbols)

    @cached_property
    def projected(self) -> Array:
        return self.network.projection(self.sample.states)

    @cached_property
    def new_words(self) -> NewWords | None:
        """Return the test on new words, if there are word vectors, and words enough for them."""
        fillers = self.network.word_vectors
        return self._on(fillers.design(self.counts, has_offsets=True)) if fillers else None

    def _on(self, design: Design) -> NewWords | None:
        return NewWords.of(design, generator(self.network.seed, "new words"))

    @cached_property
    def grid(self) -> Grid:
        grid = Grid.of(self.counts)
        return grid.without_twins(self._table(grid))

    def _table(self, grid: Grid) -> Array:
        """A projection would blur the geometry, so the table has the whole width."""
        projection = self.network.projection
        return projection.evened(grid.table(self.sample.states[grid.rows] / projection.unit))

    @cached_property
    def geometry(self) -> Array:
        table = self._table(self.grid)
        if min(map(dimensions, table)) > 2 * table.shape[2]:
            raise CannotTest(
                "each word has a direction of its own, as in a one-hot code. No word is then more "
                "like one word than another, and a TPR and a table are the same thing"
            )
        return agreement(self.grid, table)

    @cached_property
    def gains(self) -> Gains | None:
        """Score new words by the given vectors, or else by vectors that are read off the states."""
        test = self.new_words or self._on_own_vectors()
        return test.gains(self.projected) if test else None

    def _on_own_vectors(self) -> NewWords | None:
        """A common word's own vector is what its vectors in the commonest roles share."""
        network, counts = self.network, self.counts
        seen = counts.matrix[: len(distinct(network.samples[0].rows))].getnnz(0)
        roles = _commonest(counts.pair_roles, seen, least=1)[:MOST_ROLES]
        words = _commonest(counts.pair_fillers, seen, least=OWN_ROWS)[:OWN_WORDS]
        if len(words) < BLOCKS:
            return None
        names = [counts.roles[i] for i in roles], [counts.fillers[i] for i in words]
        grid = network.projection.evened(network.as_given.fitted(network.tpr).grid(*names))
        flat = grid.reshape(len(grid), -1)
        own = np.tensordot(np.linalg.eigh(flat @ flat.T)[1][:, -1], grid, 1)
        if not 0 < WORDS_PER_DIMENSION * dimensions(own) <= min(len(words), OWN_DIMS):
            return None
        basis = FillerTable(tuple(words), own).basis[:, :OWN_DIMS]
        coordinates = np.zeros((len(counts.fillers), basis.shape[1]))
        coordinates[words] = own @ basis
        return self._on(Design(counts, coordinates, has_offsets=True))

    @cached_property
    def parts(self) -> dict[str, Array]:
        """Split the variance, for each block of test rows and of new words."""
        network, gains = self.network, self.gains
        whole = np.atleast_1d(r2(network.holdout, network.tpr))
        if self.new_words and gains:
            words, weights = gains.words, gains.weights
        else:
            words = np.atleast_1d(r2(network.holdout, network.bag))
            weights = r2(network.holdout, network.weighted_bag) - words
        binding = gains.binding if gains else np.zeros_like(whole)
        names = "words", "weights", "binding"
        found = dict(zip(names, np.broadcast_arrays(words, weights, binding), strict=True))
        # What new words show is scaled up to all words, and may overshoot. The claim's part stays.
        room = max(float(np.median(whole)), 0)
        for name in names[::-1] if self.new_words else names:
            typical = max(float(np.median(found[name])), 0)
            found[name] = found[name] * (room / typical if typical > room else 1)
            room -= min(typical, room)
        return found | {"table": whole - sum(found.values()), "rest": 1 - whole}

    @cached_property
    def shares(self) -> dict[str, float]:
        return typical_shares(self.parts)

    @property
    def scores(self) -> Array:
        return self.gains.binding if self.new_words and self.gains else self.geometry

    @cached_property
    def scored(self) -> Counts:
        """Return the rows that the test reads."""
        return self.counts if self.new_words else self.counts.take(self.grid.rows)

    def score(self, states: Array) -> Array:
        """Give other states of those rows the same test."""
        if self.new_words:
            return self.new_words.gains(states).binding
        return agreement(self.grid, self.grid.table(states))

    def outputs_right(self) -> Array:
        """Decode the TPR, its three baselines and the real states, for each block of new words."""
        assert self.new_words
        states, subject = self.sample.states, self.network.decoded.subject
        answers, rng = subject.answers(self.sample.rows), generator(self.network.seed, "tuned bag")

        def partly_right(tried: Array, numbers: Array) -> Array:
            return subject.partly_right(tried, [answers[number] for number in numbers])

        right, counted = np.zeros((BLOCKS, 5)), np.zeros((BLOCKS, 1))
        for numbers, blocks, *arms in self.new_words.encoded(
            states, self.projected, partly_right, rng
        ):
            rows = [self.sample.rows[number] for number in numbers]
            scores = [subject.run(arm, rows, rows) for arm in (*arms, states[numbers])]
            np.add.at(right, blocks, np.transpose(scores))
            np.add.at(counted, blocks, 1)
        return np.transpose(right / counted.clip(1))


def typical_shares(by_block: Mapping[str, Array]) -> dict[str, float]:
    """Return the typical block's parts, which add up to 1."""
    found = {name: float(np.median(part).clip(0, 1)) for name, part in by_block.items()}
    found["table"] = max(0.0, 1 - sum(found.values()) + found["table"])
    return {name: share / sum(found.values()) for name, share in found.items()}


def _commonest(ids: Array, seen: Array, least: int) -> Array:
    counts = np.bincount(ids, seen)
    return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= least)]
