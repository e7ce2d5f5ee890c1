"""What the decoder does when a description of the input takes the place of the real state."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from discover.experiments.sample import Sample
from discover.networks.network import Network
from discover.networks.tasks import Tokens
from discover.tpr.inputs import Array
from discover.tpr.roles import SCHEMES


def embedding_sum(network: Network, rows: Sequence[Tokens]) -> Array:
    """The notebook's "atomic" state. Nothing is fitted."""
    table = network.weights["embedding.weight"].double().numpy()
    return np.array([table[list(row)].sum(0) for row in rows])


def reinjection(network: Network) -> dict[str, Any]:
    sample = Sample.of(network)
    tpr = sample.tpr()
    mean = np.broadcast_to(tpr.encode(sample.fit_rows).mean(0), sample.states.shape)
    injected = {
        "real states": sample.states,
        "TPR": sample.encoded(tpr),
        "bag of words": sample.encoded(sample.tpr("bag-of-words")),
        "sum of embeddings": embedding_sum(network, sample.rows),
        "shuffled symbols": sample.encoded(sample.shuffled_tpr()),
        "mean TPR": mean,
    }
    return {name: sample.accuracy(states) for name, states in injected.items()}


def substitution_by_scheme(network: Network) -> dict[str, Any]:
    """Whole greedy outputs, against the right answer and against the network's own."""
    sample = Sample.of(network)
    own = network.outputs(sample.states)
    found = {"real states": sample.accuracy(sample.states)}
    for scheme in SCHEMES:
        encoded = sample.encoded(sample.tpr(scheme))
        found[scheme] = sample.accuracy(encoded)
        found[f"{scheme}, own output"] = network.agreement(encoded, own)
    return found
