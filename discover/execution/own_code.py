"""The user's own source files, as opposed to installed libraries."""

import json
import os
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from discover.plumbing.paths import is_a_project, is_installed

ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}


def own_modules() -> dict[str, Path]:
    """Give the file of each loaded module that is not installed."""
    files = {name: getattr(m, "__dict__", {}).get("__file__") for name, m in sys.modules.items()}
    return {name: Path(file) for name, file in files.items() if file and not is_installed(file)}


def own_files(root: Path) -> set[Path]:
    """List the Python files of the project, of the import path and of editable installs."""
    folders = {root, *(Path(entry).resolve() for entry in sys.path)}
    for distribution in metadata.distributions():
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        if origin.get("dir_info", {}).get("editable"):
            folders.add(Path(url2pathname(urlparse(origin["url"]).path)))
    loaded = (file for name, file in own_modules().items() if not name.endswith("main__"))
    return {*loaded, *(file for folder in folders for file in _python_files(folder))}


def _python_files(top: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(top):
        is_a_library = is_installed(folder) or ENVIRONMENT_MARKS & {*inner, *names}
        goes_on = is_a_project(top) and not is_a_library
        inner[:] = [name for name in inner if goes_on and not name.startswith(".")]
        if not is_a_library:
            yield from (Path(folder, name) for name in names if name.endswith(".py"))
