"""How much of the states' variance a TPR explains on unseen sequences."""

from typing import Any

from discover.experiments.controls import dealt_pair_table, planted_pair_table
from discover.experiments.sample import Sample
from discover.networks.network import Network
from discover.tpr.fitter import Fitter
from discover.tpr.fitting import fit


def _best_split(sample: Sample) -> tuple[int, int]:
    """The best dims with role dim × filler dim ≤ d, chosen on the last quarter of the fit rows."""
    rows, states = sample.fit_rows, sample.fit_states
    cut, width = 3 * len(rows) // 4, states.shape[1]
    fitter = Fitter(sample.roles).update(rows[:cut], states[:cut])
    full = fitter.fit()
    # For each filler dim, only the largest role dim within the budget can be the best.
    largest = {
        min(width // dim, full.role_dim): dim for dim in range(1, min(width, full.filler_dim) + 1)
    }
    return max(
        largest.items(),
        key=lambda dims: fitter.fit(*dims).r2(rows[cut:], states[cut:], unseen="skip"),
    )


def fit_within_budget(network: Network) -> dict[str, Any]:
    sample = Sample.of(network)
    dims = _best_split(sample)
    return {
        "accuracy": sample.accuracy(sample.states),
        "TPR": sample.r2(sample.tpr(None, *dims)),
        "role dim": dims[0],
        "filler dim": dims[1],
        "bag of words": sample.r2(sample.tpr("bag-of-words")),
        "shuffled symbols": sample.r2(sample.shuffled_tpr(*dims)),
    }


def fit_at_full_rank(network: Network) -> dict[str, Any]:
    sample = Sample.of(network)
    return {
        "accuracy": sample.accuracy(sample.states),
        "TPR": sample.r2(sample.tpr()),
        "shuffled symbols": sample.r2(sample.shuffled_tpr()),
    }


def square_against_flat(network: Network) -> dict[str, Any]:
    """Dims 4×4 against 16×1, on the network and on pair tables with no structure to find."""
    sample = Sample.of(network)
    rows, cut = sample.fit_rows + sample.rows, len(sample.fit_rows)
    tables = {
        "even table": planted_pair_table(rows, sample.roles, network.spec.width, sample.rng),
        "matched table": dealt_pair_table(sample.tpr(), rows, sample.rng),
    }
    found = {}
    for name, dims in {"4×4": (4, 4), "16×1": (16, 1)}.items():
        found[name] = sample.r2(sample.tpr(None, *dims))
        for table, states in tables.items():
            tpr = fit(sample.fit_rows, states[:cut], sample.roles, *dims)
            found[f"{name}, {table}"] = tpr.r2(sample.rows, states[cut:], unseen="skip")
    return found
