"""Hand out trained networks: from the cache, or trained in stacks on local cores or a cluster."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path

import joblib
import numpy as np
import safetensors.torch
import torch
from tqdm import tqdm

from discover.networks import training
from discover.networks.cache import Cache, Key
from discover.networks.cluster import cluster
from discover.networks.devices import checked_device, one_thread
from discover.networks.network import Network
from discover.networks.source import PYTHON, code_digest
from discover.networks.spec import Spec
from discover.networks.tasks import TASKS, splits


def _trainer() -> str:
    """numpy draws the data. Python counts so that tox's environments share no results."""
    code = code_digest(Path(training.__file__))[:16]
    versions = f"torch {torch.__version__}, numpy {np.__version__}, {PYTHON}"
    return f"{versions} with training code {code}"


def _train_stack(specs: list[Spec], device: str, trainer: str) -> list[tuple[Spec, bytes]]:
    """Runs on a worker, which may share no disk with us: the weights travel back as bytes."""
    if _trainer() != trainer:
        raise RuntimeError(f"a worker has {_trainer()}, but this machine has {trainer}")
    with one_thread():
        trained = training.train(specs, checked_device(device))
    return list(zip(specs, map(safetensors.torch.save, trained), strict=True))


def _shape(spec: Spec) -> tuple[int, int, int]:
    """Rows per step, input length and output length."""
    rows = splits(spec).train
    longest = max(rows, key=len)
    return spec.recipe.batch_size or len(rows), len(longest), len(TASKS[spec.task](longest))


def _core_seconds(spec: Spec) -> float:
    """A rough cost, to order the work and to tell people how long to wait."""
    rows, inputs, outputs = _shape(spec)
    per_token = 5.5e-6 if spec.architecture == "transformer" else 2e-7 + 3.6e-8 * spec.width
    return spec.recipe.steps * rows * (inputs + outputs) * per_token


def stacks(specs: Iterable[Spec], workers: int) -> list[list[Spec]]:
    """Networks that can be trained together, the slowest stack first."""
    groups: dict[object, list[Spec]] = defaultdict(list)
    for spec in specs:
        groups[spec.architecture, spec.width, spec.data, spec.recipe, _shape(spec)].append(spec)
    planned = []
    for group in groups.values():
        # Larger stacks fall out of the processor's cache, and lose more when interrupted.
        rows = 640 if group[0].architecture == "transformer" else 2560
        needed = math.ceil(len(group) / max(1, rows // _shape(group[0])[0]))
        count = min(len(group), math.ceil(needed / workers) * workers)
        planned += [group[start::count] for start in range(count)]
    return sorted(planned, key=lambda stack: -len(stack) * _core_seconds(stack[0]))


class Supply:
    def __init__(
        self,
        cache: Cache,
        jobs: int | None = None,
        scheduler: str | None = None,
        device: str = "cpu",
        notify: Callable[[str], None] = print,
    ) -> None:
        self.cache, self.device = cache, checked_device(device)
        self.jobs: int = jobs or (joblib.cpu_count() if device == "cpu" else 1)
        self.tally: Counter[str] = Counter()
        self._scheduler, self._notify = scheduler, notify
        self._weights: dict[Spec, bytes] = {}

    def key(self, spec: Spec) -> Key:
        return Key("network", str(spec), f"{spec!r} by {_trainer()} on {self.device}")

    def networks(self, specs: Sequence[Spec]) -> list[Network]:
        self.prepare(specs)
        load = safetensors.torch.load
        return [Network(spec, load(self._weights[spec]), self.device) for spec in specs]

    def prepare(self, specs: Sequence[Spec]) -> None:
        """Train what is not cached. Asking for many at once makes for better stacks."""
        if self._missing(specs):
            with self.cache.exclusive():
                if missing := self._missing(specs):
                    self._train(missing)

    def _missing(self, specs: Sequence[Spec]) -> list[Spec]:
        for spec in specs:
            if spec not in self._weights and (stored := self.cache.get(self.key(spec))):
                self._weights[spec] = stored
                self.tally["Networks from the cache"] += 1
        return [spec for spec in dict.fromkeys(specs) if spec not in self._weights]

    def _train(self, specs: list[Spec]) -> None:
        pool = cluster(self._scheduler) if self._scheduler else nullcontext(self.jobs)
        with pool as workers:
            seconds = sum(map(_core_seconds, specs)) / workers
            # Measuring the networks takes about half as long again.
            self._notify(
                f"Training {len(specs)} networks on {workers} worker{'s' * (workers > 1)}. "
                f"Expect about {math.ceil(1.5 * seconds / 60)} min with their measurements."
            )
            run = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)
            job = joblib.delayed(_train_stack)
            layout = "Training {percentage:3.0f}% |{bar}| {elapsed} so far{postfix}"
            with tqdm(total=seconds, bar_format=layout, mininterval=1) as bar:
                done = 0
                for trained in run(job(s, self.device, _trainer()) for s in stacks(specs, workers)):
                    for spec, weights in trained:
                        self.cache.put(self.key(spec), weights)
                        self._weights[spec] = weights
                    self.tally["Networks trained"] += len(trained)
                    done += len(trained)
                    bar.set_postfix_str(f"{done} of {len(specs)} networks", refresh=False)
                    cost = sum(_core_seconds(spec) for spec, _ in trained) / workers
                    bar.update(min(cost, seconds - bar.n))
