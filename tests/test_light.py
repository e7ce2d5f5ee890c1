"""The install without torch and pyarrow. `tox -e light` makes a real one."""

import json
import subprocess
import sys
from shutil import copytree

import pytest

from tests.planted import ROOT

HEAVY = ("torch", "pyarrow")
WITHOUT_THEM = f"""
import sys
sys.modules.update(dict.fromkeys({HEAVY}))
import pytest
from discover.cli import main
sys.exit(pytest.main(sys.argv[2:]) if sys.argv[1] == "pytest" else main(sys.argv[1:]))
"""


def run(folder, *arguments):
    command = [sys.executable, "-c", WITHOUT_THEM, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_it_is_the_same_package_but_for_two_dependencies():
    tomllib = pytest.importorskip("tomllib")
    full, light = (
        tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))
        for folder in (ROOT, ROOT / "light")
    )
    project = full["project"]
    del project["readme"], project["optional-dependencies"]
    project["dependencies"] = [d for d in project["dependencies"] if not d.startswith(HEAVY)]
    assert light["project"] == project
    built = full["tool"]["setuptools"]
    built["package-dir"] = {name: f"../{path}" for name, path in built["package-dir"].items()}
    assert light["tool"]["setuptools"] == built


def test_the_evals_example_reaches_a_report(tmp_path):
    copytree(ROOT / "examples/evals", tmp_path, dirs_exist_ok=True)
    done = run(tmp_path, "pytest", "-p", "no:benchmark", "-p", "no:hypothesispytest")
    assert done.returncode == 0, done.stdout
    claims = json.loads((tmp_path / "report/verdicts.json").read_bytes())["claims"]
    assert [claim["verdict"] for claim in claims] == ["supported", "supported"]


@pytest.mark.parametrize(
    ("arguments", "lacking"),
    [(["fit", "x.parquet"], "pyarrow"), (["audit-lm", "gpt2", "x.csv", "--out", "o"], "torch")],
)
def test_a_command_that_needs_more_says_what(tmp_path, arguments, lacking):
    (tmp_path / "x.parquet").write_bytes(b"PAR1")
    (tmp_path / "x.csv").write_text("sentence,agent,patient\nAnn saw Bob,Ann,Bob\n")
    done = run(tmp_path, *arguments)
    assert (done.returncode, f"needs {lacking}" in done.stderr) == (2, True), done.stderr
