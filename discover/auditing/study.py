"""One network's data, with its role scheme chosen and its rows ready to be scored."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from discover.adapters.vectors import Vectors
from discover.auditing.splitting import Split, deal, sequence_numbers
from discover.experiments.controls import r2, shuffled
from discover.tpr.fitting import fit
from discover.tpr.inputs import Array
from discover.tpr.model import TPR
from discover.tpr.problem import DENSE_PAIRS
from discover.tpr.roles import SCHEMES

BAG, GIVEN = "bag-of-words", "given roles"
Symbols = tuple[Hashable, ...]
# Rows are held as (role, filler) pairs, so that given roles need no path of their own.
Pairs = list[tuple[Hashable, Hashable]]
Binder = Callable[[int, Symbols], Pairs]  # A row's number, and its symbols or an edit of them


class CannotTest(Exception):
    """These data cannot support one of the audit's tests. The others go on."""


def binder(vectors: Vectors, scheme: str) -> Binder:
    def bind(row: int, symbols: Symbols) -> Pairs:
        roles = (
            vectors.labels[row] if scheme == GIVEN and vectors.labels else SCHEMES[scheme](symbols)
        )
        return list(zip(roles, symbols, strict=True))

    return bind


def bound(vectors: Vectors, scheme: str, rows: Array) -> list[Pairs]:
    bind = binder(vectors, scheme)
    return [bind(row, vectors.sequences[row]) for row in rows]


@dataclass(frozen=True)
class Study:
    vectors: Vectors
    split: Split  # Without the test rows that have a role or filler which the fit never saw
    scheme: str
    fits: dict[str, TPR]  # At full rank, by scheme
    choice: dict[str, float]  # Each scheme's R² on the rows to choose on
    unknown: int
    blocks: int
    rng: np.random.Generator

    @classmethod
    def of(
        cls,
        vectors: Vectors,
        split: Split,
        schemes: Sequence[str],
        blocks: int,
        rng: np.random.Generator,
    ) -> "Study":
        states, fits, choice = vectors.states, {}, {}
        for part in (split.fit, split.choose, split.test):
            if not np.ptp(states[part], axis=0).any():
                raise ValueError(f"the states of {vectors.name} do not vary from row to row")
        for scheme in schemes:
            rows = bound(vectors, scheme, split.fit)
            pairs = len({pair for row in rows for pair in row})
            # More unknowns than rows would take long to solve, and could only memorise.
            if scheme in ("wickel", "tree") and pairs > max(DENSE_PAIRS, len(rows)):
                continue
            fits[scheme] = fit(rows, states[split.fit], None)
            encoded = fits[scheme].encode(bound(vectors, scheme, split.choose), unseen="skip")
            choice[scheme] = r2(encoded, states[split.choose])
        # Rounded, so that of schemes which differ by rounding alone the simpler, earlier one wins.
        best = max(
            (name for name in choice if name != BAG), key=lambda name: round(choice[name], 6)
        )
        known = fits[best].knows(bound(vectors, best, split.test))
        kept = replace(split, test=split.test[known])
        return cls(vectors, kept, best, fits, choice, int((~known).sum()), blocks, rng)

    @property
    def tpr(self) -> TPR:
        return self.fits[self.scheme]

    def pairs(self, rows: Array, scheme: str | None = None) -> list[Pairs]:
        return bound(self.vectors, scheme or self.scheme, rows)

    def states(self, rows: Array) -> Array:
        return np.asarray(self.vectors.states[rows], dtype=float)

    def predicted(self, scheme: str) -> Array:
        return self.fits[scheme].encode(self.pairs(self.split.test, scheme), unseen="skip")

    def controls(self) -> dict[str, Array]:
        """Test states as predicted by fits that know less than the best scheme does."""
        split, bind = self.split, binder(self.vectors, self.scheme)

        def scrambled(rows: Array) -> list[Pairs]:
            return [bind(i, tuple(shuffled(self.vectors.sequences[i], self.rng))) for i in rows]

        states = self.states(split.fit)
        mismatched = fit(shuffled(self.pairs(split.fit), self.rng), states, None)
        # Roles can reveal a sequence's length, and so beat a bag of words without any order.
        orderless = fit(scrambled(split.fit), states, None)
        return {
            "shuffled symbols": mismatched.encode(self.pairs(split.test), unseen="skip"),
            "bag of words": self.predicted(BAG),
            "scrambled order": orderless.encode(scrambled(split.test), unseen="skip"),
        }

    def averager(self, rows: Array) -> Callable[[Array], Array]:
        """A function from one value per row to its mean in each block."""
        numbers = sequence_numbers([self.vectors.sequences[row] for row in rows])
        if len(set(numbers)) < max(self.blocks, 2):
            raise CannotTest(f"only {len(set(numbers))} distinct held-out sequences can be scored")
        blocks = deal(numbers, self.blocks, self.rng)
        return lambda values: np.bincount(blocks, values) / np.bincount(blocks)

    def scorer(self, rows: Array) -> Callable[..., Array]:
        """A function from predicted states to each block's R², against the variance of all rows."""
        average, real = self.averager(rows), self.states(rows)
        variance = real.var(0).sum()
        if not variance:
            raise CannotTest("the held-out states do not vary")
        return lambda predicted, real=real: (
            1 - average(np.square(real - predicted).sum(1)) / variance
        )
