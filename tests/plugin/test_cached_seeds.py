"""The contract of --claims-cache: each thing in its key makes a seed run again."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd  # noqa: F401  (A run inside this process would load it a second time.)
import pytest
import torch

from discover.runs.keys import digest

pytestmark = pytest.mark.slow

CLAIM = """
import functools, subprocess, sys, numpy as np, pandas as pd
from pathlib import Path

def train(seed, **arguments):
    print(seed, file=open("calls.txt", "a"), flush=True)
    return seed + float({gain})

@pytest.mark.claim("c", "s")
def test_c(over_seeds, evidence):
    given = int(Path("gain.txt").read_text())
    evidence.greater(over_seeds({call}), 0)
"""
# By its name: what the function reads, and how it is called
WAYS = {
    "an argument": ("arguments['by']", "train, by=given"),
    "a closure": ("arguments['by']", "lambda seed: train(seed, by=given)"),
    "a partial": ("arguments['by']", "functools.partial(train, by=given)"),
    "a path": ("arguments['file'].read_text()", "train, file=Path('gain.txt')"),
    "a path as text": ("open(arguments['file']).read()", "train, file='gain.txt'"),
    "a nested path": ("open(arguments['c']['f'][0]).read()", "train, c={'f': ['gain.txt']}"),
    "a folder": ("open('data/deep/gain.txt').read()", "train, folder='data'"),
    "a linked folder": ("open('data/link/gain.txt').read()", "train, folder=Path('data')"),
    "a Series of paths": ("open(arguments['f'][0]).read()", "train, f=pd.Series(['gain.txt'])"),
    "an array of paths": ("open(arguments['f'][0]).read()", "train, f=np.array(['gain.txt'])"),
    "a late import": ("__import__('helper').GAIN", "train"),
    "the import path": ("__import__('elsewhere').GAIN", "train"),
    "a script": ("subprocess.check_output([sys.executable, 'scripts/run.py'])", "train"),
}


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(Path(path).parent / "__pycache__", ignore_errors=True)
    Path(path).write_text(text)


def calls():
    return len(Path("calls.txt").read_text().split())


@pytest.mark.parametrize("way", WAYS)
def test_a_change_runs_the_seeds_again_and_no_change_does_not(project, monkeypatch, tmp_path, way):
    gain, call = WAYS[way]
    project.write(CLAIM.format(gain=gain, call=call))
    monkeypatch.syspath_prepend(tmp_path)
    write("gain.txt", "1"), write("data/other.txt", "")
    Path("data/link").symlink_to("../real"), Path("data/loop").symlink_to(".")
    file, text = {
        "a folder": ("data/deep/gain.txt", "{}"),
        "a linked folder": ("real/gain.txt", "{}"),
        "a late import": ("helper.py", "GAIN = {}"),
        "the import path": (tmp_path / "elsewhere.py", "GAIN = {}"),
        "a script": ("scripts/run.py", "print({})"),
    }.get(way, ("gain.txt", "{}"))
    for value, expected in [(1, 5), (1, 5), (2, 10)]:
        write(file, text.format(value))
        project.run("--claims-cache")
        assert (project.results["claims"][0]["cells"][0]["a"][0], calls()) == (value, expected)


@pytest.fixture
def plain(project):
    project.write(CLAIM.format(gain=1, call="train, separator='/', key='s3cret'"))
    write("gain.txt", "1")
    return project


def test_the_page_says_what_was_reused(plain, monkeypatch):
    for job in "12":
        monkeypatch.setenv("SLURM_JOB_ID", job)
        write(f".venv/{job}.py", ""), write(f"env/{job}.py", ""), write("env/pyvenv.cfg", "")
        plain.run("--claims-cache", isolated=True)
    assert (calls(), plain.results["reused_calls"]) == (5, {"train in c": 5})
    assert "The cache gave 5 of train in c." in plain.page
    assert "s3cret" not in plain.page


def test_an_editable_install_counts_before_it_is_imported(plain, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path / "site")
    origin = {"url": (tmp_path / "source").as_uri(), "dir_info": {"editable": True}}
    write(tmp_path / "site/any.dist-info/METADATA", "Name: any\nVersion: 1\n")
    write(tmp_path / "site/any.dist-info/direct_url.json", json.dumps(origin))
    for text in "112":
        write(tmp_path / "source/any.py", text)
        plain.run("--claims-cache")
    assert calls() == 10


def test_another_release_of_a_library(plain, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    for version in "12":
        write(tmp_path / "any.dist-info/METADATA", f"Name: any\nVersion: {version}\n")
        plain.run("--claims-cache")
    assert calls() == 10


def test_two_runs_at_once_run_each_seed_once(plain):
    command = [sys.executable, "-m", "pytest", "--claims-cache"]
    runs = [subprocess.Popen([*command, f"--claims-report={name}"]) for name in "ab"]
    assert ([run.wait() for run in runs], calls()) == ([0, 0], 5)


def test_code_that_is_edited_during_a_run_leaves_nothing_under_the_old_key(project):
    project.write("""
def test_it(over_seeds):
    if os.path.exists("edit"):
        open("helper.py", "w").write("GAIN = 22")
    import helper
    assert over_seeds(lambda seed: __import__("helper").GAIN) == [helper.GAIN] * 5
""")
    for step in (Path("edit").touch, Path("edit").unlink):
        write("helper.py", "GAIN = 1"), step()
        project.run("--claims-cache").assert_outcomes(passed=1)


def test_what_cannot_be_pickled(project):
    project.write("""
import threading

def test_an_argument(over_seeds):
    assert over_seeds(lambda seed, lock: lock.locked(), lock=threading.Lock()) == [False] * 5

def test_a_result(over_seeds):
    with pytest.raises(ValueError, match="result of seed 0 cannot be kept"):
        over_seeds(lambda seed: threading.Lock())
""")
    result = project.run("--claims-cache", isolated=True)
    result.assert_outcomes(passed=2)
    result.stderr.fnmatch_lines(["*neither kept nor shared*lock*"])


def test_values_that_differ_anywhere_have_different_digests():
    zeros, middle = np.zeros(5000), np.eye(1, 5000, 2500)[0]
    values = [1, 1.0, True, "1", Path("1"), [1], (1,), {1}, {"a": 1, "b": 2}, {"b": 2, "a": 1}]
    values += [zeros, middle, zeros.reshape(50, 100), torch.tensor(zeros), torch.tensor(middle)]
    values += [torch.zeros(2, dtype=kind) for kind in (torch.float16, torch.bfloat16)]
    values += [torch.nn.Parameter(torch.ones(1)) for _ in range(2)]
    values[-1].backward()
    values += [lambda: 1, lambda: 2, *(lambda n=n: n for n in (1, 2))]
    assert len(set(map(digest, values))) == len(values)


def test_a_digest_is_the_same_in_another_process():
    program = """
import torch, pandas as pd
from discover.runs.keys import digest
torch.manual_seed(0)
print(digest([set("abcdef"), torch.nn.Linear(2, 2), pd.DataFrame({"a": ["x"]}), lambda: 1]))
"""
    command = [sys.executable, "-c", program]
    found = {subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": n}) for n in "12"}
    assert len(found) == 1
