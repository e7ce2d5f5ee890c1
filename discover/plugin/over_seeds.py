"""The `over_seeds` fixture: a loop over the seeds, which reuses results only when told to."""

import pickle
import shutil
import tempfile
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import pytest

from discover.plugin.params import given_params
from discover.plugin.seed_runs import Call, SeedRuns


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
        self._code: tuple[set[Path], str, str] | None = None
        self._reused: dict[str, str] = {}  # By key, the call that an earlier run's result is of

    @property
    def seeds(self) -> tuple[int, ...]:
        """Return the running case's seeds: the run's own, and any that it has been given."""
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
            self._earlier_looks: dict[str, dict[int, bytes]] = {}
        if self._uses_the_cache:
            self._code = self._code or self._read_the_code()  # Before any seed has run

    def _remove_scratch(self) -> None:
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _results(self, call: Call, is_shared: bool) -> list[Any]:
        if not callable(call.function):
            raise ValueError(f"over_seeds takes a function of the seed, not {call.function!r:.60}")
        is_kept = is_shared or self._uses_the_cache
        if not (is_kept or self._has_looks):
            return self._runs.results(self._item, call, list(self.seeds))
        try:
            identity = self._identity(call, is_shared, reads_paths=is_kept)
        except Exception as error:  # Pickling can raise anything.
            self._runs.say_once(f"{call.name} is neither kept nor shared: {error!s:.200}.")
            identity, is_kept = uuid.uuid4().hex, False
        # As pickles, so that a test may change what it is given.
        made = self._earlier_looks.setdefault(identity, {}) if self._has_looks else {}
        seeds = [seed for seed in self.seeds if seed not in made]
        if is_kept:
            label = (
                f"the shared run of {call.name}" if is_shared else f"{call.name} in {self._claim}"
            )
            made.update(self._kept(call, seeds, identity, label))
        else:
            made.update(self._runs.pickled(self._item, call, seeds))
        return [pickle.loads(made[seed]) for seed in self.seeds]

    def _identity(self, call: Call, is_shared: bool, reads_paths: bool) -> str:
        """Digest the call and, unless it is shared, its case and how often that has made it."""
        from discover.runs.keys import contents_of, digest

        texts: set[str] = set()
        identity = digest((call.function, sorted(call.arguments.items())), texts)
        if not is_shared:
            self._asked[identity] += 1
            parameters = given_params(self._item) if self._uses_the_cache else None
            identity = digest((identity, self._item.nodeid, parameters, self._asked[identity]))
        return digest((identity, contents_of(texts) if reads_paths else ""))

    def _kept(
        self, call: Call, seeds: list[int], identity: str, label: str
    ) -> Iterator[tuple[int, bytes]]:
        """Take what the cache or this run's scratch folder has, and make and keep the rest."""
        from discover.runs.cache import Cache, Key
        from discover.runs.keys import text_of

        files, text, surroundings = self._code or ((), "", "")
        seed_of = {
            Key("run", f"{label}, seed {seed}", f"{identity} {text} {surroundings} {seed}"): seed
            for seed in seeds
        }
        key_of = {seed: key for key, seed in seed_of.items()}

        def make(keys: list[Key]) -> Iterator[tuple[Key, bytes]]:
            for seed, result in self._runs.pickled(self._item, call, [seed_of[k] for k in keys]):
                yield key_of[seed], f"{self._run_id}\n".encode() + result

        if not self._uses_the_cache:
            self._scratch.mkdir(mode=0o700, exist_ok=True)
        store = Cache(None if self._uses_the_cache else self._scratch, self._runs.say_once)
        # A result that was made while the code was edited may be of either version.
        kept = store.results(
            seed_of, make, identity[:32], lambda: not files or text_of(files) == text
        )
        for key, stored in kept.items():
            made_by, _, result = stored.partition(b"\n")
            if made_by.decode() != self._run_id:
                self._reused[key.stem] = label
            yield seed_of[key], result

    def _read_the_code(self) -> tuple[set[Path], str, str]:
        """Give the user's files, a digest of their text, and one of the root and all releases."""
        from discover.runs.keys import digest, text_of, versions
        from discover.runs.own_code import own_files

        files = own_files(root := self._config.rootpath)
        # By their lists of files too, since a package may be rebuilt under one version.
        installed = {(d.name, d.version, d.read_text("RECORD")) for d in metadata.distributions()}
        return files, text_of(files), digest((root, versions(), installed))
