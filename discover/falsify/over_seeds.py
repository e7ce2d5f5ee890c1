"""The `over_seeds` fixture's object, and the store behind it."""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import pytest

if TYPE_CHECKING:
    from discover.execution.seeded import SeededRuns


class OverSeeds:
    """`over_seeds(function, **arguments)` is `function(seed, **arguments)` for each seed."""

    def __init__(
        self, config: pytest.Config, run_id: str, current_seeds: Callable[[], tuple[int, ...]]
    ) -> None:
        self._config = config
        self._run_id = run_id
        self._current_seeds = current_seeds
        self._runs: SeededRuns | None = None
        self._start = time.time(), dict(os.environ)
        # Results that are not to be kept wait here. xdist's workers share it.
        self._scratch = Path(tempfile.gettempdir()) / f"discover-{run_id}"

    @property
    def seeds(self) -> tuple[int, ...]:
        """Those of the cell that is running: the run's own, and any that it has been given."""
        return self._current_seeds()

    def __call__(self, function: Callable[..., object], /, **arguments: object) -> list[Any]:
        self._runs = self._runs or self._open()
        return self._runs.results(function, self.seeds, arguments)

    def _reused(self) -> list[str]:
        return sorted(self._runs.reused) if self._runs else []

    def _remove_scratch(self) -> None:
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _open(self) -> "SeededRuns":
        from discover.execution.cache import Cache
        from discover.execution.reads import Start
        from discover.execution.seeded import SeededRuns  # It loads joblib.

        notify = partial(say, self._config)
        self._scratch.mkdir(mode=0o700, exist_ok=True)
        return SeededRuns(
            scratch=Cache(self._scratch, notify),
            cache=Cache(notify=notify) if self._config.getoption("claims_cache") else None,
            run_id=self._run_id,
            start=Start(*self._start),
            workers=self._config.getoption("claims_jobs") or 1,
            notify=notify,
            terminal=partial(terminal, self._config),
        )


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
