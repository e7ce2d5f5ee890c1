"""A subject with its rows: some to fit descriptions on, and others to score them on."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Generic, Protocol, TypeVar, cast

import numpy as np

from discover.plumbing import spill
from discover.subjects.splitting import deal, distinct
from discover.subjects.subject import CannotTest, Row, Subject
from discover.tpr.inputs import Array

# One number for a study as a whole. Otherwise one for each block of its rows, or for each seed.
Score = float | Array
NUMBERS_PER_BATCH = 2**25  # Of states. A subject with one site seldom needs a second batch.


class Encoder(Protocol):
    """A fitted description. It sees the symbols alone."""

    def encode(self, rows: Sequence[Row]) -> Array: ...


S = TypeVar("S", bound=Subject, covariant=True)
E = TypeVar("E", bound=Encoder, covariant=True)
T = TypeVar("T")


class Description(Protocol[E]):
    """An account of the states that is yet to be fitted. It must be hashable."""

    def fit(self, sample: "Sample", rng: np.random.Generator) -> E: ...


@dataclass(frozen=True, eq=False)
class Sample:
    rows: Sequence[Row]
    states: Array
    _made: dict[object, object] = field(default_factory=dict, init=False, repr=False)

    def where(self, keep: Callable[[Row], object]) -> "Sample":
        return self.take(np.array([bool(keep(row)) for row in self.rows], dtype=bool))

    def take(self, which: Array | Sequence[int]) -> "Sample":
        """By a mask, or by row numbers."""
        numbers = np.arange(len(self.rows))[which]
        return Sample([self.rows[number] for number in numbers], spill.taken(self.states, numbers))

    def batches(self) -> Iterator[slice]:
        """The states of many sites may be on disk, and fit in memory only a few rows at a time."""
        size = max(1, NUMBERS_PER_BATCH // max(1, math.prod(self.states.shape[1:])))
        return (slice(start, start + size) for start in range(0, len(self.rows), size))

    def once(self, key: object, make: Callable[[], T]) -> T:
        """What several probes derive from these rows, such as a fit, is made only once."""
        if key not in self._made:
            self._made[key] = make()
        return cast(T, self._made[key])


@dataclass(frozen=True, eq=False)
class Study(Generic[S]):
    subject: S
    fit: Sample
    test: Sample
    rng: np.random.Generator  # For controls
    blocks: int = 1  # With more, every score is given for each of so many disjoint sets of rows

    def fitted(self, description: Description[E]) -> E:
        return self.fit.once(description, lambda: description.fit(self.fit, self.rng))

    def predicted(self, description: Description[Encoder]) -> Array:
        """The test rows' states, as the description gives them."""
        return self.fitted(description).encode(self.test.rows)

    def scoring(self, test: Sample) -> "Study[S]":
        """The same fits, with other rows to score them on."""
        return replace(self, test=test)

    def with_states(self, fit_states: Array, test_states: Array) -> "Study[S]":
        """The same rows and blocks, with planted states in place of the subject's."""
        fit = Sample(self.fit.rows, fit_states)
        return replace(self, fit=fit, test=Sample(self.test.rows, test_states))

    def average(self, by_row: Array) -> Score:
        """The mean of a value for each test row."""
        if self._block_of_row is None:
            return float(by_row.mean())
        return np.asarray(np.bincount(self._block_of_row, by_row) / np.bincount(self._block_of_row))

    def average_by_batch(self, by_row: Callable[[slice], Array]) -> Score:
        self.check_rows()
        return self.average(np.concatenate(list(map(by_row, self.test.batches()))))

    def check_rows(self) -> None:
        count = len(distinct(self.test.rows))
        if count < max(self.blocks, 2):
            raise CannotTest(f"only {count} distinct held-out sequences can be scored")

    @cached_property
    def _block_of_row(self) -> Array | None:
        self.check_rows()
        # The same rows are always dealt alike, so that any two scores on them are paired by block.
        rng = np.random.default_rng(0)
        return deal(self.test.rows, self.blocks, rng) if self.blocks > 1 else None


def sample_of(subject: Subject, rows: Sequence[Row]) -> Sample:
    return Sample(rows, subject.states(rows))
