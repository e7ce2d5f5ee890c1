"""The notebook's measurements on its own validation rows, each with its control."""

from typing import Any

import numpy as np

from discover.experiments.reinjection import embedding_sum
from discover.networks.network import Network
from discover.networks.spec import NotebookData
from discover.networks.tasks import Tokens, notebook_validation
from discover.notebook.method import best_split, factor
from discover.tpr.inputs import Array


def _validation(network: Network) -> tuple[list[Tokens], Array, np.random.Generator]:
    assert isinstance(network.spec.data, NotebookData)
    rows = notebook_validation(network.spec.data, network.spec.task)
    return rows, network.states(rows), np.random.default_rng(network.spec.seed)


def fit_as_written(network: Network) -> dict[str, Any]:
    rows, states, rng = _validation(network)
    return {
        "accuracy": network.token_accuracy(states, rows),
        "R²": best_split(states).r2(),
        "R² on noise": best_split(rng.normal(size=states.shape)).r2(),
    }


def injection_as_written(network: Network) -> dict[str, Any]:
    rows, states, rng = _validation(network)
    summed = embedding_sum(network, rows)
    # Each row's symbols are set beside another row's state. The decoder is then asked for the
    # answer of that state's true input, which a description built from the symbols cannot know.
    owners = rng.permutation(len(rows))
    mismatched = best_split(states[owners]).rebuilt()
    return {
        "real states": network.token_accuracy(states, rows),
        "TPR": network.token_accuracy(best_split(states).rebuilt(), rows),
        "shuffled symbols": network.token_accuracy(mismatched, [rows[i] for i in owners]),
        "sum of embeddings": network.token_accuracy(summed, rows),
        "its MSE": float(np.square(summed - states).mean()),
    }


def surgery_as_written(network: Network) -> dict[str, Any]:
    rows, states, _ = _validation(network)
    factored = best_split(states)
    shared = factored.shared()
    # The notebook draws this from numpy's seed 0. Here the network's seed takes that place.
    noise = np.random.RandomState(network.spec.seed).normal(
        0, (shared - states).std(), states.shape
    )
    return {
        "shared TPR": network.token_accuracy(shared, rows),
        "after surgery": network.token_accuracy(factored.shared(swap=True), rows),
        "after noise": network.token_accuracy(shared + noise, rows),
    }


def splits_as_written(network: Network) -> dict[str, Any]:
    rows, states, rng = _validation(network)
    noise = rng.normal(size=states.shape)
    return {
        "accuracy": network.token_accuracy(states, rows),
        "4×4": factor(states, 4).r2(),
        "16×1": factor(states, 16).r2(),
        "4×4 on noise": factor(noise, 4).r2(),
        "16×1 on noise": factor(noise, 16).r2(),
    }
