"""Run a user's function once for each seed, and never twice for the same seed and arguments."""

import pickle
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from importlib.machinery import PathFinder
from typing import Any

import cloudpickle

from discover.execution.cache import Cache, Key
from discover.execution.fingerprint import Fingerprint, examine
from discover.execution.jobs import Job, Terminal
from discover.execution.memo import Memo

Function = Callable[..., object]


class SeededRuns:
    """Results are held as pickles, so each caller gets a copy that it may change.

    Args:
        cache: where other processes, or later runs, find the results. None keeps them in memory.
        run_id: tells what this run of pytest made from what an earlier one left in the cache.
        terminal: opens the stream for progress bars.
    """

    def __init__(
        self,
        cache: Cache | None,
        run_id: str,
        workers: int = 1,
        notify: Callable[[str], None] = print,
        terminal: Terminal = nullcontext,
    ) -> None:
        self.reused: set[str] = set()  # The keys of results from an earlier run
        self._cache = cache
        self._run_id = run_id.encode()
        self._workers = workers
        self._notify = notify
        self._terminal = terminal
        self._shared = Memo(cache, Counter(), "Runs")
        self._private = Memo(None, Counter(), "Runs")
        self._before_it_ran: dict[str, str] = {}
        self._warned: set[str] = set()

    def results(
        self, function: Function, seeds: Sequence[int], arguments: Mapping[str, object]
    ) -> list[Any]:
        if not callable(function):
            raise ValueError(f"over_seeds takes a function of the seed, not {function!r:.60}")
        name = getattr(function, "__name__", type(function).__name__)
        code = examine(function)
        inputs = examine(sorted(arguments.items()))
        digest = self._before_it_ran.get(code.digest, code.digest)
        call = Key("run", name, f"{digest} with {inputs.digest}")
        keys = [Key("run", f"{name}, seed {seed}", f"{call.identity}, {seed}") for seed in seeds]

        memo = self._memo_for(name, code, inputs)
        if memo.missing(keys):
            with memo.exclusive(call.stem):
                missing = memo.missing(keys)  # Whoever held the lock may have made some.
                seed_of = dict(zip(keys, seeds, strict=True))
                try:
                    self._make(memo, name, function, arguments, {k: seed_of[k] for k in missing})
                finally:
                    # A function that logs into a list, or fills a cache, is still the same one.
                    self._before_it_ran[examine(function).digest] = digest
        return [self._unpacked(memo, key) for key in keys]

    def _memo_for(self, name: str, *fingerprints: Fingerprint) -> Memo:
        opaque = sorted({kind for found in fingerprints for kind in found.opaque})
        if not opaque:
            return self._shared
        if self._cache and name not in self._warned:
            self._warned.add(name)
            self._notify(
                f"The results of {name} are neither kept nor shared between workers: it uses "
                f"a {opaque[0]}, and nothing could tell later whether that is the same."
            )
        return self._private

    def _make(
        self,
        memo: Memo,
        name: str,
        function: Function,
        arguments: Mapping[str, object],
        seeds: Mapping[Key, int],
    ) -> None:
        work: Callable[[int], object] = partial(function, **arguments)
        workers = self._workers if len(seeds) > 1 else 1
        if workers != 1:
            work = partial(_unpickle_and_call, _for_a_worker(name, function, work))
        jobs = {key: Job(partial(_run, work, seed, self._run_id)) for key, seed in seeds.items()}
        memo.make(jobs, workers, f"Seeds of {name}", self._terminal)

    def _unpacked(self, memo: Memo, key: Key) -> Any:
        made_by, _, result = memo[key].partition(b"\n")
        if made_by != self._run_id:
            self.reused.add(key.stem)
        return pickle.loads(result)


def _run(work: Callable[[int], object], seed: int, run_id: bytes) -> bytes:
    result = work(seed)
    try:
        return run_id + b"\n" + bytes(cloudpickle.dumps(result))
    except (TypeError, pickle.PicklingError) as error:
        raise ValueError(f"the result of seed {seed} cannot be kept: {error}") from None


def _for_a_worker(name: str, function: Function, work: object) -> bytes:
    """pytest can load a test file from where no other process could import it."""
    inner = getattr(function, "func", function)  # Of a partial
    home = sys.modules.get(getattr(inner, "__module__", None) or "")
    by_value = home and home.__spec__ and not PathFinder.find_spec(home.__name__.partition(".")[0])
    if by_value:
        cloudpickle.register_pickle_by_value(home)
    try:
        return bytes(cloudpickle.dumps(work))
    except (TypeError, pickle.PicklingError) as error:
        raise ValueError(f"{name} cannot be sent to other processes: {error}") from None
    finally:
        if by_value:
            cloudpickle.unregister_pickle_by_value(home)


def _unpickle_and_call(work: bytes, seed: int) -> object:
    return pickle.loads(work)(seed)
