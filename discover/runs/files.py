"""Write files whole or not at all, and show their paths without this machine's folders."""

import os
import re
import sysconfig
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

# From a drive, or from a folder at the top of the file system. A URL's path does not match.
ABSOLUTE = re.compile(
    r"""(?:(?<=://)|(?<=:///)|(?<![\w./\\~]))([A-Za-z]:(?=\\)|/[^\s/\\]+)[/\\][^\s'"`,;:)\]}]*"""
)


def write_whole(files: Mapping[Path, bytes], remove: Iterable[Path] = ()) -> None:
    """Every file is written in full under another name before any takes its place."""
    drafts = {path: path.with_name(f".{path.name}.{uuid.uuid4().hex}.draft") for path in files}
    try:
        for path, content in files.items():
            try:
                drafts[path].write_bytes(content)
            except OSError as error:  # A full disk names no file, and other faults name the draft.
                raise OSError(error.errno, error.strerror or str(error), str(path)) from None
        for path, draft in drafts.items():
            draft.replace(path)
        for path in remove:
            path.unlink(missing_ok=True)
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def is_a_project(root: Path) -> bool:
    """Return whether paths may be shown from here. From above home, they would name the user."""
    return root.parent != root and root not in Path(os.path.expanduser("~")).parents  # noqa: PTH111


def is_installed(path: str | Path) -> bool:
    """Return whether it is part of Python or of a library."""
    in_python = Path(path).is_relative_to(sysconfig.get_path("stdlib"))
    return in_python or bool({"site-packages", "dist-packages"} & {*Path(path).parts})


def shown_path(path: str | os.PathLike[str], root: Path) -> str:
    """Show a path from the project's root, or else by its last name alone."""
    whole = Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111
    if is_a_project(root) and whole.is_relative_to(root):
        return whole.relative_to(root).as_posix()
    return whole.name


@lru_cache(maxsize=1024)
def _is_local(top: str) -> bool:
    """Return whether this machine has such a top folder, so that "/v1/chat" stays text."""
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
