"""The user's own source files, as opposed to installed libraries."""

import inspect
import json
import os
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from types import ModuleType
from urllib.parse import urlparse
from urllib.request import url2pathname

from discover.runs.files import is_a_project, is_installed

ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
LEFT_OUT = (".", "__pycache__", "site-packages")


def _own_file(module: object) -> Path | None:
    """torch.ops and the like have a made-up file, with no folder."""
    file = Path(inspect.getattr_static(module, "__file__", None) or "")
    return file if file.is_absolute() and not is_installed(file) else None


def own_modules() -> dict[str, Path]:
    """Give the file of each loaded module that is not installed."""
    return {name: file for name, one in sys.modules.copy().items() if (file := _own_file(one))}


def is_own(holder: type | ModuleType) -> bool:
    return bool(_own_file(inspect.getmodule(holder))) and "<locals>" not in repr(holder)


def settings_of(holder: type | ModuleType) -> dict[str, object]:
    """A class or a module may serve as a configuration, which a test then sets."""
    members = inspect.getmembers(holder, lambda member: not hasattr(type(member), "__get__"))
    return {name: member for name, member in members if not name.startswith("_")}


def own_files(root: Path) -> set[Path]:
    """List the Python files of the project, of the import path and of editable installs."""
    folders = {root, *(Path(entry).resolve() for entry in sys.path)}
    for distribution in metadata.distributions():
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        if origin.get("dir_info", {}).get("editable"):
            folders.add(Path(url2pathname(urlparse(origin["url"]).path)))
    files = {file for name, file in own_modules().items() if not name.endswith("main__")}
    for folder in (folder for folder in folders if not is_installed(folder)):
        found = files_under(folder) if is_a_project(folder) else folder.glob("*.py")
        files.update(file for file in found if file.suffix == ".py")
    return files


def files_under(top: Path) -> Iterator[Path]:
    """Follow links, and leave out hidden folders and environments. A file gives itself."""
    yield top
    seen: set[Path] = set()
    for folder, inner, names in os.walk(top, followlinks=True):
        is_an_environment = seen and ENVIRONMENT_MARKS & {*inner, *names}
        if (real := Path(folder).resolve()) in seen or is_an_environment:
            inner[:], names = [], []
        seen.add(real)
        inner[:] = sorted(name for name in inner if not name.startswith(LEFT_OUT))
        yield from (Path(folder, name) for name in names)
