"""The command that runs one claim again, and leaves the whole suite's report as it is."""

import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import pytest

from discover.plumbing.names import file_name

RERUNS = "reruns"


def report_folder(config: pytest.Config) -> Path:
    """From where pytest was started: a test may change the working directory."""
    chosen = os.path.expandvars(config.getoption("claims_report") or "report")
    return config.invocation_params.dir / Path(chosen).expanduser()


def rerun_command(item: pytest.Item, claim: str, seeds: Sequence[int], most: int | None) -> str:
    """As it would be typed where pytest was started."""
    config = item.config
    start = config.invocation_params.dir
    folder = report_folder(config)
    reruns = folder.parent if folder.parent.name == RERUNS else folder / RERUNS
    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    function = getattr(item, "originalname", item.name)
    command = [*_program(start), "::".join([_typed(item.path, start), *classes, function])]
    if config.getoption("inifilename"):
        command += ["-c", config.getoption("inifilename")]
    for setting in config.getoption("override_ini") or ():
        command += ["-o", setting]
    command.append(f"--claims-report={_typed(reruns / file_name(claim), start)}")
    command.append(f"--claims-seeds={','.join(map(str, seeds))}")
    return shlex.join([*command, f"--claims-max-seeds={most}"] if most else command)


@cache
def _program(start: Path) -> list[str]:
    """A bare `pytest` may be another environment's, or none."""
    python = Path(sys.executable)
    # `python -m pytest` also lets tests import from the folder that it starts in.
    as_a_module = sys.orig_argv[1:3] == ["-m", "pytest"]
    name, *arguments = (python.name, "-m", "pytest") if as_a_module else ("pytest",)
    ours = shutil.which(name, path=python.parent)
    if ours is None:
        return [str(python), "-m", "pytest"]
    if shutil.which(name) == ours:
        return [name, *arguments]
    return [_typed(Path(ours), start), *arguments]


def _typed(path: Path, start: Path) -> str:
    return (path.relative_to(start) if path.is_relative_to(start) else path).as_posix()
