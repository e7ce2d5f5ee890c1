"""States evened out, so that no few values, dimensions or directions decide."""

from dataclasses import dataclass

import numpy as np

from discover.tpr.inputs import Array

TRIMMED = 0.01  # At each end, when a dimension's spread is measured
FARTHEST = 12  # Spreads from the middle, past which a value is clipped
ROGUE = 10  # Times the usual spread, past which a dimension is worth a note
LARGEST_SHARE = 0.2  # Of the variance, for any one direction
MOST_SHRINKING = 1e-6  # Of a direction's variance
SAMPLE = 4000  # Rows


def sketch(width: int, narrower: int, rng: np.random.Generator) -> Array | None:
    """A random projection. It keeps a TPR a TPR, and shares of variance nearly as they were."""
    return np.linalg.qr(rng.normal(size=(width, narrower)))[0] if width > narrower else None


@dataclass(frozen=True)
class View:
    middle: Array
    spread: Array
    projection: Array
    rogue_dimensions: int

    @classmethod
    def of(cls, states: Array, narrower: int, rng: np.random.Generator) -> "View":
        """From the fit rows' states. Wider ones are projected to `narrower` dimensions."""
        states = np.asarray(states[:: -(-len(states) // SAMPLE)], dtype=float)
        low, middle, high = np.quantile(
            states, [TRIMMED, 0.5, 1 - TRIMMED], axis=0, method="nearest"
        )
        spread = states.clip(low, high).std(0)
        spread = spread if spread.any() else states.std(0)
        usual = np.quantile(spread[spread > 0], 0.5, method="lower") if spread.any() else 1.0
        rogues = int((spread > ROGUE * usual).sum())
        # A quiet dimension is never made louder: it may hold nothing but rounding.
        spread = np.maximum(spread, usual)

        width = states.shape[1]
        narrow = sketch(width, narrower, rng)
        narrow = np.eye(width) if narrow is None else narrow
        seen = cls(middle, spread, narrow, rogues).of_states(states)
        variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(seen.T)))
        return cls(middle, spread, narrow @ directions * _shrinking(variances), rogues)

    def clipped(self, states: Array) -> Array:
        reach = FARTHEST * self.spread
        return np.asarray(states.clip(self.middle - reach, self.middle + reach))

    def of_states(self, states: Array) -> Array:
        return np.asarray((self.clipped(states) - self.middle) / self.spread @ self.projection)

    def count_clipped(self, states: Array) -> int:
        return int((np.abs(states - self.middle) > FARTHEST * self.spread).sum())


def _shrinking(variances: Array) -> Array:
    """A factor for each direction, so that none has more than its largest share."""
    largest_share = max(LARGEST_SHARE, 2 / len(variances))
    most = variances.max()
    for _ in range(100):
        most = min(most, largest_share * np.minimum(variances, most).sum())
    most = max(most, MOST_SHRINKING * variances.max(), 1e-300)
    return np.asarray(np.sqrt(most / np.maximum(variances, most)))
