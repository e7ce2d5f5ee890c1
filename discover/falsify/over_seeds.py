"""The `over_seeds` fixture's object, and the store behind it."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import pytest

if TYPE_CHECKING:
    from discover.execution.seeded import SeededRuns


def workers_folder(run_id: str) -> Path:
    """Where xdist's workers share results that are not to be kept. The controller removes it."""
    return Path(tempfile.gettempdir()) / f"discover-{run_id}"


class OverSeeds:
    """`over_seeds(function, **arguments)` is `function(seed, **arguments)` for each seed."""

    def __init__(
        self, config: pytest.Config, run_id: str, current_seeds: Callable[[], tuple[int, ...]]
    ) -> None:
        self._config = config
        self._run_id = run_id
        self._current_seeds = current_seeds
        self._runs: SeededRuns | None = None

    @property
    def seeds(self) -> tuple[int, ...]:
        """Those of the cell that is running: the run's own, and any that it has been given."""
        return self._current_seeds()

    def __call__(self, function: Callable[..., object], /, **arguments: object) -> list[Any]:
        self._runs = self._runs or self._open()
        return self._runs.results(function, self.seeds, arguments)

    def _reused(self) -> list[str]:
        return sorted(self._runs.reused) if self._runs else []

    def _open(self) -> "SeededRuns":
        from discover.execution.cache import Cache  # These load joblib.
        from discover.execution.seeded import SeededRuns

        notify = partial(say, self._config)
        cache = None
        if self._config.getoption("claims_cache"):
            cache = Cache(notify=notify)
        elif hasattr(self._config, "workerinput"):
            workers_folder(self._run_id).mkdir(mode=0o700, exist_ok=True)
            cache = Cache(workers_folder(self._run_id), notify=notify)
        workers = self._config.getoption("claims_jobs") or 1
        return SeededRuns(cache, self._run_id, workers, notify, partial(terminal, self._config))


def say(config: pytest.Config, message: str) -> None:
    with terminal(config) as stream:
        print(f"\n{message}", file=stream, flush=True)


@contextmanager
def terminal(config: pytest.Config) -> Iterator[TextIO]:
    """A stream that reaches the terminal, while what a test prints is still captured."""
    capture = config.pluginmanager.get_plugin("capturemanager")
    with capture.global_and_fixture_disabled() if capture else nullcontext():
        stderr = sys.stderr
        try:
            descriptor = os.dup(stderr.fileno())
        except (OSError, ValueError):  # It is no file, as when pytest runs inside another program.
            descriptor = None
    if descriptor is None:
        yield stderr
    else:
        with os.fdopen(descriptor, "w", encoding=stderr.encoding, errors="replace") as stream:
            yield stream
