"""A few columns that stand for wide states, and in which no loud direction drowns the rest."""

from dataclasses import dataclass

import numpy as np

from discover.runs.arrays import Array
from discover.tpr.counts import Counts
from discover.tpr.errors import share
from discover.tpr.ridge import rows_to_tune_on, tuning
from discover.tpr.tables import members

WIDTH = 64  # It bounds the time.
LARGE = 30_000  # Bindings. So many make up for half of that width, which halves the time.
SAMPLE = 4000  # Rows
WORTH_EVENING = 0.1  # A gain in R² and in the roles' share together
FARTHEST = 10  # Times as far from the middle as 19 rows of 20 are


def is_ordinary(states: Array) -> Array:
    """Mark the rows that are not so far out that a few of them would decide every fit."""
    middle = np.median(states[:: -(-len(states) // SAMPLE)], axis=0)
    distances = np.linalg.norm(states - middle, axis=1)
    return np.asarray(distances <= (FARTHEST * np.quantile(distances, 0.95) or np.inf))


@dataclass(frozen=True)
class Projection:
    """The leading principal directions, then random ones that stand for all the rest."""

    middle: Array
    axes: Array
    principal: int
    scales: Array  # Of each column. Under 1 where it was evened out.
    unit: float

    @classmethod
    def of(
        cls, counts: Counts, states: Array, rng: np.random.Generator, width: int = 0
    ) -> "Projection":
        width = width or (WIDTH // 2 if counts.matrix.nnz > LARGE else WIDTH)
        some = slice(None, None, -(-len(states) // SAMPLE))
        middle = states[some].mean(0)
        centred = states[some] - middle
        unit = float(centred.std()) or 1.0
        centred /= unit
        at_random = width // 6 * 3 if len(middle) > width else 0
        axes = np.linalg.qr(rng.normal(size=(len(middle), min(len(middle), width) - at_random)))[0]
        for _ in range(3 if at_random else 0):
            axes = np.linalg.qr(centred.T @ (centred @ axes))[0]
        axes = axes @ np.linalg.eigh((centred @ axes).T @ (centred @ axes))[1][:, ::-1]
        rest = rng.normal(size=(len(middle), at_random)) / max(at_random, 1) ** 0.5
        every_axis = np.hstack([axes, rest - axes @ (axes.T @ rest)])
        scales = _evening(counts.take(some), centred @ every_axis, axes.shape[1])
        return cls(middle, every_axis, axes.shape[1], scales, unit)

    def __call__(self, states: Array) -> Array:
        return np.asarray((states - self.middle) @ (self.axes * self.scales / self.unit))

    def evened(self, changes: Array) -> Array:
        """Scale the loud directions down, and keep the whole width."""
        loud = self.axes[:, self.scales < 1]
        return np.asarray(changes - changes @ loud * (1 - self.scales[self.scales < 1]) @ loud.T)

    def weights(self, blocks: int) -> Array:
        """(blocks, columns). Each block has random columns of its own, so their luck shows."""
        weights = np.ones((blocks, len(self.scales)))
        owners = np.arange(len(self.scales) - self.principal) % blocks
        is_own = owners == np.arange(blocks)[:, None]
        weights[:, self.principal :] = is_own * len(owners) / is_own.sum(1, keepdims=True).clip(1)
        return weights


def _evening(counts: Counts, columns: Array, principal: int) -> Array:
    """Scale the loudest directions down, if they drown what the symbols add."""
    variances = columns.var(0)
    caps = variances[:principal][variances[:principal] > 1e-14 * variances.max()]
    aside = rows_to_tune_on(counts.matrix)
    if len(caps) < 2 or aside.all():
        return np.ones(len(variances))
    loudness = np.maximum(variances, np.median(caps))
    left = columns / np.sqrt(loudness)
    errors = [np.square(left[aside]).mean(0)]
    for features in (counts.matrix @ members(counts.pair_fillers), counts.matrix):
        left = left - tuning(features, left, aside)[0].predict(features)
        errors.append(np.square(left[aside]).mean(0))
    squares = np.minimum(1, caps[:, None] / (variances + 1e-300))  # For each cap, of the scales
    squares[:, principal:] = 1
    whole, by_a_bag, by_pairs = (squares @ (error * loudness) + 1e-300 for error in errors)
    heard = 1 - by_pairs / whole + share(1 - by_pairs / whole, 1 - by_a_bag / whole)
    best = heard.argmax() if heard.max() > heard[0] + WORTH_EVENING else 0
    return np.asarray(np.sqrt(squares[best]))
