"""Run jobs side by side, on local cores or a cluster, under one progress bar."""

import gc
import multiprocessing
import os
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Generic, TextIO, TypeVar

import joblib
from tqdm import tqdm

T = TypeVar("T")
Terminal = Callable[[], AbstractContextManager[TextIO | None]]  # None is stderr.

LAYOUT = "{desc} {percentage:3.0f}% |{bar}| {elapsed} so far{postfix}"
PAUSE_IN_A_LOG = 3  # Seconds
QUIET_SECONDS = 2  # Work that ends sooner shows no bar

# Where the job that this thread is running notes how far it has come.
_note: ContextVar[Path | None] = ContextVar("note", default=None)


@dataclass(frozen=True)
class Job(Generic[T]):
    work: Callable[[], T]
    cost: float = 1.0  # Its share of the bar, in any unit


def report_progress(share: float) -> None:
    """From inside a long job. It has no effect on a worker that does not share our disk."""
    if note := _note.get():
        with suppress(OSError):
            note.write_text(str(share))


def run_jobs(
    jobs: Sequence[Job[T]], workers: int, title: str, terminal: Terminal = nullcontext
) -> Generator[tuple[int, T], None, None]:
    """Each job's number and result, as soon as it ends. Jobs start in the order given.

    Closing the generator stops those that are left.
    """
    if not jobs:
        return
    parallel = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)
    with tempfile.TemporaryDirectory(prefix="discover-", ignore_cleanup_errors=True) as folder:
        progress = _Progress([job.cost for job in jobs], Path(folder))
        calls = (
            joblib.delayed(_run)(number, job.work, progress.note(number), os.getpid())
            for number, job in enumerate(jobs)
        )
        with terminal() as stream, progress.shown(title, stream):
            results = parallel(calls)
            try:
                for number, result in results:
                    progress.finished.add(number)
                    yield number, result
            finally:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")  # joblib takes stopping for a mistake.
                    results.close()


@cache
def _set_up_the_worker(parent: int) -> None:
    gc.freeze()  # Or the garbage collector goes through all of torch's objects again and again.
    _end_with(parent)


def _end_with(parent: int) -> None:
    """A local worker whose parent is killed would hold its memory for good."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    if os.name == "posix":  # Elsewhere a worker need not be its parent's own child.
        threading.Thread(target=watch, daemon=True).start()


def _run(number: int, work: Callable[[], T], note: Path, parent: int) -> tuple[int, T]:
    if multiprocessing.current_process().name.startswith("Loky") and os.getpid() != parent:
        _set_up_the_worker(parent)
    before = _note.set(note)
    try:
        return number, work()
    finally:
        _note.reset(before)


class _Progress:
    def __init__(self, costs: list[float], folder: Path) -> None:
        self.finished: set[int] = set()
        self._costs = costs
        self._folder = folder

    def note(self, number: int) -> Path:
        return self._folder / str(number)

    @contextmanager
    def shown(self, title: str, stream: TextIO | None) -> Iterator[None]:
        """Redrawn by a thread, as this one is busy or waiting."""
        ended = threading.Event()
        # In a log, every redrawing stays.
        pause = 1 if (stream or sys.stderr).isatty() else PAUSE_IN_A_LOG
        bar = tqdm(
            desc=title, file=stream, total=1.0, bar_format=LAYOUT, delay=QUIET_SECONDS, miniters=0
        )

        def redraw() -> None:
            bar.set_postfix_str(f"{len(self.finished)} of {len(self._costs)} jobs", refresh=False)
            bar.update(max(0.0, self._share_done() - bar.n))

        def keep_drawing() -> None:
            while not ended.wait(pause):
                redraw()

        drawer = threading.Thread(target=keep_drawing, daemon=True)
        drawer.start()
        try:
            yield
        finally:
            ended.set()
            drawer.join()
            redraw()
            bar.close()

    def _share_done(self) -> float:
        shares = {}
        for note in self._folder.iterdir():
            with suppress(OSError, ValueError):  # It may be half written.
                shares[int(note.name)] = float(note.read_text())
        shares |= dict.fromkeys(self.finished.copy(), 1.0)
        done = sum(share * self._costs[number] for number, share in shares.items())
        return min(done / (sum(self._costs) or 1.0), 1.0)
