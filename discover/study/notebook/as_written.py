"""The notebook's own measurements, on its own validation rows, each with its control."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from discover.auditor.analyses.holdout import Score
from discover.auditor.splitting import shuffled
from discover.runs.arrays import Array
from discover.study.networks.network import Network
from discover.study.networks.spec import NotebookData
from discover.study.networks.tasks import Tokens, notebook_validation
from discover.study.notebook.method import best_split, factor


def embedding_sum(network: Network, rows: Sequence[Tokens]) -> Array:
    """The notebook's "atomic" state. Nothing is fitted."""
    table = network.embeddings
    return np.array([table[list(row)].sum(0) for row in rows])


def _validation(network: Network) -> tuple[list[Tokens], Array, np.random.Generator]:
    assert isinstance(network.spec.data, NotebookData)
    rows = notebook_validation(network.spec.data, network.spec.task)
    return rows, network.states(rows), np.random.default_rng(network.spec.seed)


@dataclass(frozen=True)
class FitAsWritten:
    accuracy: Score
    r2: Score
    r2_on_noise: Score


def fit_as_written(network: Network) -> FitAsWritten:
    rows, states, rng = _validation(network)
    return FitAsWritten(
        accuracy=network.accuracy(states, rows),
        r2=best_split(states).r2(),
        r2_on_noise=best_split(rng.normal(size=states.shape)).r2(),
    )


@dataclass(frozen=True)
class InjectionAsWritten:
    real_states: Score
    tpr: Score
    shuffled_symbols: Score
    sum_of_embeddings: Score
    sum_mse: Score


def injection_as_written(network: Network) -> InjectionAsWritten:
    rows, states, rng = _validation(network)
    summed = embedding_sum(network, rows)
    # Each row's symbols are set beside another row's state. The decoder is then asked for the
    # answer of that state's true input, which an estimator built from the symbols cannot know.
    owners = shuffled(range(len(rows)), rng)
    mismatched = best_split(states[owners]).rebuilt()
    return InjectionAsWritten(
        real_states=network.accuracy(states, rows),
        tpr=network.accuracy(best_split(states).rebuilt(), rows),
        shuffled_symbols=network.accuracy(mismatched, [rows[owner] for owner in owners]),
        sum_of_embeddings=network.accuracy(summed, rows),
        sum_mse=float(np.square(summed - states).mean()),
    )


@dataclass(frozen=True)
class SurgeryAsWritten:
    shared_tpr: Score
    after_surgery: Score
    after_noise: Score


def surgery_as_written(network: Network) -> SurgeryAsWritten:
    rows, states, _ = _validation(network)
    factored = best_split(states)
    shared = factored.shared()
    # The notebook draws this from numpy's seed 0. Here the network's seed takes that place.
    rng = np.random.RandomState(network.spec.seed)
    noise = rng.normal(0, (shared - states).std(), states.shape)
    return SurgeryAsWritten(
        shared_tpr=network.accuracy(shared, rows),
        after_surgery=network.accuracy(factored.shared(swap=True), rows),
        after_noise=network.accuracy(shared + noise, rows),
    )


@dataclass(frozen=True)
class SplitsAsWritten:
    accuracy: Score
    square: Score  # R² at the split 4×4
    flat: Score  # At 16×1
    square_on_noise: Score
    flat_on_noise: Score


def splits_as_written(network: Network) -> SplitsAsWritten:
    rows, states, rng = _validation(network)
    noise = rng.normal(size=states.shape)
    return SplitsAsWritten(
        accuracy=network.accuracy(states, rows),
        square=factor(states, 4).r2(),
        flat=factor(states, 16).r2(),
        square_on_noise=factor(noise, 4).r2(),
        flat_on_noise=factor(noise, 16).r2(),
    )
