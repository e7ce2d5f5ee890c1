"""Run a measurement on every seed's network, in parallel, and keep what it found."""

import inspect
import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from discover.runs.cache import Key
from discover.runs.jobs import run_jobs
from discover.runs.keys import digest, our_code, text_of
from discover.study.gathering import gathered
from discover.study.networks.network import Network
from discover.study.networks.spec import Spec
from discover.study.networks.store import ModelStore
from discover.study.threads import one_thread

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


@cache
def _text_beside(file: str) -> str:
    return text_of(Path(file).parent.glob("*.py"))


def _code(function: Callable[..., object], options: Mapping[str, object]) -> str:
    """A measurement may be defined outside this package, as those of the examples are."""
    beside = _text_beside(inspect.getfile(getattr(function, "func", function)))
    return digest((function, sorted(options.items()), beside, our_code()))


class Runner:
    """A measurement returns a record or a dict. So does the lab, with an array over the seeds."""

    def __init__(
        self, supply: ModelStore, seeds: Sequence[int] | Callable[[], Sequence[int]]
    ) -> None:
        """`seeds` is a function where a cell may be given more."""
        self.supply = supply
        self._seeds = seeds
        self._cache = supply.cache

    @property
    def seeds(self) -> Sequence[int]:
        return self._seeds() if callable(self._seeds) else self._seeds

    def prepare(self, plans: Mapping[Spec, Iterable[Measurement]]) -> None:
        """Train and measure all of these now. One cell's five seeds would leave cores idle."""
        self.supply.prepare([seeded for spec in plans for seeded in self._seeded(spec)])
        wanted = {
            self._key(measurement, {}, seeded): (measurement, seeded)
            for spec, measurements in plans.items()
            for measurement in measurements
            for seeded in self._seeded(spec)
        }
        if self._cache.missing(wanted):
            with self._cache.exclusive("measuring"):
                self._measure_missing(wanted, _try_to_measure)

    def measure(self, function: Callable[..., T], spec: Spec, **options: object) -> T:
        """`function(network, **options)`, for each seed's network."""
        measurement = partial(function, **options)
        wanted = {
            self._key(function, options, seeded): (measurement, seeded)
            for seeded in self._seeded(spec)
        }
        self._measure_missing(wanted, _measure)
        return gathered([pickle.loads(self._cache.held[key]) for key in wanted])  # type: ignore[no-any-return]

    def measure_model(self, function: Callable[..., T], model: Any, **options: object) -> T:
        """`function(model, seed, **options)`, for each seed.

        A model that says `is_light` is copied to the workers. Any other stays in this process:
        each copy of GPT-2 would take 2 GB, and two save only a fifth of the time.
        """
        is_light = getattr(model, "is_light", False)
        code = f"{_code(function, options)} {type(model)} {type(model.model)} {model.identity}"

        def measure(seed: int) -> bytes:
            with one_thread() if is_light else nullcontext():
                return bytes(cloudpickle.dumps(function(model, seed, **options)))

        name = _name(function)
        keys = {Key("measurement", f"{name}, seed {s}", f"{code}, seed {s}"): s for s in self.seeds}
        jobs = {key: partial(measure, keys[key]) for key in self._cache.missing(keys)}
        self._run(jobs, self.supply.jobs if is_light else 1)
        return gathered([pickle.loads(self._cache.held[key]) for key in keys])  # type: ignore[no-any-return]

    def _seeded(self, spec: Spec) -> list[Spec]:
        return [replace(spec, seed=seed) for seed in self.seeds]

    def _key(
        self, function: Callable[..., object], options: Mapping[str, object], spec: Spec
    ) -> Key:
        identity = f"{_code(function, options)} of {self.supply.key(spec).identity}"
        return Key("measurement", f"{_name(function)} of {spec}", identity)

    def _measure_missing(
        self,
        wanted: Mapping[Key, tuple[Measurement, Spec]],
        run: Callable[[Measurement, Network], bytes],
    ) -> None:
        missing = {key: wanted[key] for key in self._cache.missing(wanted)}
        specs = list(dict.fromkeys(spec for _, spec in missing.values()))
        networks = dict(zip(specs, self.supply.networks(specs), strict=True))
        jobs = {
            key: partial(run, measurement, networks[spec])
            for key, (measurement, spec) in missing.items()
        }
        self._run(jobs, self.supply.jobs)

    def _run(self, jobs: Mapping[Key, Callable[[], bytes]], workers: int) -> None:
        """Each result is kept as it arrives, so an interrupted run resumes."""
        workers = workers if len(jobs) > 1 else 1
        for key, result in run_jobs(jobs, workers, "Measuring", self.supply.terminal):
            if result:
                self._cache.put(key, result)
