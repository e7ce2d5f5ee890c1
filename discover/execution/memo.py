"""Results by key: from memory, from a cache, or else made now and kept."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext

from discover.execution.cache import Cache, Key
from discover.execution.jobs import Job, Terminal, run_jobs


class Memo:
    def __init__(self, cache: Cache, tally: Counter[str], noun: str, verb: str = "made") -> None:
        """The tally counts "`noun` `verb`" and "`noun` from the cache"."""
        self._cache = cache
        self._tally = tally
        self._made = f"{noun} {verb}"
        self._from_the_cache = f"{noun} from the cache"
        self._held: dict[Key, bytes] = {}

    def __getitem__(self, key: Key) -> bytes:
        return self._held[key]

    def missing(self, keys: Iterable[Key]) -> list[Key]:
        distinct = dict.fromkeys(keys)
        for key in distinct:
            if key not in self._held and (stored := self._cache.get(key)):
                self._held[key] = stored
                self._tally[self._from_the_cache] += 1
        return [key for key in distinct if key not in self._held]

    def exclusive(self, name: str) -> AbstractContextManager[None]:
        return self._cache.exclusive(name)

    def keep(self, key: Key, result: bytes) -> None:
        self._held[key] = result
        self._cache.put(key, result)
        self._tally[self._made] += 1

    def make(
        self,
        jobs: Mapping[Key, Job[bytes]],
        workers: int,
        title: str,
        terminal: Terminal = nullcontext,
    ) -> None:
        """Each result is kept as it arrives, so an interrupted run resumes. b"" is not kept."""
        keys = list(jobs)
        for number, result in run_jobs(list(jobs.values()), workers, title, terminal):
            if result:
                self.keep(keys[number], result)
