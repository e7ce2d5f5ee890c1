"""Digests of values, of source text and of versions, from which the cache's keys are made."""

import hashlib
import marshal
import os
import pickle
import sys
from collections.abc import Iterable
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from discover.runs.own_code import files_under, is_own, settings_of

PACKAGE = Path(__file__).parents[1]
# An import contract keeps measurements from the verdicts, and so from all that is built on them.
MEASURED_BY = tuple({*os.listdir(PACKAGE)} - {"cli", "plugin", "report", "stats"})  # noqa: PTH208
NUMERICAL = ("numpy", "scipy", "torch", "transformers", "tokenizers")


class _Digester(pickle.Pickler):
    """A pickler that writes equal values alike in every process. Nothing unpickles its output."""

    texts: set[str]  # All that it has met. Any may be a path.
    opened: set[object]  # The classes and modules whose settings it has written

    def persistent_id(self, value: Any) -> object:
        if isinstance(value, str | os.PathLike):
            self.texts.add(os.fspath(value))
            return f"{type(value).__name__} {os.fspath(value)}"
        if isinstance(value, FunctionType):
            code = marshal.dumps(value.__code__, 2)  # Later formats vary between processes.
            closure = [cell.cell_contents for cell in value.__closure__ or ()]
            return code, value.__defaults__, value.__kwdefaults__, closure, vars(value)
        if isinstance(value, set | frozenset):
            return sorted(digest(member, self.texts) for member in value)
        if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
            content = value.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy()
            kind = f"{value.dtype} {value.shape} {value.device} {value.requires_grad}"
            return kind, content, value.grad if value.is_leaf else None, vars(value)
        is_an_array = type(value).__module__.startswith(("numpy", "pandas"))
        if is_an_array and str(getattr(value, "dtype", "")).startswith(("<U", "str")):
            self.texts.update(map(str, sys.modules["numpy"].ravel(value)))
        if isinstance(value, type | ModuleType) and is_own(value) and value not in self.opened:
            self.opened.add(value)
            return repr(value), settings_of(value)
        return value.__name__ if isinstance(value, ModuleType) else None


def digest(value: object, texts: set[str] | None = None) -> str:
    """A function counts by its code and closure, not by what it calls. `texts` gains all text."""
    found = hashlib.sha256()
    digester = _Digester(SimpleNamespace(write=found.update), protocol=5)
    digester.texts, digester.opened = set() if texts is None else texts, set()
    digester.dump(value)
    return found.hexdigest()


def short_digest(*paths: Path) -> str:
    """Give the start of the SHA-256 of these files, one after another."""
    found = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            for block in iter(partial(file.read, 2**20), b""):
                found.update(block)
    return found.hexdigest()[:12]


def contents_of(texts: Iterable[str]) -> str:
    """Digest the files and folders that these name. A bare "/" or "." is only punctuation."""
    named = (os.path.expanduser(text) for text in texts if text.strip("./\\~"))  # noqa: PTH111
    files = (file for path in filter(os.path.exists, named) for file in files_under(Path(path)))
    return digest([(str(file), short_digest(file)) for file in sorted(files) if file.is_file()])


def text_of(files: Iterable[Path]) -> str:
    return digest([(file.name, short_digest(file)) for file in sorted(files) if file.is_file()])


@cache
def our_code(parts: tuple[str, ...] = MEASURED_BY, libraries: tuple[str, ...] = NUMERICAL) -> str:
    """Name the versions of these libraries, and digest the source of these parts of ours."""
    text = text_of(f for part in parts for f in files_under(PACKAGE / part) if f.suffix == ".py")
    return f"{versions(*libraries)}, and code {text:.16}"


@cache
def versions(*names: str) -> str:
    """Name the release of Python, and of each of these distributions that is installed."""
    found = [f"{one.name} {one.version}" for n in names for one in metadata.distributions(name=n)]
    return ", ".join(dict.fromkeys(["Python {}.{}".format(*sys.version_info), *found]))
