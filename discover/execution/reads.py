"""What a result was made from besides its arguments: modules, files and environment variables.

Python reports what it opens, so nothing is guessed from code. What compiled code or another
program reads is not seen.
"""

import hashlib
import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from discover.execution.libraries import is_installed, own_modules

Source = tuple[str, str]  # Its kind, and its path or name
Signatures = list[tuple[str, str, str]]  # Each source, and what it held
LARGEST_HASHED = 2**20  # Bytes. A larger file is known by its size and its time.
NOT_DATA = ("/proc/", "/sys/", "/dev/")


@dataclass
class Touched:
    read: set[Source] = field(default_factory=set)
    written: set[Source] = field(default_factory=set)

    def note_event(self, event: str, arguments: tuple[Any, ...], caller: str) -> None:
        if event == "open":
            is_written = arguments[2] & (os.O_WRONLY | os.O_RDWR)
            self._note_path(arguments[0], self.written if is_written else self.read, caller)
        elif event == "os.rename":
            self._note_path(arguments[1], self.written, caller)
        else:
            self._note_path(arguments[0] or ".", self.read, caller)

    def _note_path(self, path: Any, among: set[Source], caller: str) -> None:
        # Modules are listed apart. A number is a file that is open already.
        if not caller.startswith(("importlib", "_pytest")) and not isinstance(path, int):
            among.add(("file", os.path.abspath(os.fsdecode(path))))  # noqa: PTH100


_watchers: list[Touched] = []


@cache
def _listen() -> None:
    """Add the hook once: Python never removes one."""

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if _watchers and event in ("open", "os.rename", "os.listdir", "os.scandir"):
            with suppress(OSError, TypeError, ValueError):  # The caller will meet its own fault.
                caller = sys._getframe(1).f_globals.get("__name__", "")
                _watchers[-1].note_event(event, arguments, caller)

    sys.addaudithook(on_event)


@contextmanager
def watching() -> Iterator[Touched]:
    touched, environment = Touched(), os.environ
    plain = type(environment)

    def look_up(self: Any, name: str) -> str:
        touched.read.add(("variable", name))
        return plain.__getitem__(self, name)

    _listen()
    _watchers.append(touched)
    environment.__class__ = type(plain.__name__, (plain,), {"__getitem__": look_up})
    try:
        yield touched
    finally:
        environment.__class__ = plain
        _watchers.pop()
        touched.read |= {("module", file) for file in own_modules()}


@dataclass(frozen=True)
class Start:
    """When the run began, and with which environment."""

    time: float
    variables: Mapping[str, str]


class Reads:
    """All that this run's calls have read counts for each later result: they may have cached it."""

    def __init__(self, start: Start) -> None:
        self._start = start
        self._so_far: set[Source] = set()

    def signatures(self, touched: Touched, began: float) -> Signatures:
        """Describe the sources of a call that began at this time."""
        self._so_far |= {*touched.read, *(("module", file) for file in own_modules())}
        self._so_far -= touched.written  # Its own log or checkpoint
        sources = filter(_is_an_input, self._so_far)
        return [(*source, self._signature(source, began)) for source in sources]

    def still_hold(self, signatures: Signatures, in_this_run: bool) -> bool:
        """Within one run only files can change: its modules are loaded already."""
        held = {
            (kind, name): signature
            for kind, name, signature in signatures
            if kind == "file" or not in_this_run
        }
        has_new_modules = not in_this_run and any(
            ("module", file) not in held for file in own_modules()
        )
        now = time.time()
        return not has_new_modules and all(
            self._signature(source, now) == signature for source, signature in held.items()
        )

    def _signature(self, source: Source, began: float) -> str:
        kind, name = source
        if kind == "variable":  # What tests change is in a result's key.
            return _digest(ascii(self._start.variables.get(name)).encode())
        try:
            path, status = Path(name), Path(name).stat()
            if path.is_dir():
                return _digest(ascii(sorted(entry.name for entry in path.iterdir())).encode())
            if (self._start.time if kind == "module" else began) < status.st_mtime <= time.time():
                return f"edited while it was in use, {os.urandom(8).hex()}"
            if path.is_file() and (kind == "module" or status.st_size <= LARGEST_HASHED):
                return _digest(path.read_bytes())
            return f"{status.st_size} bytes at {status.st_mtime_ns}"
        except OSError:
            return "absent"


def _is_an_input(source: Source) -> bool:
    kind, name = source
    if kind == "variable":
        return not name.startswith("PYTEST_")
    return not (name.startswith(NOT_DATA) or is_installed(name))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
