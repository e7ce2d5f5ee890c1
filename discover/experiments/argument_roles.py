"""Roles for a task of two arguments: which argument, which place in it, both, or neither."""

from collections.abc import Hashable
from typing import Any

from discover.experiments.sample import Sample
from discover.networks.network import Network
from discover.networks.tasks import Tokens
from discover.tpr.roles import Scheme


def _both(row: Tokens) -> list[tuple[int, int]]:
    return [divmod(i, len(row) // 2) for i in range(len(row))]


SCHEMES: dict[str, Scheme | str] = {
    "neither": "bag-of-words",
    "argument": lambda row: [argument for argument, _ in _both(row)],
    "position": lambda row: [place for _, place in _both(row)],
    "both": _both,
}


def argument_roles(network: Network) -> dict[str, Any]:
    sample = Sample.of(network)

    def arbitrary(row: Tokens) -> list[Hashable]:
        """As many roles as "argument" has, dealt at random."""
        return list(sample.rng.integers(2, size=len(row)).tolist())

    found = {name: sample.r2(sample.tpr(scheme)) for name, scheme in SCHEMES.items()}
    found["arbitrary"] = sample.r2(sample.tpr(arbitrary))
    return found | {"real states": sample.accuracy(sample.states)}
