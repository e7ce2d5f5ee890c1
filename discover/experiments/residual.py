"""What a TPR leaves unexplained, and whether pairs of bindings explain it."""

from itertools import combinations
from typing import Any

import numpy as np

from discover.experiments.controls import r2
from discover.experiments.sample import Sample
from discover.networks.network import Network
from discover.networks.tasks import Tokens
from discover.tpr.fitting import fit
from discover.tpr.inputs import Array

# Shorter sequences are too few to determine their pairs, even for an exact TPR.
SHORTEST = 3


def _binding_pairs(rows: list[Tokens]) -> list[list[tuple[tuple[int, int], str]]]:
    return [
        [((i, j), f"{row[i]} {row[j]}") for i, j in combinations(range(len(row)), 2)]
        for row in rows
    ]


def residual(network: Network) -> dict[str, Any]:
    sample = Sample.of(network)
    long = np.array([len(row) >= SHORTEST for row in sample.rows])
    rows = [row for row in sample.rows if len(row) >= SHORTEST]

    def leftovers(fit_states: Array, states: Array) -> tuple[float, float]:
        """The residual's share of the variance, and the R² of predicting it."""
        tpr = fit(sample.fit_rows, fit_states, sample.roles)
        predicted = tpr.encode(rows, unseen="skip")
        rest = fit(_binding_pairs(sample.fit_rows), fit_states - tpr.encode(sample.fit_rows), None)
        guess = rest.encode(_binding_pairs(rows), unseen="skip")
        return 1 - r2(predicted, states), r2(guess, states - predicted)

    share, predictable = leftovers(sample.fit_states, sample.states[long])
    # The square of a sum of bindings is made of their pairs, so the predictor must find it.
    tpr = sample.tpr()
    squares = (np.square(tpr.encode(own, unseen="skip")) for own in (sample.fit_rows, rows))
    return {
        "real states": sample.accuracy(sample.states),
        "residual share": share,
        "predictable": predictable,
        "predictable, planted": leftovers(*squares)[1],
    }
