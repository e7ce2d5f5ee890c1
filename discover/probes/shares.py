"""Gains in R² as shares of what a simpler account leaves, which mean the same on any states."""

import numpy as np

from discover.probes.study import Score

# Of the variance. Less than this is rounding, which nothing should be credited with explaining.
LEAST_LEFT = 1e-4


def share(r2: Score, simpler: Score) -> Score:
    return (r2 - simpler) / np.maximum(1 - simpler, LEAST_LEFT)
