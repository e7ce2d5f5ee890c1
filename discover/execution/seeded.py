"""Run a user's function once for each seed, and never twice for the same seed and arguments."""

import pickle
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import cloudpickle

from discover.execution.cache import Cache, Key
from discover.execution.fingerprint import examine, fingerprint
from discover.execution.jobs import Job, Terminal
from discover.execution.libraries import is_library
from discover.execution.memo import Memo

Function = Callable[..., object]


@dataclass(frozen=True)
class _Call:
    function: Function
    arguments: Mapping[str, object]

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    @property
    def label(self) -> str:
        """With the arguments that are short enough to show."""
        values = [
            value for value in self.arguments.values() if isinstance(value, str | int | float)
        ]
        return f"{self.name}({', '.join(map(str, values)):.40})"

    def run(self, run_id: bytes, seed: int) -> bytes:
        result = self.function(seed, **self.arguments)
        try:
            return run_id + b"\n" + bytes(cloudpickle.dumps(result))
        except (TypeError, pickle.PicklingError) as error:
            raise ValueError(f"the result of seed {seed} cannot be kept: {error}") from None

    def pickled(self) -> bytes:
        """With its own module by value: pytest rewrites test files, and tests set their globals."""
        inner = getattr(self.function, "func", self.function)  # Of a partial
        home = sys.modules.get(getattr(inner, "__module__", None) or "")
        by_value = home and not is_library(home.__name__)
        if by_value:
            cloudpickle.register_pickle_by_value(home)
        try:
            return bytes(cloudpickle.dumps(self))
        except (TypeError, pickle.PicklingError) as error:
            raise ValueError(f"{self.name} cannot be sent to other processes: {error}") from None
        finally:
            if by_value:
                cloudpickle.unregister_pickle_by_value(home)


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
        # A function that logs into a list, or fills a cache, has another digest after it has run.
        # Within this run it is still the same function.
        self._first_digest: dict[str, str] = {}
        self._keys: dict[tuple[str, str, int], Key] = {}
        self._said: set[str] = set()

    def results(
        self, function: Function, seeds: Sequence[int], arguments: Mapping[str, object]
    ) -> list[Any]:
        if not callable(function):
            raise ValueError(f"over_seeds takes a function of the seed, not {function!r:.60}")
        call = _Call(function, arguments)
        code = examine(function)
        inputs = examine(sorted(arguments.items()))
        first_digest = self._first_digest.get(code.digest, code.digest)
        identity = f"{code.digest} with {inputs.digest}"
        keys = [
            self._keys.setdefault(
                (first_digest, inputs.digest, seed),
                Key("run", f"{call.label}, seed {seed}", f"{identity}, seed {seed}"),
            )
            for seed in seeds
        ]

        memo = self._shared
        if opaque := sorted(code.opaque | inputs.opaque):
            memo = self._private
            self._say_if_shared(
                f"The results of {call.name} are neither kept nor shared between workers: it "
                f"reaches a {opaque[0]}, and nothing could tell later whether that is the same."
            )
        if memo.missing(keys):
            with memo.exclusive(Key("run", call.name, identity).stem):
                try:
                    self._make(memo, call, dict(zip(keys, seeds, strict=True)))
                finally:
                    self._note_any_change(call, code.digest, first_digest)
        return [self._unpacked(memo, key) for key in keys]

    def _make(self, memo: Memo, call: _Call, seeds: Mapping[Key, int]) -> None:
        """What is missing now: whoever held the lock may have made some."""

        def run(work: Callable[[int], bytes], workers: int) -> None:
            jobs = {key: Job(partial(work, seeds[key])) for key in memo.missing(seeds)}
            memo.make(jobs, workers, f"{call.label} on {len(seeds)} seeds", self._terminal)

        here = partial(call.run, self._run_id)
        if self._workers > 1 and len(memo.missing(seeds)) > 1:
            run(
                partial(_in_a_worker, call.pickled(), fingerprint(call), self._run_id),
                self._workers,
            )
            if memo.missing(seeds):
                self._say(
                    f"Running {call.name} in this process alone: other processes would not see the "
                    "same code or globals. Give what the test sets as arguments instead."
                )
        run(here, 1)

    def _note_any_change(self, call: _Call, before: str, first_digest: str) -> None:
        after = fingerprint(call.function)
        if after != before:
            self._first_digest[after] = first_digest
            self._say_if_shared(
                f"{call.name} changes a global as it runs, so other workers and later runs may "
                "have to run it again. To load data once, use functools.cache."
            )

    def _say_if_shared(self, message: str) -> None:
        if self._cache:
            self._say(message)

    def _say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._notify(message)

    def _unpacked(self, memo: Memo, key: Key) -> Any:
        made_by, _, result = memo[key].partition(b"\n")
        if made_by != self._run_id:
            self.reused.add(key.stem)
        return pickle.loads(result)


_checked_in_this_worker: set[str] = set()


def _in_a_worker(pickled: bytes, digest: str, run_id: bytes, seed: int) -> bytes:
    """Nothing, if the call is another here: a worker imports modules afresh, from the disk."""
    try:
        call: _Call = pickle.loads(pickled)
    except (ImportError, AttributeError):
        return b""
    if digest not in _checked_in_this_worker and fingerprint(call) != digest:
        return b""
    _checked_in_this_worker.add(digest)
    return call.run(run_id, seed)
