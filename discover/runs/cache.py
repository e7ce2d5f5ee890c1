"""Results that can be made again, kept in a folder. Nothing that goes wrong with it fails a run."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import filelock

from discover.runs.files import write_whole

# Clearing removes only these, in case the folder holds somebody's own files too.
OUR_FILES = re.compile(
    r"\.?(network|measurement|run)-[0-9a-f]{32}(\.entry)?(\.[0-9a-f]{32}\.draft)?"
)


@dataclass(frozen=True)
class Key:
    kind: str
    label: str
    identity: str  # Everything that affects the result

    @property
    def stem(self) -> str:
        return f"{self.kind}-{hashlib.sha256(self.identity.encode()).hexdigest()[:32]}"


def _checksum(key: Key, body: bytes) -> bytes:
    return hashlib.sha256(key.stem.encode() + body).hexdigest().encode()


class Cache:
    """An entry is a line with a checksum, a line with a label, then the payload."""

    def __init__(
        self,
        folder: Path | None = None,
        notify: Callable[[str], None] = print,
        tally: Counter[str] | None = None,
    ) -> None:
        usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "discover-tpr"
        folder = folder or Path(os.environ.get("DISCOVER_CACHE") or usual).expanduser()
        self.folder = folder.absolute()
        self.notify = notify
        self.tally = Counter() if tally is None else tally
        self.held: dict[Key, bytes] = {}  # All that was found or put, even if the disk is full
        self._complained = False

    def results(
        self,
        keys: Collection[Key],
        make: Callable[[list[Key]], Iterable[tuple[Key, bytes]]],
        lock: str = "",
        may_keep: Callable[[], bool] = lambda: True,
    ) -> dict[Key, bytes]:
        """Return these results, of which `make` is asked for those that have no entry.

        Each is kept as it arrives, so an interrupted run resumes. Runs with one `lock` take turns.
        """
        made = {}
        if self.missing(keys):
            with self.exclusive(lock) if lock else nullcontext():
                missing = self.missing(keys)  # The run that held the lock may have made some.
                for key, payload in make(missing) if missing else ():
                    made[key] = payload
                    if may_keep():
                        self.put(key, payload)
        return {key: self.held[key] for key in keys if key in self.held} | made

    def missing(self, keys: Iterable[Key]) -> list[Key]:
        """List those that have no entry. The others are then in `held`."""
        return [key for key in dict.fromkeys(keys) if key not in self.held and not self._load(key)]

    def _load(self, key: Key) -> bool:
        try:
            checksum, _, body = self._path(key).read_bytes().partition(b"\n")
        except OSError:
            return False
        if checksum == _checksum(key, body):
            self.held[key] = body.partition(b"\n")[2]
            self.tally[f"{key.kind.title()}s from the cache"] += 1
        else:
            self.notify(f"The cache entry for {key.label} is damaged: making it again.")
            with suppress(OSError):
                self._path(key).unlink()
        return key in self.held

    def put(self, key: Key, payload: bytes) -> None:
        self.held[key] = payload
        self.tally[f"{key.kind.title()}s {'trained' if key.kind == 'network' else 'made'}"] += 1
        body = " ".join(key.label.split()).encode(errors="backslashreplace") + b"\n" + payload
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            write_whole({self._path(key): _checksum(key, body) + b"\n" + body})
        except OSError as error:
            if not self._complained:
                self.notify(f"Cannot write to the cache, so results will not be kept: {error}")
            self._complained = True

    @contextmanager
    def exclusive(self, name: str) -> Iterator[None]:
        """Keep two runs from doing the same work. Entries are safe without it."""
        with ExitStack() as stack:
            with suppress(OSError, NotImplementedError):
                (self.folder / "locks").mkdir(parents=True, exist_ok=True)
                lock = filelock.FileLock(self.folder / "locks" / name)
                try:
                    stack.enter_context(lock.acquire(timeout=0))
                except filelock.Timeout:
                    self.notify("Waiting for another run, which is making the same results.")
                    stack.enter_context(lock.acquire())
            yield

    def entries(self) -> list[tuple[str, str, int]]:
        """List the kind, label and size in bytes of each entry."""
        found = []
        for path in self._files():
            with suppress(OSError), path.open("rb") as file:
                file.readline(100)
                label = file.readline(200).decode(errors="replace").strip()
                kind = path.name.split("-")[0] if path.suffix == ".entry" else "unfinished"
                found.append((kind, label, path.stat().st_size))
        return sorted(found)

    def clear(self) -> int:
        files = self._files()
        for path in files:
            path.unlink(missing_ok=True)
        return len(files)

    def _path(self, key: Key) -> Path:
        return self.folder / f"{key.stem}.entry"

    def _files(self) -> list[Path]:
        return [path for path in self.folder.glob("*") if OUR_FILES.fullmatch(path.name)]
