"""The command that runs one claim again, and leaves the whole suite's report as it is."""

import argparse
import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from unittest.mock import Mock

import pytest

from discover.report.text import file_name
from discover.runs.files import is_a_project, shown_path

RERUNS = "reruns"


def report_folder(config: pytest.Config) -> Path:
    """Find it from where pytest was started, since a test may change the working directory."""
    chosen = os.path.expandvars(config.getoption("claims_report") or "report")
    return config.invocation_params.dir / Path(chosen).expanduser()


def rerun_command(item: pytest.Item, claim: str, seeds: Sequence[int], most: int | None) -> str:
    """Write it as typed where pytest was started or, if that was outside, in the root."""
    config = item.config
    root, started = config.rootpath, config.invocation_params.dir
    is_inside = started.is_relative_to(root) or (
        root.is_relative_to(started) and is_a_project(started)
    )
    start = started if is_inside else root

    def typed(path: Path) -> str:
        if path.is_relative_to(root) and start.is_relative_to(root):
            return Path(os.path.relpath(path, start)).as_posix()
        return shown_path(path, start)

    folder = report_folder(config)
    folder = folder.parent.parent if folder.parent.name == RERUNS else folder
    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    function = getattr(item, "originalname", item.name)
    command = [*_program(start), "::".join([typed(item.path), *classes, function])]
    if config.getoption("inifilename") and config.inipath:
        command += ["-c", typed(config.inipath)]
    for setting in config.getoption("override_ini") or ():
        name, _, value = setting.partition("=")
        is_ours = name.startswith("claims_") or not value
        command += ["-o", setting if is_ours else f"{name}=VALUE"]  # Another may be a secret.
    command += _own_options(config)
    command.append(f"--claims-report={typed(folder)}/{RERUNS}/{file_name(claim)}")
    command.append(f"--claims-seeds={','.join(map(str, seeds))}")
    return shlex.join([*command, f"--claims-max-seeds={most}"] if most else command)


@cache
def _own_options(config: pytest.Config) -> list[str]:
    """List the options of the user's own plugins that this run was given, without their values."""
    typed = [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *config.invocation_params.args]
    names = {word.partition("=")[0] if word.startswith("--") else word[:2] for word in typed}
    return [
        flag if option.nargs == 0 else f"{flag}=VALUE"
        for option in _declared_options(config)
        for flag in option.option_strings
        if flag in names and not flag.startswith("--claims-")
    ]


def _declared_options(config: pytest.Config) -> Iterator[argparse.Action]:
    """pytest does not record whose an option is, so each plugin declares its own to a mock."""
    installed = {plugin for plugin, _ in config.pluginmanager.list_plugin_distinfo()}
    for hook in config.hook.pytest_addoption.get_hookimpls():
        if hook.plugin not in installed and not hook.function.__module__.startswith("_pytest"):
            given = {"parser": Mock(), "pluginmanager": Mock()}
            hook.function(*map(given.get, hook.argnames))
            for method, flags, settings in given["parser"].mock_calls:
                if method.split(".")[-1] == "addoption":
                    yield argparse.ArgumentParser(add_help=False).add_argument(*flags, **settings)


@cache
def _program(start: Path) -> list[str]:
    """Say how to start this pytest. A bare `pytest` may be another environment's, or none."""
    python = Path(sys.executable)
    # `python -m pytest` also lets tests import from the folder that it starts in.
    as_a_module = sys.orig_argv[1:3] == ["-m", "pytest"]
    name, *arguments = (python.name, "-m", "pytest") if as_a_module else ("pytest",)
    ours = shutil.which(name, path=python.parent)
    if ours and shutil.which(name) != ours and Path(ours).is_relative_to(start):
        name = shown_path(ours, start)
    return [name, *arguments] if ours else [python.name, "-m", "pytest"]
