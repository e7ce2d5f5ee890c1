"""Run jobs side by side with joblib, on local cores or a Dask cluster, under one progress bar."""

import gc
import multiprocessing
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import TextIO, TypeVar

import joblib

from discover.runs.errors import needs_the_extra
from discover.runs.progress import progress

K = TypeVar("K")
T = TypeVar("T")
Terminal = Callable[[], AbstractContextManager[TextIO | None]]  # None is stderr.
PATIENCE = 15  # Seconds


@contextmanager
def pool(jobs: int, scheduler: str | None = None) -> Iterator[int]:
    """Send jobs to the cluster, if there is one. Yields the number of workers to ask for."""
    if not scheduler:
        with joblib.parallel_config(backend="loky"):
            yield jobs
        return
    with needs_the_extra("dask"):
        import distributed
    try:
        client = distributed.Client(scheduler, timeout=PATIENCE)
    except (OSError, ValueError) as error:
        raise ValueError(f"no Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except distributed.TimeoutError:
            raise ValueError(f"the Dask scheduler at {scheduler} has no workers") from None
        with joblib.parallel_config(backend="dask"):
            yield max(2, joblib.effective_n_jobs(-1))  # With one, joblib would run them here.


def run_jobs(
    jobs: Mapping[K, Callable[[], T]], workers: int, title: str, terminal: Terminal = nullcontext
) -> Iterator[tuple[K, T]]:
    """Yield each job's key and result as soon as it ends. Jobs start in the order given."""
    parallel = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)
    calls = (joblib.delayed(_run)(key, work, os.getpid()) for key, work in jobs.items())
    with terminal() as stream, progress(title, len(jobs), "job", stream=stream) as bar:
        for ended in parallel(calls) if jobs else ():
            bar.update()
            yield ended


def _run(key: K, work: Callable[[], T], parent: int) -> tuple[K, T]:
    if multiprocessing.current_process().name.startswith("Loky") and os.getpid() != parent:
        _set_up_the_worker(parent)
    return key, work()


@cache
def _set_up_the_worker(parent: int) -> None:
    def end_with_the_parent() -> None:  # Or a killed run's workers hold their memory for good.
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    gc.freeze()  # Or the garbage collector goes through all of torch's objects again and again.
    if os.name == "posix":  # Elsewhere a worker need not be its parent's own child.
        threading.Thread(target=end_with_the_parent, daemon=True).start()
