"""Run a user's function on a worker, in the folder and the environment of the test that asks."""

import io
import multiprocessing
import os
import pickle
import sys
import threading
from collections.abc import Collection
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from discover.runs.keys import versions
from discover.runs.own_code import own_modules

WORKERS_OWN = ("_THREADS", "_VISIBLE_DEVICES")  # Its share of the machine, unless the test sets it
MACHINERY = ("discover", "dask", "distributed", "__main__", "__mp_main__")
_one_at_a_time = threading.Lock()  # A worker's threads share a folder and the global generators.


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    by_name: Collection[str] = ()  # A copy of such a class would replace the original's methods.

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) and f"{value.__module__}:{value.__qualname__}" in self.by_name:
            return _named, (value.__module__, value.__name__)
        if type(value) is not ModuleType and issubclass(type(value), ModuleType):
            return import_module, (value.__name__,)  # cloudpickle refuses torch.backends.cudnn.
        if hasattr(type(value), "_reduce_with_attributes"):  # An audit's result
            return value._reduce_with_attributes()
        if hasattr(type(value), "grad_fn") and value.is_leaf and value.grad is not None:
            return _with_gradient, (*value.__reduce_ex__(2), value.grad)  # torch would drop it.
        return super().reducer_override(value)


def _named(module: str, name: str) -> Any:
    return getattr(import_module(module), name)


def _with_gradient(rebuild: Any, arguments: Any, gradient: Any) -> Any:
    tensor = rebuild(*arguments)
    tensor.grad = gradient
    return tensor


def pickled(value: object, by_name: Collection[str] = ()) -> bytes:
    pickler = _Pickler(file := io.BytesIO())
    pickler.by_name = by_name
    pickler.dump(value)
    return file.getvalue()


class Sent:
    """A function of the seed, with what a worker takes over from this process."""

    _last_run = ""  # A cluster's worker outlives a run, and the user's next edit.

    def __init__(self, call: object, homes: set[str], run_id: str, libraries: list[str]) -> None:
        """The modules in `homes` go by value: pytest rewrites test files, and tests set globals."""
        self._names: set[str] = set()
        with ExitStack() as undo:
            for name in homes & own_modules().keys():
                self._names.update(f"{name}:{member}" for member in vars(sys.modules[name]))
                cloudpickle.register_pickle_by_value(sys.modules[name])
                undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            self._call = pickled(call)
        self._run_id = Sent._last_run = run_id  # Where joblib has no workers, it runs jobs here.
        self._libraries, self._versions = libraries, versions(*libraries)
        self._place = _place()

    def __call__(self, seed: int) -> bytes | str:
        """Give the pickled result, or else the reason that there is none."""
        if (its_own := versions(*self._libraries)) != self._versions:
            return f"a worker has {its_own}, and this process {self._versions}"
        with _one_at_a_time:
            before = _place()
            try:
                _move_to(*self._place)
                if Sent._last_run != self._run_id:
                    Sent._last_run = self._run_id
                    for name in (n for n in own_modules() if n.split(".")[0] not in MACHINERY):
                        del sys.modules[name]
                return pickled(pickle.loads(self._call)(seed), self._names)
            except BaseException as error:  # pytest.skip too. If it is real, it will come again.
                return f"a worker met {type(error).__name__}: {error!s:.200}"
            finally:
                _move_to(*before)


def _place() -> tuple[Path, dict[str, str], list[str], str | None]:
    """The last is how a DataLoader starts its processes, which joblib's workers change."""
    return Path.cwd(), dict(os.environ), list(sys.path), multiprocessing.get_start_method(True)


def _move_to(folder: Path, variables: dict[str, str], path: list[str], method: str | None) -> None:
    os.chdir(folder)
    shares = {name: value for name, value in os.environ.items() if name.endswith(WORKERS_OWN)}
    os.environ.clear()
    os.environ.update(shares | variables)
    sys.path[:] = path
    multiprocessing.set_start_method(method, force=True)
