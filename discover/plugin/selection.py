"""Whether a run covered all of a project's claims.

A file that pytest did not load cannot show its markers, so this goes by the files' text.
"""

import ast
import os
import shlex
from collections.abc import Iterator
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

import pytest

from discover.plugin.manifest import PlannedCase
from discover.report.text import counted

MAX_FOLDERS = 2000


def _test_files(config: pytest.Config, top: Path) -> Iterator[Path]:
    patterns, ignored = config.getini("python_files"), config.getini("norecursedirs")
    for folder, subfolders, names in islice(os.walk(top), MAX_FOLDERS):
        is_another_suite = "pytest.ini" in names and Path(folder) != top
        if "pyvenv.cfg" in names or is_another_suite:
            subfolders.clear()
            continue
        subfolders[:] = [name for name in subfolders if not any(fnmatch(name, p) for p in ignored)]
        yield from (Path(folder, name) for name in names if any(fnmatch(name, p) for p in patterns))


def _has_claims(file: Path) -> bool:
    try:
        source = file.read_bytes()
        # Parsed, as the marker may be only quoted in a string.
        return b"mark.claim" in source and any(
            isinstance(node, ast.Attribute) and f".{ast.unparse(node)}".endswith(".mark.claim")
            for node in ast.walk(ast.parse(source))
        )
    except (SyntaxError, ValueError):
        return True
    except OSError:
        return False


def mentions_claims(config: pytest.Config, node: str) -> bool:
    path = config.rootpath / node.split("::")[0]
    return any(map(_has_claims, _test_files(config, path) if path.is_dir() else [path]))


def selection(
    config: pytest.Config, slots: list[PlannedCase], skipped: list[str], unloaded: list[str]
) -> str | None:
    """Say what was asked for and what that left out, or return None if it left out nothing."""
    gaps = []
    if (chosen := sum(slot.selected for slot in slots)) < len(slots):
        gaps.append(f"{chosen} of {len(slots)} collected cases were selected")
    elif any("::" in argument for argument in config.args):
        gaps.append("tests were chosen by node id")
    if skipped:
        gaps.append(f"skipped whole: {', '.join(sorted(set(skipped)))}")
    nodes = [*(slot.node for slot in slots), *skipped, *unloaded]
    seen = {config.rootpath / node.split("::")[0] for node in nodes}
    others = set(_test_files(config, config.rootpath)) - seen
    if left_out := sum(map(_has_claims, others)):
        gaps.append(f"{counted(left_out, 'other file')} of claims left out")
    if not gaps:
        return None
    words = [argument.removeprefix(f"{config.rootpath}{os.sep}") for argument in config.args]
    words = [word for word in words if word != str(config.rootpath)]
    for flag, option in (("-k", "keyword"), ("-m", "markexpr")):
        if expression := config.getoption(option):
            words += [flag, expression]
    return f"{shlex.join(['pytest', *words])} ({'; '.join(gaps)})"
