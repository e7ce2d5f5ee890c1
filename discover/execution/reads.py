"""What a result was made from besides its arguments: modules, files and environment variables.

Python reports what it opens. What compiled code or another process reads is seen only if the code
names it.
"""

import hashlib
import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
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
    began: float = field(default_factory=time.time)
    read: set[Source] = field(default_factory=set)
    written: set[Source] = field(default_factory=set)

    def note_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            is_written = arguments[2] & (os.O_WRONLY | os.O_RDWR)
            self.note_path(arguments[0], bool(is_written))
        elif event == "os.rename":
            self.note_path(arguments[1], is_written=True)
        else:
            self.note_path(arguments[0] or ".")

    def note_path(self, given: Any, is_written: bool = False) -> None:
        """A file that is newer than the call is its own, though compiled code wrote it."""
        path = Path(os.fsdecode(given)).absolute()
        is_written = is_written or (path.is_file() and path.stat().st_mtime > self.began)
        (self.written if is_written else self.read).add(("file", str(path)))


_watchers: list[Touched] = []


@cache
def _listen() -> None:
    """Add the hook once: Python never removes one."""

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if _watchers and event in ("open", "os.rename", "os.listdir", "os.scandir"):
            with suppress(OSError, TypeError, ValueError):  # Such as a file given by its number
                caller = sys._getframe(1).f_globals.get("__name__", "")
                if not caller.startswith(("importlib", "_pytest")):  # Modules are listed apart.
                    _watchers[-1].note_event(event, arguments)

    sys.addaudithook(on_event)


@contextmanager
def watching(named: Iterable[str]) -> Iterator[Touched]:
    """Files that are `named` in the code count too, since compiled code may read them."""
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
        for path in filter(os.path.isfile, named):
            if ("file", str(Path(path).absolute())) not in touched.read:
                touched.note_path(path)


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

    def signatures(self, touched: Touched) -> Signatures:
        self._so_far |= {*touched.read, *(("module", file) for file in own_modules())}
        self._so_far -= touched.written  # Its own log or checkpoint
        sources = filter(_is_an_input, self._so_far)
        return [(*source, self._signature(source, touched.began)) for source in sources]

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
