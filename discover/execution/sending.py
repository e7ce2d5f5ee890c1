"""Run a user's function on a worker, in the folder and the environment of the test that asks."""

import io
import multiprocessing
import os
import pickle
import sys
import threading
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from discover.execution.keys import versions
from discover.execution.own_code import own_modules

WORKERS_OWN = ("_THREADS", "_VISIBLE_DEVICES")  # Its share of the machine, unless the test sets it
MACHINERY = ("discover", "dask", "distributed", "__main__", "__mp_main__")
_one_at_a_time = threading.Lock()  # A worker's threads share a folder and the global generators.
_modules_are_of = [""]  # A run's id. A cluster's worker outlives a run, and the user's next edit.


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if type(value) is not ModuleType and issubclass(type(value), ModuleType):
            return import_module, (value.__name__,)  # cloudpickle refuses torch.backends.cudnn.
        if hasattr(type(value), "_reduce_with_attributes"):  # An audit's result
            return value._reduce_with_attributes()
        return super().reducer_override(value)


def pickled(value: object) -> bytes:
    _Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


class Sent:
    """A function of the seed, with what a worker takes over from this process."""

    def __init__(self, call: object, homes: set[str], run_id: str, libraries: list[str]) -> None:
        """The modules in `homes` go by value: pytest rewrites test files, and tests set globals."""
        with ExitStack() as undo:
            for module in map(sys.modules.get, homes & own_modules().keys()):
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
            self._call = pickled(call)
        self._run_id, self._libraries, self._versions = run_id, libraries, versions(*libraries)
        self._place, _modules_are_of[0] = _place(), run_id

    def __call__(self, seed: int) -> bytes | str:
        """Give the pickled result, or else the reason that there is none."""
        if (its_own := versions(*self._libraries)) != self._versions:
            return f"a worker has {its_own}, and this process {self._versions}"
        with _one_at_a_time:
            before = _place()
            try:
                _move_to(*self._place)
                if _modules_are_of[0] != self._run_id:
                    _modules_are_of[0] = self._run_id
                    for name in own_modules():
                        if name.partition(".")[0] not in MACHINERY:
                            del sys.modules[name]
                return pickled(pickle.loads(self._call)(seed))
            except BaseException as error:  # pytest.skip too. If it is real, it will come again.
                return f"a worker met {type(error).__name__}: {error!s:.200}"
            finally:
                _move_to(*before)


def _place() -> tuple[Path, dict[str, str], list[str], str | None]:
    """The last is how a DataLoader starts its processes, which joblib's workers change."""
    start_method = multiprocessing.get_start_method(allow_none=True)
    return Path.cwd(), dict(os.environ), list(sys.path), start_method


def _move_to(folder: Path, variables: dict[str, str], path: list[str], method: str | None) -> None:
    os.chdir(folder)
    shares = {name: value for name, value in os.environ.items() if name.endswith(WORKERS_OWN)}
    os.environ.clear()
    os.environ.update(shares | variables)
    sys.path[:] = path
    multiprocessing.set_start_method(method, force=True)
