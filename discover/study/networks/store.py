"""Hand out trained networks: from the cache, or trained in stacks on local cores or a cluster."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import joblib
import safetensors.torch

from discover.runs.cache import Cache, Key
from discover.runs.devices import checked_device
from discover.runs.jobs import Terminal, pool, run_jobs
from discover.runs.keys import our_code
from discover.study.networks import training
from discover.study.networks.architectures import architecture
from discover.study.networks.network import Network
from discover.study.networks.spec import Spec
from discover.study.networks.synthetic import SyntheticSpec
from discover.study.networks.tasks import TASKS, splits
from discover.study.threads import one_thread

# The code that the weights depend on
TRAINED_BY = ("study/networks", "study/threads.py", "auditor/splitting.py", "runs")


def training_code() -> str:
    return our_code(TRAINED_BY, ("torch", "numpy"))


def _train_stack(specs: list[Spec], device: str, code: str) -> list[bytes]:
    """Runs on a worker, which may share no disk with us: the weights travel back as bytes."""
    if training_code() != code:
        raise RuntimeError(f"a worker has {training_code()}, and this machine has {code}")
    with one_thread():
        trained = training.train(specs, checked_device(device))
    return list(map(safetensors.torch.save, trained))


def _shape(spec: Spec) -> tuple[int, int, int]:
    """Rows per step, input length and output length. Every seed has the same."""
    rows = splits(replace(spec, seed=0)).train
    longest = max(rows, key=len)
    return spec.recipe.batch_size or len(rows), len(longest), len(TASKS[spec.task](longest))


def _core_seconds(stack: Sequence[Spec]) -> float:
    spec = stack[0]
    rows, inputs, outputs = _shape(spec)
    tokens = len(stack) * spec.recipe.steps * rows * (inputs + outputs)
    return tokens * architecture(spec).seconds_per_token


def stacks(specs: Iterable[Spec], workers: int) -> list[list[Spec]]:
    """Networks that can be trained together, the slowest stack first."""
    groups: dict[object, list[Spec]] = defaultdict(list)
    for spec in specs:
        sizes = spec.width, spec.embedding, _shape(spec)
        groups[spec.architecture, spec.data, spec.recipe, sizes].append(spec)
    planned = []
    for group in groups.values():
        rows, _, _ = _shape(group[0])
        largest = max(1, architecture(group[0]).rows_per_stack // rows)
        needed = math.ceil(len(group) / largest)
        count = min(len(group), math.ceil(needed / workers) * workers)
        planned += [group[start::count] for start in range(count)]
    return sorted(planned, key=_core_seconds, reverse=True)


class ModelStore:
    def __init__(
        self,
        cache: Cache,
        jobs: int | None = None,
        scheduler: str | None = None,
        device: str = "cpu",
        terminal: Terminal = nullcontext,
    ) -> None:
        self.cache = cache
        self.device = checked_device(device)
        self.jobs: int = jobs or (joblib.cpu_count() if device == "cpu" else 1)
        self.terminal = terminal
        self._scheduler = scheduler

    def key(self, spec: Spec) -> Key:
        return Key("network", str(spec), f"{spec!r} on {self.device}, with {training_code()}")

    def networks(self, specs: Sequence[Spec]) -> list[Network]:
        self.prepare(specs)
        return list(map(self._network, specs))

    def prepare(self, specs: Sequence[Spec]) -> None:
        """Train what is not cached. Asking for many at once makes for better stacks."""
        by_key = {self.key(spec): spec for spec in specs if not isinstance(spec, SyntheticSpec)}
        self.cache.results(by_key, lambda keys: self._train([by_key[k] for k in keys]), "training")

    def _network(self, spec: Spec) -> Network:
        if isinstance(spec, SyntheticSpec):
            return spec.built()
        return Network(spec, safetensors.torch.load(self.cache.held[self.key(spec)]), self.device)

    def _train(self, specs: list[Spec]) -> Iterator[tuple[Key, bytes]]:
        with pool(self.jobs, self._scheduler) as workers:
            planned = stacks(specs, workers)
            minutes = 1 + int(sum(map(_core_seconds, planned)) / workers / 60)
            on = f"{workers} workers" if workers > 1 else "1 worker"
            self.cache.notify(f"Training {len(specs)} networks on {on}: about {minutes} min.")
            jobs = {
                number: partial(_train_stack, stack, self.device, training_code())
                for number, stack in enumerate(planned)
            }
            for number, trained in run_jobs(jobs, workers, "Training", self.terminal):
                yield from zip(map(self.key, planned[number]), trained, strict=True)
