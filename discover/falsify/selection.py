"""Whether a run covered all of a project's claims.

A file that pytest did not load cannot show its markers, so this goes by the files' text.
"""

import os
import re
import shlex
from collections.abc import Iterator
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

import pytest

from discover.falsify.manifest import Entry

MAX_FOLDERS = 2000
# At the margin or a method's indent. Deeper, it is more likely a quoted example.
DECORATOR = re.compile(rb"^(?:    )?(?:@|pytestmark = \[?)(?:pytest\.)?mark\.claim\b", re.MULTILINE)


def _test_files(config: pytest.Config, top: Path) -> Iterator[Path]:
    patterns, ignored = config.getini("python_files"), config.getini("norecursedirs")
    for folder, subfolders, names in islice(os.walk(top), MAX_FOLDERS):
        if "pyvenv.cfg" in names:
            subfolders.clear()
        subfolders[:] = [name for name in subfolders if not any(fnmatch(name, p) for p in ignored)]
        yield from (Path(folder, name) for name in names if any(fnmatch(name, p) for p in patterns))


def _text(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""


def mentions_claims(config: pytest.Config, node: str) -> bool:
    path = config.rootpath / node.split("::")[0]
    files = _test_files(config, path) if path.is_dir() else [path]
    return any(re.search(rb"mark\.claim\b", _text(file)) for file in files)


def selection(
    config: pytest.Config, entries: dict[str, Entry], skipped: list[str], unloaded: list[str]
) -> str | None:
    """What was asked for and what that left out, or None if it left out nothing."""
    gaps = []
    slots = [slot for entry in entries.values() for slot in entry["slots"]]
    if (chosen := sum(slot["selected"] for slot in slots)) < len(slots):
        gaps.append(f"{chosen} of {len(slots)} collected cells were selected")
    elif any("::" in argument for argument in config.args):
        gaps.append("tests were chosen by node id")
    if skipped:
        gaps.append(f"skipped whole: {', '.join(sorted(set(skipped)))}")
    nodes = [*(slot["node"] for slot in slots), *skipped, *unloaded]
    seen = {config.rootpath / node.split("::")[0] for node in nodes}
    others = set(_test_files(config, config.rootpath)) - seen
    if left_out := sum(bool(DECORATOR.search(_text(file))) for file in others):
        gaps.append(f"{left_out} other file{'s' * (left_out > 1)} of claims left out")
    if not gaps:
        return None
    words = [argument.removeprefix(f"{config.rootpath}{os.sep}") for argument in config.args]
    words = [word for word in words if word != str(config.rootpath)]
    for flag, option in (("-k", "keyword"), ("-m", "markexpr")):
        if expression := config.getoption(option):
            words += [flag, expression]
    return f"{shlex.join(['pytest', *words])} ({'; '.join(gaps)})"
