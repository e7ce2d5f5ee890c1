"""Run a measurement on every seed, in parallel, and keep what it found."""

import inspect
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from discover.networks.cache import Key
from discover.networks.devices import one_thread
from discover.networks.network import Network
from discover.networks.source import PYTHON, code_digest
from discover.networks.spec import Spec
from discover.networks.supply import Supply
from discover.tpr.inputs import Array

Measurement = Callable[..., dict[str, Any]]


@cache
def _libraries() -> str:
    return " ".join([PYTHON, *map(metadata.version, ("numpy", "scipy", "torch"))])


def _run(function: Measurement, network: Network, options: dict[str, Any]) -> bytes:
    with one_thread():
        return json.dumps(function(network, **options)).encode()


class Lab:
    """Each method returns the measurement's names, each with an array whose first axis is seeds."""

    def __init__(self, supply: Supply, seeds: Sequence[int]) -> None:
        self.supply, self.seeds = supply, seeds
        self._found: dict[Key, bytes] = {}

    def measure(self, function: Measurement, spec: Spec, **options: Any) -> dict[str, Array]:
        """`function(network, **options)`, for each seed's network."""
        specs = [replace(spec, seed=seed) for seed in self.seeds]
        self.supply.prepare(specs)
        keys = [self._key(function, str(s), self.supply.key(s).identity, options) for s in specs]
        missing = self._missing(keys)
        run = joblib.Parallel(self.supply.jobs if len(missing) > 1 else 1, return_as="generator")
        job = joblib.delayed(_run)
        networks = self.supply.networks([specs[i] for i in missing])
        results = run(job(function, network, options) for network in networks)
        for i, result in zip(missing, results, strict=True):
            self._keep(keys[i], result)
        return self._by_name(keys)

    def measure_model(self, function: Measurement, model: Any, **options: Any) -> dict[str, Array]:
        """`function(model, seed, **options)` in this process, for a model too large to copy."""
        keys = [self._key(function, f"seed {s}", (model.identity, s), options) for s in self.seeds]
        for i in self._missing(keys):
            self._keep(keys[i], json.dumps(function(model, self.seeds[i], **options)).encode())
        return self._by_name(keys)

    def _key(self, function: Measurement, about: str, subject: object, options: object) -> Key:
        code = code_digest(Path(inspect.getfile(function)))
        identity = repr((function.__qualname__, code, _libraries(), subject, options))
        return Key("measurement", f"{function.__name__} of {about}", identity)

    def _missing(self, keys: list[Key]) -> list[int]:
        for key in keys:
            if key not in self._found and (stored := self.supply.cache.get(key)):
                self._found[key] = stored
                self.supply.tally["Measurements from the cache"] += 1
        return [i for i, key in enumerate(keys) if key not in self._found]

    def _keep(self, key: Key, result: bytes) -> None:
        self._found[key] = result
        self.supply.cache.put(key, result)
        self.supply.tally["Measurements made"] += 1

    def _by_name(self, keys: list[Key]) -> dict[str, Array]:
        results = [json.loads(self._found[key]) for key in keys]
        return {name: np.array([result[name] for result in results]) for name in results[0]}
