"""The plain install, which has no torch. `tox -e no-torch` runs these tests in a real one."""

import json
import subprocess
import sys
from pathlib import Path
from shutil import copytree

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

from tests.helpers.synthetic import sequences, states_of, tpr_table

BLOCKED = "import sys; sys.modules.update(torch=None, transformers=None)\n"
COMMAND = "from discover.cli import main; sys.exit(main())"


def run(folder, code, *arguments):
    command = [sys.executable, "-c", BLOCKED + code, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def verdicts(folder):
    return [one["verdict"] for one in json.loads((folder / "verdicts.json").read_bytes())["claims"]]


@pytest.mark.slow
def test_the_evals_example_reaches_a_report(tmp_path):
    copytree(Path(__file__).parents[1] / "examples/evals", tmp_path, dirs_exist_ok=True)
    done = run(tmp_path, "import pytest; sys.exit(pytest.main())", "-p", "no:hypothesispytest")
    assert done.returncode == 0, done.stdout
    assert verdicts(tmp_path / "report") == ["supported"] * 2


@pytest.mark.slow
def test_a_file_of_bfloat16_states_is_audited(tmp_path):
    rng = np.random.default_rng(1000)
    rows = sequences(rng, 600, lengths=(2, 5))
    states = states_of(tpr_table(rng), rows).astype(ml_dtypes.bfloat16)
    safetensors.numpy.save_file({"h": states}, tmp_path / "x.safetensors")
    (tmp_path / "x.txt").write_text("\n".join(" ".join(map(str, row)) for row in rows))
    done = run(tmp_path, COMMAND, "audit", "x.safetensors", "--out", "audit")
    assert done.returncode == 0, done.stderr
    assert verdicts(tmp_path / "audit") == ["supported"] * 4


@pytest.mark.parametrize(
    ("code", "extra"),
    [
        (COMMAND, "lm"),
        ("import discover; discover.audit_lm('gpt2', [])", "lm"),
        ("from discover import *; Interventions('gpt2', [])", "lm"),
        ("import discover, pydoc; pydoc.render_doc(discover); discover.record(None, '')", "torch"),
        ("import discover.study.runner", "torch"),
    ],
)
def test_what_needs_more_names_its_extra(tmp_path, code, extra):
    (tmp_path / "x.csv").write_text("sentence,agent,patient\nAnn saw Bob,Ann,Bob\n")
    done = run(tmp_path, code, "audit-lm", "gpt2", "x.csv", "--out", "audit")
    assert done.returncode
    assert done.stderr.endswith(f"pip install 'discover-tpr[{extra}]'\n")
