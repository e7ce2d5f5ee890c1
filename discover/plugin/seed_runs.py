"""Call a user's function for some seeds, in this process or on workers."""

import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pytest

from discover.plugin.terminal import say, terminal

# The provenance gives the versions of these, if the run loaded them: module → distribution.
LIBRARIES = {name: name for name in ("numpy", "scipy", "torch", "transformers", "jax", "pandas")}
LIBRARIES["sklearn"] = "scikit-learn"
PATCHING_FIXTURES = {"monkeypatch", "mocker"}


def loaded_libraries() -> list[str]:
    return [name for module, name in LIBRARIES.items() if module in sys.modules]


@dataclass(frozen=True)
class Call:
    function: Callable[..., object]
    arguments: dict[str, object]

    def __call__(self, seed: int) -> object:
        return self.function(seed, **self.arguments)

    @property
    def inner(self) -> object:
        return getattr(self.function, "func", self.function)  # Of a partial

    @property
    def name(self) -> str:
        return getattr(self.inner, "__name__", type(self.inner).__name__)


class SeedRuns:
    """Its imports are late, since this file loads in every pytest run."""

    def __init__(self, config: pytest.Config, run_id: str) -> None:
        self._config, self._run_id = config, run_id
        self._jobs = config.getoption("claims_jobs") or 1
        self._scheduler = config.getoption("claims_scheduler")
        self._said: set[str] = set()

    def say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            say(self._config, message)

    def results(self, item: Any, call: Call, seeds: list[int]) -> list[Any]:
        """Without workers this is a plain loop, and nothing is pickled."""
        made = {seed: pickle.loads(one) for seed, one in self._on_workers(item, call, seeds)}
        made.update(self._here(call, [seed for seed in seeds if seed not in made]))
        return [made[seed] for seed in seeds]

    def _here(self, call: Call, seeds: Sequence[int]) -> Iterator[tuple[int, Any]]:
        from discover.runs.progress import progress

        with (
            terminal(self._config) as stream,
            progress(call.name, len(seeds), "seed", stream=stream) as bar,
        ):
            for seed in seeds:
                yield seed, call(seed)
                bar.update()

    def pickled(self, item: Any, call: Call, seeds: list[int]) -> Iterator[tuple[int, bytes]]:
        """Workers make what they can. The rest is run here, where an error has its traceback."""
        from discover.runs.sending import pickled

        left = dict.fromkeys(seeds)
        for seed, made in self._on_workers(item, call, seeds):
            del left[seed]
            yield seed, made
        for seed, result in self._here(call, list(left)):
            try:
                made = pickled(result)
            except (TypeError, pickle.PicklingError) as error:
                raise ValueError(f"the result of seed {seed} cannot be kept: {error}") from None
            yield seed, made

    def _on_workers(self, item: Any, call: Call, seeds: list[int]) -> Iterator[tuple[int, bytes]]:
        if not (self._scheduler and seeds) and min(self._jobs, len(seeds)) < 2:
            return None
        from discover.runs.jobs import pool, run_jobs
        from discover.runs.sending import Sent

        alone = f"Running {call.name} in this process"
        if patching := PATCHING_FIXTURES.intersection(item._request.fixturenames):
            return self.say_once(f"{alone}: a worker would not see what `{min(patching)}` changes.")
        homes = {getattr(call.inner, "__module__", ""), item.module.__name__}
        try:
            sent = Sent(call, homes, self._run_id, loaded_libraries())
        except Exception as error:  # Pickling can raise anything.
            return self.say_once(f"{alone}: it cannot be sent to a worker ({error!s:.200}).")
        jobs = {seed: partial(sent, seed) for seed in seeds}
        with pool(self._jobs, self._scheduler) as workers:
            for seed, result in run_jobs(jobs, workers, call.name, partial(terminal, self._config)):
                if isinstance(result, str):
                    self.say_once(f"{alone}: {result}.")
                else:
                    yield seed, result
