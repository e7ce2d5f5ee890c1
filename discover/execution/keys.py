"""Digests of values, of source text and of versions, from which the cache's keys are made."""

import hashlib
import marshal
import os
import pickle
import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from discover.plumbing.digests import short_digest

PACKAGE = Path(__file__).parents[1]
NEVER_MEASURE = {"commands", "falsify", "report", "verdicts"}


class _Digester(pickle.Pickler):
    """A pickler that writes equal values alike in every process. Nothing unpickles its output."""

    reads_paths = False

    def persistent_id(self, value: Any) -> object:
        if isinstance(value, str | os.PathLike):
            contents = _contents(value) if self.reads_paths else ""
            return f"{type(value).__name__} {os.fspath(value)} {contents}"
        if isinstance(value, FunctionType):
            closure = [cell.cell_contents for cell in value.__closure__ or ()]
            defaults = value.__defaults__, value.__kwdefaults__
            return marshal.dumps(value.__code__, 2), defaults, closure  # Later formats vary.
        if isinstance(value, set | frozenset):
            return sorted(digest(member, self.reads_paths) for member in value)
        if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
            content = value.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy()
            return str(value.dtype), str(value.device), value.requires_grad, *value.shape, content
        return value.__name__ if isinstance(value, ModuleType) else None


def digest(value: object, reads_paths: bool = False) -> str:
    """A function counts by its own code, defaults and closure, and not by what it calls."""
    found = hashlib.sha256()
    digester = _Digester(SimpleNamespace(write=found.update), protocol=5)
    digester.reads_paths = reads_paths
    digester.dump(value)
    return found.hexdigest()


def _contents(path: str | os.PathLike[str]) -> str:
    """Text such as "/" or "." names the working folder or one above it, and is only text."""
    if not os.path.exists(path := os.path.expanduser(path)):  # noqa: PTH110, PTH111
        return ""
    if Path.cwd().is_relative_to(whole := Path(path).resolve()):
        return ""
    files = filter(Path.is_file, [whole, *whole.glob("**/*")] if whole.is_dir() else [whole])
    return digest([(str(file), short_digest(file)) for file in sorted(files)])


def text_of(files: Iterable[Path]) -> str:
    return digest([(file.name, short_digest(file)) for file in sorted(files) if file.is_file()])


@cache
def our_text(*packages: str) -> str:
    """Digest the source of these packages of ours."""
    return text_of(file for name in packages for file in (PACKAGE / name).rglob("*.py"))


@cache
def measuring_code() -> str:
    """Cover all that a measurement can run. An import contract bars it from the rest."""
    packages = {file.parent.name for file in PACKAGE.glob("*/__init__.py")} - NEVER_MEASURE
    libraries = versions("numpy", "scipy", "torch", "transformers", "tokenizers")
    return f"{our_text(*sorted(packages))} {libraries}"


@cache
def versions(*names: str) -> str:
    """Name the release of Python, and of each of these distributions that is installed."""
    found = [f"{one.name} {one.version}" for n in names for one in metadata.distributions(name=n)]
    return ", ".join(dict.fromkeys(["Python {}.{}".format(*sys.version_info), *found]))
