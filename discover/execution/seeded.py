"""Run a user's function once for each seed, and reuse a result only where it would be the same."""

import json
import os
import pickle
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from discover.execution.alterations import alterations
from discover.execution.cache import Cache, Key
from discover.execution.calls import Call, Function, Made, SentCall
from discover.execution.fingerprint import Fingerprint, examine, held_in
from discover.execution.jobs import Job, Terminal, run_jobs
from discover.execution.reads import Reads, Start

# Of all that cannot be looked into, these hold nothing that a result is made from.
FOR_LOGGING = {"lock", "RLock", "TextIOWrapper", "BufferedWriter"}


@dataclass(frozen=True)
class _State:
    """A call as it stands before one seed. Running that seed may change it."""

    function: Fingerprint
    arguments: Fingerprint
    surroundings: Fingerprint

    @classmethod
    def of(cls, call: Call, surroundings: Fingerprint) -> "_State":
        return cls(examine(call.function), examine(sorted(call.arguments.items())), surroundings)

    @property
    def opaque(self) -> list[str]:
        return sorted(self.function.opaque | self.arguments.opaque | self.surroundings.opaque)

    def key(self, label: str, seed: int | None, history: str = "") -> Key:
        """A `history` stands for a function that changes as it runs."""
        digests = history or self.function.digest, self.arguments.digest, self.surroundings.digest
        return Key("run", f"{label}, seed {seed}", f"{digests}, seed {seed}")


