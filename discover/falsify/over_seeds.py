"""The `over_seeds` fixture: a loop over the seeds, which reuses results only when told to."""

import pickle
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

import pytest

from discover.falsify.params import given_params
from discover.falsify.seed_runs import Call, SeedRuns


class OverSeeds:
    """`over_seeds(function, **arguments)` is `function(seed, **arguments)` for each seed."""

    def __init__(
        self, config: pytest.Config, run_id: str, current_seeds: Callable[[], tuple[int, ...]]
    ) -> None:
        self._config, self._run_id, self._current_seeds = config, run_id, current_seeds
        self._uses_the_cache = config.getoption("claims_cache")
        self._runs = SeedRuns(config, run_id)
        # Without a cache, shared results wait here. xdist's workers all see it.
        self._scratch = Path(tempfile.gettempdir()) / f"discover-{run_id}"
        self._reused: dict[str, str] = {}  # By key, the call that an earlier run's result is of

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
        if not (is_kept or self._has_looks or self._runs.has_workers):
            return [result for _, result in self._runs.here(call, self.seeds)]
        # A later look sets fixtures up anew, so a call is known by its plain arguments and turn.
        plain = {k: v for k, v in call.arguments.items() if isinstance(v, str | int | float)}
        outline = f"{call.name} {sorted(plain.items())}"
        self._asked[outline] += not is_shared
        made: dict[int, bytes] = {}  # As pickles, so that a test may change what it is given
        if self._has_looks and not is_shared:
            made = self._earlier_looks.setdefault((outline, self._asked[outline]), made)
        seeds = [seed for seed in self.seeds if seed not in made]
        if is_kept:
            case = self._item.nodeid, given_params(self._item), self._asked[outline]
            made.update(self._kept(call, seeds, None if is_shared else case))
        else:
            made.update(self._runs.pickled(self._item, call, seeds))
        return [pickle.loads(made[seed]) for seed in self.seeds]

    def _kept(self, call: Call, seeds: list[int], case: object) -> Iterator[tuple[int, bytes]]:
        """Take what the cache or this run's scratch folder has, and make and keep the rest."""
        from discover.execution.cache import Cache, Key
        from discover.execution.keys import digest, text_of

        try:
            identity = digest((case, call.function, sorted(call.arguments.items())), True)
        except Exception as error:  # Pickling can raise anything.
            self._runs.say_once(f"{call.name} is neither kept nor shared: {error!s:.200}.")
            yield from self._runs.pickled(self._item, call, seeds)
            return
        files, text, surroundings = self._code if self._uses_the_cache else ((), "", "")
        label = f"{call.name} in {self._claim}" if case else call.name
        keys = {
            seed: Key("run", f"{label}, seed {seed}", f"{identity} {text} {surroundings} {seed}")
            for seed in seeds
        }
        if not self._uses_the_cache:
            self._scratch.mkdir(mode=0o700, exist_ok=True)
        store = Cache(None if self._uses_the_cache else self._scratch, self._runs.say_once)
        with store.exclusive(identity[:32]):
            missing = set(store.missing(keys.values()))
            to_run = [seed for seed in seeds if keys[seed] in missing]
            for seed, result in self._runs.pickled(self._item, call, to_run):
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
