"""Run a measurement on every seed's network, in parallel, and keep what it found."""

import inspect
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import cloudpickle

from discover.runs.cache import Key
from discover.runs.jobs import run_jobs
from discover.runs.keys import digest, our_code, text_of
from discover.study.gathering import SEEDS_TO_A_FIT, by_seed, gathered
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
    """A measurement returns a record or a dict. So does this, with an array over the seeds."""

    def __init__(
        self, store: ModelStore, seeds: Sequence[int] | Callable[[], Sequence[int]]
    ) -> None:
        """`seeds` is a function where a cell may be given more."""
        self.store = store
        self._seeds = seeds
        self._cache = store.cache

    @property
    def seeds(self) -> Sequence[int]:
        return self._seeds() if callable(self._seeds) else self._seeds

    def prepare(self, plans: Mapping[Spec, Iterable[Measurement]]) -> None:
        """Train and measure all of these now. One cell's five seeds would leave cores idle."""
        self.store.prepare([seeded for spec in plans for seeded in self._seeded(spec)])
        wanted = {
            self._key(measurement, {}, seeded): (measurement, seeded)
            for spec, measurements in plans.items()
            for measurement in measurements
            for seeded in self._seeded(spec)
        }
        self._cache.results(wanted, partial(self._measured, wanted, _try_to_measure), "measuring")

    def measure(self, function: Callable[..., T], spec: Spec, **options: object) -> T:
        """`function(network, **options)`, for each seed's network."""
        measurement = partial(function, **options)
        wanted = {
            self._key(function, options, seeded): (measurement, seeded)
            for seeded in self._seeded(spec)
        }
        found = self._cache.results(wanted, partial(self._measured, wanted, _measure))
        return cast(T, gathered([pickle.loads(found[key]) for key in wanted]))

    def measure_model(self, function: Callable[[Any, int], T], model: Any) -> T:
        """`function(model, seed)` fits once, and scores blocks of words that its fit never saw.

        A fit takes minutes, so five seeds share one, which the first of them draws. Each has a
        fifth of the blocks. It runs in this process, on all cores: a copy of GPT-2 takes 2 GB.
        """
        code = f"{_code(function, {})} {type(model)} {type(model.model)} {model.identity}"
        firsts = {
            Key("measurement", f"{_name(function)}, seed {seed}", f"{code}, seed {seed}"): seed
            for seed in self.seeds[::SEEDS_TO_A_FIT]
        }

        def make(missing: list[Key]) -> Iterator[tuple[Key, bytes]]:
            return ((key, cloudpickle.dumps(function(model, firsts[key]))) for key in missing)

        found = self._cache.results(firsts, make)
        return cast(T, by_seed([pickle.loads(found[key]) for key in firsts], len(self.seeds)))

    def _seeded(self, spec: Spec) -> list[Spec]:
        return [replace(spec, seed=seed) for seed in self.seeds]

    def _key(
        self, function: Callable[..., object], options: Mapping[str, object], spec: Spec
    ) -> Key:
        identity = f"{_code(function, options)} of {self.store.key(spec).identity}"
        return Key("measurement", f"{_name(function)} of {spec}", identity)

    def _measured(
        self,
        wanted: Mapping[Key, tuple[Measurement, Spec]],
        run: Callable[[Measurement, Network], bytes],
        keys: list[Key],
    ) -> Iterator[tuple[Key, bytes]]:
        missing = {key: wanted[key] for key in keys}
        specs = list(dict.fromkeys(spec for _, spec in missing.values()))
        networks = dict(zip(specs, self.store.networks(specs), strict=True))
        jobs = {
            key: partial(run, measurement, networks[spec])
            for key, (measurement, spec) in missing.items()
        }
        workers = self.store.jobs if len(jobs) > 1 else 1
        found = run_jobs(jobs, workers, "Measuring", self.store.terminal)
        return ((key, result) for key, result in found if result)