class SeededRuns:
    """Seeds are gone through in order, in this process. Workers only make results beforehand.

    Results wait on disk as pickles, so each caller gets a copy that it may change.

    Args:
        scratch: for results that last as long as this run. Its other processes find them there.
        cache: for results that later runs may use, if they are to be kept.
        run_id: tells what this run of pytest made from what an earlier one left in the cache.
        terminal: opens the stream for progress bars.
    """

    def __init__(
        self,
        scratch: Cache,
        cache: Cache | None,
        run_id: str,
        start: Start,
        workers: int = 1,
        notify: Callable[[str], None] = print,
        terminal: Terminal = nullcontext,
    ) -> None:
        self.reused: set[str] = set()  # The keys of results from an earlier run
        self._scratch = scratch
        self._cache = cache
        self._run_id = run_id
        self._workers = workers
        self._notify = notify
        self._terminal = terminal
        self._reads = Reads(start)
        self._usual_variables: dict[str, str | None] = dict(start.variables)
        # A function that logs into a list has another digest after each seed. While it is found
        # as it was left, it is still the same function: this gives its history by that digest.
        self._histories: dict[str, str] = {}
        # What a call loads through functools.cache follows from the call. What a test puts there
        # does not, and so is part of the key.
        self._cached_by_calls: set[str] = set()
        self._said: set[str] = set()

    def results(
        self, function: Function, seeds: Sequence[int], arguments: Mapping[str, object]
    ) -> list[Any]:
        if not callable(function):
            raise ValueError(f"over_seeds takes a function of the seed, not {function!r:.60}")
        call, altered = Call(function, arguments), alterations()
        set_by_tests = _changed_variables(self._usual_variables)
        reached = call.examined()
        held = held_in(reached.caches)
        cached = held - self._cached_by_calls
        hidden = sorted(reached.opaque - FOR_LOGGING)
        around = str(Path.cwd()), set_by_tests, altered, cached, hidden and uuid.uuid4().hex
        state = _State.of(call, examine(*around))
        if hidden:
            self._say(
                f"The results of {call.name} are neither kept nor shared: it reaches a "
                f"{hidden[0]}, which may not be the same later."
            )
        elif state.opaque and self._cache:
            self._say(
                f"The results of {call.name} are neither kept nor shared between workers: it "
                f"reaches a {state.opaque[0]}, which may not be the same later."
            )
        lock = self._store(state).exclusive(state.key(call.name, None).stem)
        with lock, self._own_variables_as_usual():
            ready = self._from_workers(
                call, state, partial(SentCall.of, call, altered, cached), seeds
            )
            results = self._in_order(call, state, seeds, ready)
        self._cached_by_calls |= held_in(reached.caches) - held
        return results

    def _in_order(
        self, call: Call, first: _State, seeds: Sequence[int], ready: dict[int, bytes]
    ) -> list[Any]:
        state = first

        def result_of(seed: int) -> Any:
            nonlocal state
            result = ready.pop(seed, None) if state == first else None
            result = result or self._stored(call, state, seed)
            if result is None:
                result, state = self._run_here(call, state, seed)
            return pickle.loads(result)

        jobs = [Job(partial(result_of, seed)) for seed in seeds]
        title = f"{call.label} on {len(seeds)} seeds"
        return [result for _, result in run_jobs(jobs, 1, title, self._terminal)]

    def _run_here(self, call: Call, before: _State, seed: int) -> tuple[bytes, _State]:
        made = call.run(seed, before.function.paths | before.arguments.paths)
        after = _State.of(call, before.surroundings)
        history = self._histories.get(before.function.digest) or uuid.uuid4().hex
        if after == before:
            self._keep(self._store(before), before.key(call.label, seed), made)
        elif after.arguments == before.arguments:
            self._histories[after.function.digest] = history
            self._keep(self._scratch, before.key(call.label, seed, history), made)
        if after != before and self._cache:
            self._say(
                f"{call.name} changes a global or an argument as it runs, so later runs will have "
                "to run it again. To load data once, use functools.cache."
            )
        return made.result, after

    def _from_workers(
        self, call: Call, state: _State, send: Callable[[], SentCall], seeds: Sequence[int]
    ) -> dict[int, bytes]:
        """Give the results that workers could make. The first that cannot stops the rest."""
        if self._workers == 1:
            return {}
        missing = [seed for seed in seeds if self._stored(call, state, seed) is None]
        if len(missing) < 2:
            return {}
        alone = f"Running {call.name} in this process alone"
        if state.opaque:
            self._say(f"{alone}: it reaches a {state.opaque[0]}, which a worker would not share.")
            return {}
        try:
            sent = send()
        except Exception as error:  # Pickling can raise anything.
            self._say(f"{alone}: it cannot be sent to others ({error!s:.100}).")
            return {}
        ready = {}
        jobs = [Job(partial(sent.run, seed)) for seed in missing]
        title = f"{call.label} on {len(seeds)} seeds"
        with closing(run_jobs(jobs, self._workers, title, self._terminal)) as ended:
            for number, made in ended:
                if isinstance(made, str):
                    self._say(f"{alone}: {made}.")
                    break
                self._keep(self._store(state), state.key(call.label, missing[number]), made)
                ready[missing[number]] = made.result
        return ready

    def _store(self, state: _State) -> Cache:
        return self._cache if self._cache and not state.opaque else self._scratch

    def _keep(self, store: Cache, key: Key, made: Made) -> None:
        origin = json.dumps([self._run_id, self._reads.signatures(made.touched)])
        store.put(key, origin.encode() + b"\n" + made.result)

    def _stored(self, call: Call, state: _State, seed: int) -> bytes | None:
        places = [(self._store(state), state.key(call.label, seed))]
        if history := self._histories.get(state.function.digest):
            places.insert(0, (self._scratch, state.key(call.label, seed, history)))
        for store, key in places:
            if entry := store.get(key):
                origin, _, result = entry.partition(b"\n")
                made_by, signatures = json.loads(origin)
                if self._reads.still_hold(signatures, in_this_run=made_by == self._run_id):
                    self.reused |= {key.stem} if made_by != self._run_id else set()
                    return result
        return None

    @contextmanager
    def _own_variables_as_usual(self) -> Iterator[None]:
        """What a function sets, or a library that it imports, does not make the next call new."""
        before = dict(os.environ)
        try:
            yield
        finally:
            self._usual_variables |= _changed_variables(before)

    def _say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._notify(message)


def _changed_variables(usual: Mapping[str, str | None]) -> dict[str, str | None]:
    """pytest's own name the test that is running, and its worker."""
    names = sorted(name for name in {*usual, *os.environ} if not name.startswith("PYTEST_"))
    return {name: os.environ.get(name) for name in names if os.environ.get(name) != usual.get(name)}
