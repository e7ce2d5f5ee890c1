"""A digest of code, so that a cached result dies with any change to what produced it."""

import ast
import hashlib
import sys
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent.parent
PYTHON = f"Python {sys.version_info.major}.{sys.version_info.minor}"


def _file(module: str) -> Path | None:
    first, *rest = module.split(".")
    path = PACKAGE.joinpath(*rest).with_suffix(".py")
    return path if first == PACKAGE.name and rest and path.is_file() else None


@cache
def _read(path: Path) -> tuple[bytes, list[Path]]:
    """A file's text, and our own modules that it imports."""
    source, modules = path.read_bytes(), []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return source, [file for file in map(_file, modules) if file]


def code_digest(path: Path) -> str:
    """Covers a source file and every module of this package that it reaches by imports."""
    sources: dict[Path, bytes] = {}
    waiting = [path]
    while waiting:
        if (file := waiting.pop()) not in sources:
            sources[file], imported = _read(file)
            waiting += imported
    return hashlib.sha256(b"\0".join(sorted(sources.values()))).hexdigest()
