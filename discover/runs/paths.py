"""Paths as a report may show them: from the project's root, or by their last name alone."""

import os
import re
import sysconfig
from functools import lru_cache
from pathlib import Path
from typing import Any

# From a drive, or from a folder at the top of the file system. A URL's path does not match.
ABSOLUTE = re.compile(
    r"""(?:(?<=://)|(?<=:///)|(?<![\w./\\~]))([A-Za-z]:(?=\\)|/[^\s/\\]+)[/\\][^\s'"`,;:)\]}]*"""
)


def is_a_project(root: Path) -> bool:
    """A path from above the home folder would name the user."""
    return root.parent != root and root not in Path(os.path.expanduser("~")).parents  # noqa: PTH111


def is_installed(path: str | Path) -> bool:
    """Whether it is part of Python or of a library."""
    in_python = Path(path).is_relative_to(sysconfig.get_path("stdlib"))
    return in_python or bool({"site-packages", "dist-packages"} & {*Path(path).parts})


def shown_path(path: str | os.PathLike[str], root: Path) -> str:
    """A relative path is taken from the working folder."""
    whole = Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111
    if is_a_project(root) and whole.is_relative_to(root):
        return whole.relative_to(root).as_posix()
    return whole.name


@lru_cache(maxsize=1024)
def _is_local(top: str) -> bool:
    """So that "/v1/chat" stays text."""
    return top.endswith(":") or os.path.isdir(top)  # noqa: PTH112


def without_local_paths(value: Any, root: Path) -> Any:
    """Return JSON data with each absolute path of this machine as it may be shown."""
    if isinstance(value, list | tuple):
        # Lists of numbers may have millions.
        return [x if type(x) in (int, float) else without_local_paths(x, root) for x in value]
    if isinstance(value, dict):
        names = without_local_paths(list(value), root)
        if len(set(names)) < len(names):  # No entry is lost to another with the same last name.
            names = [f"{name} ({number})" for number, name in enumerate(names, start=1)]
        return dict(zip(names, without_local_paths(list(value.values()), root), strict=True))
    if not isinstance(value, str) or not ("/" in value or "\\" in value):
        return value
    if os.path.isabs(value) and " " in value and os.path.lexists(value):  # noqa: PTH117
        return shown_path(value, root)
    if is_a_project(root):  # Apart from the rest, as it may have spaces
        value = re.sub(rf"(?<![\w./\\~]){re.escape(f'{root}{os.sep}')}(?=\S)", "", value)
    return ABSOLUTE.sub(
        lambda path: shown_path(path[0], root) if _is_local(path[1]) else path[0], value
    )
