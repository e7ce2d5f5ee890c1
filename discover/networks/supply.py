"""Hand out trained networks: from the cache, or trained in stacks on local cores or a cluster."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import joblib
import safetensors.torch

from discover.execution.cache import Cache, Key
from discover.execution.cluster import cluster
from discover.execution.devices import checked_device, one_thread
from discover.execution.fingerprint import fingerprint
from discover.execution.jobs import Job, Terminal, report_progress, run_jobs
from discover.execution.libraries import release
from discover.execution.memo import Memo
from discover.networks import training
from discover.networks.architectures import ARCHITECTURES, architecture
from discover.networks.network import Network
from discover.networks.planted import PlantedSpec
from discover.networks.spec import Spec
from discover.networks.tasks import TASKS, splits

# A network depends on its own entries of these alone, so a new entry costs no network.
REGISTRIES = (ARCHITECTURES, TASKS)


def training_code(spec: Spec) -> str:
    """Covers the spec's fields but for its seed, and all the code that trains it."""
    used: tuple[object, ...] = (TASKS[spec.task],)
    if not isinstance(spec, PlantedSpec):
        used = training.train, architecture(spec), *used
    return fingerprint(replace(spec, seed=0), *used, leave_out=REGISTRIES)


def _train_stack(specs: list[Spec], device: str, codes: list[str]) -> list[bytes]:
    """Runs on a worker, which may share no disk with us: the weights travel back as bytes."""
    if list(map(training_code, specs)) != codes:
        libraries = ", ".join(map(release, ("sys", "torch", "numpy")))
        raise RuntimeError(
            f"a worker has other training code or libraries than this machine: it has {libraries}"
        )
    with one_thread():
        trained = training.train(specs, checked_device(device), report_progress)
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
        groups[spec.architecture, spec.width, spec.data, spec.recipe, _shape(spec)].append(spec)
    planned = []
    for group in groups.values():
        rows, _, _ = _shape(group[0])
        largest = max(1, architecture(group[0]).rows_per_stack // rows)
        needed = math.ceil(len(group) / largest)
        count = min(len(group), math.ceil(needed / workers) * workers)
        planned += [group[start::count] for start in range(count)]
    return sorted(planned, key=_core_seconds, reverse=True)


class Supply:
    def __init__(
        self,
        cache: Cache,
        jobs: int | None = None,
        scheduler: str | None = None,
        device: str = "cpu",
        notify: Callable[[str], None] = print,
        tally: Counter[str] | None = None,
        terminal: Terminal = nullcontext,
    ) -> None:
        self.cache = cache
        self.device = checked_device(device)
        self.jobs: int = jobs or (joblib.cpu_count() if device == "cpu" else 1)
        self.notify = notify
        self.terminal = terminal
        self.tally = Counter() if tally is None else tally
        self._scheduler = scheduler
        self._weights = Memo(cache, self.tally, "Networks", "trained")
        self._codes: dict[Spec, str] = {}

    def key(self, spec: Spec) -> Key:
        return Key("network", str(spec), f"{self._code(spec)}, seed {spec.seed}, on {self.device}")

    def networks(self, specs: Sequence[Spec]) -> list[Network]:
        self.prepare(specs)
        return list(map(self._network, specs))

    def prepare(self, specs: Sequence[Spec]) -> None:
        """Train what is not cached. Asking for many at once makes for better stacks."""
        by_key = {self.key(spec): spec for spec in specs if not isinstance(spec, PlantedSpec)}
        if self._weights.missing(by_key):
            with self._weights.exclusive("training"):
                # Asked again, since another run may have held the lock to train these.
                if missing := self._weights.missing(by_key):
                    self._train([by_key[key] for key in missing])

    def _network(self, spec: Spec) -> Network:
        if isinstance(spec, PlantedSpec):
            return spec.built()
        return Network(spec, safetensors.torch.load(self._weights[self.key(spec)]), self.device)

    def _code(self, spec: Spec) -> str:
        unseeded = replace(spec, seed=0)
        if unseeded not in self._codes:
            self._codes[unseeded] = training_code(unseeded)
        return self._codes[unseeded]

    def _train(self, specs: list[Spec]) -> None:
        pool = cluster(self._scheduler) if self._scheduler else nullcontext(self.jobs)
        with pool as workers:
            planned = stacks(specs, workers)
            jobs = list(map(self._job, planned))
            minutes = math.ceil(sum(job.cost for job in jobs) / workers / 60)
            self.notify(
                f"Training {len(specs)} networks on {workers} worker{'s' * (workers > 1)}: "
                f"about {minutes} min."
            )
            for number, trained in run_jobs(jobs, workers, "Training", self.terminal):
                for spec, weights in zip(planned[number], trained, strict=True):
                    self._weights.keep(self.key(spec), weights)

    def _job(self, stack: list[Spec]) -> Job[list[bytes]]:
        codes = list(map(self._code, stack))
        return Job(partial(_train_stack, stack, self.device, codes), _core_seconds(stack))
