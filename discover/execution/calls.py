"""One call of a user's function, here or in a worker that must do as this process would."""

import io
import multiprocessing
import os
import pickle
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from discover.execution.alterations import alterations
from discover.execution.fingerprint import Fingerprint, examine, fingerprint, held_in
from discover.execution.generators import unseeded_draws
from discover.execution.libraries import is_library
from discover.execution.reads import Touched, watching

Function = Callable[..., object]
THREAD_LIMITS = ("_NUM_THREADS", "_MAXIMUM_THREADS")  # joblib gives each worker its share.


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """torch.backends.cudnn is a module of a class of its own, which cloudpickle refuses."""
        if type(value) is not ModuleType and issubclass(type(value), ModuleType):
            return import_module, (value.__name__,)
        return super().reducer_override(value)


@dataclass(frozen=True)
class Made:
    result: bytes  # A pickle
    touched: Touched


@dataclass(frozen=True)
class Call:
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

    def examined(self) -> Fingerprint:
        return examine(self.function, sorted(self.arguments.items()))

    def run(self, seed: int, paths: Iterable[str]) -> Made:
        with watching(paths) as touched:
            result = self.function(seed, **self.arguments)
        try:
            return Made(bytes(cloudpickle.dumps(result)), touched)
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
            file = io.BytesIO()
            _Pickler(file).dump(self)
            return file.getvalue()
        finally:
            if by_value:
                cloudpickle.unregister_pickle_by_value(home)


@dataclass(frozen=True)
class Process:
    """What a worker takes over from the test's process."""

    folder: Path
    variables: dict[str, str]
    import_path: list[str]
    start_method: str  # Of multiprocessing, which a DataLoader uses

    @classmethod
    def now(cls) -> "Process":
        method = multiprocessing.get_start_method(allow_none=True)
        method = method or multiprocessing.get_all_start_methods()[0]
        return cls(Path.cwd(), dict(os.environ), list(sys.path), method)

    def take_over(self) -> None:
        limits = {name: value for name, value in os.environ.items() if name.endswith(THREAD_LIMITS)}
        os.chdir(self.folder)
        os.environ.clear()
        os.environ.update(limits | self.variables)
        sys.path[:] = self.import_path
        multiprocessing.set_start_method(self.start_method, force=True)


@dataclass(frozen=True)
class SentCall:
    """A call on its way to a worker, with all that shows whether it is still the same there."""

    pickled: bytes
    digest: str
    altered: dict[str, str]  # The digest of each alteration
    cached: set[str]  # The digests of what tests have put into cached functions
    process: Process

    @classmethod
    def of(cls, call: Call, altered: Mapping[str, object], cached: set[str]) -> "SentCall":
        return cls(call.pickled(), call.examined().digest, _digests(altered), cached, Process.now())

    def run(self, seed: int) -> Made | str:
        """Give the result, or else say why it may not be what the test's process would get."""
        before = Process.now()
        try:
            self.process.take_over()
            return self._run_if_the_same(seed)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # pytest.skip too. Where it is real, it will come again.
            return f"a worker met {type(error).__name__}: {error!s:.100}"
        finally:
            before.take_over()

    def _run_if_the_same(self, seed: int) -> Made | str:
        call: Call = pickle.loads(self.pickled)
        for name, _ in sorted(_digests(alterations()).items() ^ self.altered.items()):
            return f"other processes would not see the same change to {name}"
        before = call.examined()
        if before.digest != self.digest:
            return (
                "other processes would not see the same code or globals. "
                "Give what the test sets as arguments instead"
            )
        with unseeded_draws() as libraries:
            made = call.run(seed, before.paths)
        for library in libraries:
            return f"it draws from the global generator of {library} without seeding it first"
        if self.cached and not self.cached <= held_in(before.caches):
            return "a cached function holds a value here that other processes do not get"
        if call.examined().digest != self.digest:
            return "it changes a global or an argument, so each seed depends on those before"
        return made


def _digests(altered: Mapping[str, object]) -> dict[str, str]:
    return {name: fingerprint(value) for name, value in altered.items()}
