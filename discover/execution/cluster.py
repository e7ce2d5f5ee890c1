"""Point joblib at an existing Dask cluster."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

import joblib

PATIENCE = 15  # Seconds


@contextmanager
def cluster(address: str) -> Iterator[int]:
    """Yields the number of jobs to ask joblib for."""
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("--scheduler needs the extra `dask`: pip install '.[dask]'") from None
    try:
        client = Client(address, timeout=PATIENCE)
    except (OSError, ValueError) as error:
        raise ValueError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except (TimeoutError, asyncio.TimeoutError):  # Two classes, before Python 3.11
            raise ValueError(f"the Dask scheduler at {address} has no workers") from None
        with joblib.parallel_config(backend="dask"):
            # With a single job joblib would run it here instead of on the cluster.
            yield max(2, joblib.effective_n_jobs(-1))
