"""Run a measurement on every seed's network, in parallel, and keep what it found."""

import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeVar

import cloudpickle

from discover.execution.cache import Key
from discover.execution.devices import one_thread
from discover.execution.fingerprint import fingerprint
from discover.execution.gathering import gathered
from discover.execution.jobs import Job
from discover.execution.memo import Memo
from discover.networks.network import Network
from discover.networks.spec import Spec
from discover.networks.supply import REGISTRIES, Supply

T = TypeVar("T")
Measurement = Callable[[Network], object]


def _measure(measurement: Measurement, network: Network) -> bytes:
    with one_thread():
        return bytes(cloudpickle.dumps(measurement(network)))


def _try_to_measure(measurement: Measurement, network: Network) -> bytes:
    with suppress(Exception):  # It will be raised again in the cell that asks for it.
        return _measure(measurement, network)
    return b""


def _name(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__)


class Lab:
    """A measurement returns a record or a dict. So does the lab, with an array over the seeds."""

    def __init__(self, supply: Supply, seeds: Sequence[int] | Callable[[], Sequence[int]]) -> None:
        """`seeds` is a function where a cell may be given more."""
        self.supply = supply
        self._seeds = seeds
        self._found = Memo(supply.cache, supply.tally, "Measurements")

    @property
    def seeds(self) -> Sequence[int]:
        return self._seeds() if callable(self._seeds) else self._seeds

    def prepare(self, plans: Mapping[Spec, Iterable[Measurement]]) -> None:
        """Train and measure all of these now. One cell's five seeds would leave cores idle."""
        self.supply.prepare([seeded for spec in plans for seeded in self._seeded(spec)])
        codes: dict[Measurement, str] = {}
        wanted = {}
        for spec, measurements in plans.items():
            for measurement in measurements:
                if measurement not in codes:
                    codes[measurement] = self._code(measurement, {})
                for seeded in self._seeded(spec):
                    wanted[self._key(measurement, codes[measurement], seeded)] = measurement, seeded
        if self._found.missing(wanted):
            with self._found.exclusive("measuring"):
                self._make(wanted, _try_to_measure)

    def measure(self, function: Callable[..., T], spec: Spec, **options: object) -> T:
        """`function(network, **options)`, for each seed's network."""
        code = self._code(function, options)
        measurement = partial(function, **options)
        wanted = {
            self._key(function, code, seeded): (measurement, seeded)
            for seeded in self._seeded(spec)
        }
        self._make(wanted, _measure)
        return gathered([pickle.loads(self._found[key]) for key in wanted])  # type: ignore[no-any-return]

    def measure_model(self, function: Callable[..., T], model: Any, **options: object) -> T:
        """`function(model, seed, **options)`, for each seed.

        A model that says `is_light` is copied to the workers. Any other stays in this process:
        each copy of GPT-2 would take 2 GB, and two save only a fifth of the time.
        """
        is_light = getattr(model, "is_light", False)
        code = fingerprint(function, options, type(model), type(model.model), model.identity)

        def measure(seed: int) -> bytes:
            with one_thread() if is_light else nullcontext():
                return bytes(cloudpickle.dumps(function(model, seed, **options)))

        jobs = {
            Key("measurement", f"{_name(function)}, seed {seed}", f"{code}, seed {seed}"): Job(
                partial(measure, seed)
            )
            for seed in self.seeds
        }
        missing = {key: jobs[key] for key in self._found.missing(jobs)}
        workers = self.supply.jobs if is_light and len(missing) > 1 else 1
        self._found.make(missing, workers, "Measuring", self.supply.terminal)
        return gathered([pickle.loads(self._found[key]) for key in jobs])  # type: ignore[no-any-return]

    def _seeded(self, spec: Spec) -> list[Spec]:
        return [replace(spec, seed=seed) for seed in self.seeds]

    @cached_property
    def _network_code(self) -> str:
        """A measurement calls its network's methods, which its own code does not name."""
        return fingerprint(Network, leave_out=REGISTRIES)

    def _code(self, function: object, options: Mapping[str, object]) -> str:
        named = sorted(options.items())
        return fingerprint(function, named, self._network_code, leave_out=REGISTRIES)

    def _key(self, function: object, code: str, spec: Spec) -> Key:
        identity = f"{code} of {self.supply.key(spec).identity}"
        return Key("measurement", f"{_name(function)} of {spec}", identity)

    def _make(
        self,
        wanted: Mapping[Key, tuple[Measurement, Spec]],
        run: Callable[[Measurement, Network], bytes],
    ) -> None:
        missing = {key: wanted[key] for key in self._found.missing(wanted)}
        specs = list(dict.fromkeys(spec for _, spec in missing.values()))
        networks = dict(zip(specs, self.supply.networks(specs), strict=True))
        jobs = {
            key: Job(partial(run, measurement, networks[spec]))
            for key, (measurement, spec) in missing.items()
        }
        workers = self.supply.jobs if len(jobs) > 1 else 1
        self._found.make(jobs, workers, "Measuring", self.supply.terminal)
