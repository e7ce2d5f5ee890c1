"""The `over_seeds` fixture: a loop over the seeds, which reuses a result only where it is told to.

What loads joblib is imported late, since this file loads in every pytest run.
"""

import pickle
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import metadata
from pathlib import Path
from typing import Any

import pytest

from discover.falsify.params import given_params
from discover.falsify.terminal import say, terminal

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

    @property
    def outline(self) -> str:
        """Its name and plain arguments, which stay the same when fixtures are set up again."""
        plain = {k: v for k, v in self.arguments.items() if isinstance(v, str | int | float)}
        return f"{self.name} {sorted(plain.items())}"


class OverSeeds:
    """`over_seeds(function, **arguments)` is `function(seed, **arguments)` for each seed."""

    def __init__(
        self, config: pytest.Config, run_id: str, current_seeds: Callable[[], tuple[int, ...]]
    ) -> None:
        self._config, self._run_id, self._current_seeds = config, run_id, current_seeds
        self._uses_the_cache = config.getoption("claims_cache")
        self._jobs = config.getoption("claims_jobs") or 1
        self._scheduler = config.getoption("claims_scheduler")
        # Without a cache, shared results wait here. xdist's workers all see it.
        self._scratch = Path(tempfile.gettempdir()) / f"discover-{run_id}"
        self._reused: dict[str, str] = {}  # By key, the call that an earlier run's result is of
        self._said: set[str] = set()

    @property
    def seeds(self) -> tuple[int, ...]:
        """Those of the cell that is running: the run's own, and any that it has been given."""
        return self._current_seeds()

    def __call__(self, function: Callable[..., object], /, **arguments: object) -> list[Any]:
        return self._results(Call(function, arguments), is_shared=False)

    def shared(self, function: Callable[..., object], /, **arguments: object) -> list[Any]:
        """Run it once for all who ask with these arguments. You vouch that nothing else differs."""
        return self._results(Call(function, arguments), is_shared=True)

    def _begin(self, item: pytest.Item, claim: str, has_looks: bool, is_first_look: bool) -> None:
        self._item, self._claim, self._has_looks = item, claim, has_looks
        self._asked: Counter[str] = Counter()
        if is_first_look:
            self._earlier_looks: dict[tuple[str, int], dict[int, bytes]] = {}
        if self._uses_the_cache:
            self._code  # noqa: B018  (Read before any seed runs, while the user may edit it.)

    def _remove_scratch(self) -> None:
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _results(self, call: Call, is_shared: bool) -> list[Any]:
        if not callable(call.function):
            raise ValueError(f"over_seeds takes a function of the seed, not {call.function!r:.60}")
        is_kept = is_shared or self._uses_the_cache
        if not (is_kept or self._has_looks or self._jobs > 1 or self._scheduler):
            return [result for _, result in self._here(call, self.seeds, call)]
        self._asked[call.outline] += not is_shared
        turn = self._asked[call.outline]
        # As pickles, so that a test may change the results that it is given.
        made: dict[int, bytes] = {}
        if self._has_looks and not is_shared:
            made = self._earlier_looks.setdefault((call.outline, turn), made)
        seeds = [seed for seed in self.seeds if seed not in made]
        case = None if is_shared else (self._item.nodeid, given_params(self._item), turn)
        made |= dict(self._kept(call, seeds, case) if is_kept else self._made(call, seeds))
        return [pickle.loads(made[seed]) for seed in self.seeds]

    def _kept(self, call: Call, seeds: list[int], case: object) -> Iterator[tuple[int, bytes]]:
        """Take what the cache or this run's scratch folder has, and make and keep the rest."""
        from discover.execution.cache import Cache, Key
        from discover.execution.keys import digest, text_of

        try:
            identity = digest((case, call.function, sorted(call.arguments.items())), True)
        except Exception as error:  # Pickling can raise anything.
            self._say(f"The results of {call.name} are neither kept nor shared: {error!s:.200}.")
            yield from self._made(call, seeds)
            return
        files, text, surroundings = self._code if self._uses_the_cache else ((), "", "")
        label = f"{call.name} in {self._claim}" if case else call.name
        keys = {
            seed: Key("run", f"{label}, seed {seed}", f"{identity} {text} {surroundings} {seed}")
            for seed in seeds
        }
        if not self._uses_the_cache:
            self._scratch.mkdir(mode=0o700, exist_ok=True)
        store = Cache(None if self._uses_the_cache else self._scratch, self._say)
        with store.exclusive(identity[:32]):
            missing = set(store.missing(keys.values()))
            for seed, result in self._made(call, [s for s in seeds if keys[s] in missing]):
                if not files or text_of(files) == text:  # Or it may be of the edited code.
                    store.put(keys[seed], f"{self._run_id}\n".encode() + result)
                yield seed, result
        for seed in (seed for seed in seeds if keys[seed] not in missing):
            made_by, _, result = store.held[keys[seed]].partition(b"\n")
            if made_by.decode() != self._run_id:
                self._reused[keys[seed].stem] = label
            yield seed, result

    @cached_property
    def _code(self) -> tuple[set[Path], str, str]:
        """The user's files, a digest of their text, and one of the project and all releases."""
        from discover.execution.keys import digest, text_of, versions
        from discover.execution.own_code import own_files

        files = own_files(root := self._config.rootpath)
        # By their lists of files too, since a package may be rebuilt under one version.
        installed = {(d.name, d.version, d.read_text("RECORD")) for d in metadata.distributions()}
        return files, text_of(files), digest((root, versions(), installed))

    def _made(self, call: Call, seeds: list[int]) -> Iterator[tuple[int, bytes]]:
        """Workers make what they can. The rest is run here, where an error has its traceback."""
        from discover.execution.sending import pickled

        def as_a_pickle(seed: int) -> bytes:
            result = call(seed)
            try:
                return pickled(result)
            except (TypeError, pickle.PicklingError) as error:
                raise ValueError(f"the result of seed {seed} cannot be kept: {error}") from None

        left = dict.fromkeys(seeds)
        is_sent = (self._scheduler and seeds) or min(self._jobs, len(seeds)) > 1
        for seed, result in self._on_workers(call, seeds) if is_sent else ():
            del left[seed]
            yield seed, result
        yield from self._here(call, list(left), as_a_pickle)

    def _here(
        self, call: Call, seeds: Sequence[int], run: Callable[[int], Any]
    ) -> Iterator[tuple[int, Any]]:
        from discover.plumbing.progress import progress

        with (
            terminal(self._config) as stream,
            progress(call.name, len(seeds), "seed", stream=stream) as bar,
        ):
            for seed in seeds:
                yield seed, run(seed)
                bar.update()

    def _on_workers(self, call: Call, seeds: list[int]) -> Iterator[tuple[int, bytes]]:
        from discover.execution.jobs import pool, run_jobs
        from discover.execution.sending import Sent

        alone = f"Running {call.name} in this process"
        for fixture in PATCHING_FIXTURES & {*self._item._request.fixturenames}:  # type: ignore[attr-defined]
            return self._say(f"{alone}: a worker would not see what `{fixture}` changes.")
        homes = {getattr(call.inner, "__module__", ""), self._item.module.__name__}  # type: ignore[attr-defined]
        try:
            sent = Sent(call, homes, self._run_id, loaded_libraries())
        except Exception as error:  # Pickling can raise anything.
            return self._say(f"{alone}: it cannot be sent to a worker ({error!s:.200}).")
        jobs = {seed: partial(sent, seed) for seed in seeds}
        with pool(self._jobs, self._scheduler) as workers:
            for seed, result in run_jobs(jobs, workers, call.name, partial(terminal, self._config)):
                if isinstance(result, str):
                    self._say(f"{alone}: {result}.")
                else:
                    yield seed, result

    def _say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            say(self._config, message)
