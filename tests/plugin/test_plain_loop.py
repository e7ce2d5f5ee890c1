"""By default a call gives what a plain loop over the seeds would, whatever the function reads."""

# Loaded now, since a run inside this process would load them a second time.
import pyarrow.dataset
import pyarrow.parquet  # noqa: F401
import pytest
import torch  # noqa: F401

READERS = """
import sqlite3, subprocess
from contextlib import closing
from pathlib import Path
import numpy as np, pyarrow as pa, pyarrow.parquet as pq, torch
from safetensors.numpy import load_file, save_file

def in_sqlite(statement):
    with closing(sqlite3.connect("db", isolation_level=None)) as db:
        return db.execute(statement).fetchone()

WAYS = {
    "safetensors": (lambda x: save_file({"x": np.full(1, x)}, "x"), lambda: load_file("x")["x"][0]),
    "sqlite": (lambda x: in_sqlite(f"pragma user_version = {round(10 * x)}"),
               lambda: in_sqlite("pragma user_version")[0] / 10),
    "pyarrow": (lambda x: pq.write_table(pa.table({"x": [x]}), "x"),
                lambda: pq.read_table("x")["x"][0].as_py()),
    "memmap": (lambda x: np.full(1, x).tofile("x"), lambda: np.memmap("x", float, "r")[0].item()),
    "child": (lambda x: Path("x").write_text(str(x)),
              lambda: float(subprocess.check_output(["cat", "x"]))),
    "exists": (lambda x: Path("x").touch() if x > 0.5 else Path("x").unlink(),
               lambda: 0.9 if os.path.exists("x") else 0.1),
    "precision": (lambda x: torch.set_float32_matmul_precision("high" if x > 0.5 else "highest"),
                  lambda: 0.9 if torch.get_float32_matmul_precision() == "high" else 0.1),
    "autocast": (lambda x: torch.set_autocast_enabled(x > 0.5),
                 lambda: 0.9 if torch.is_autocast_enabled() else 0.1),
}
write, read = WAYS[WAY]

def score(seed):
    return read() + seed / 1000

@pytest.mark.claim("c", "s")
@pytest.mark.parametrize("level", [0.9, 0.1])
def test_c(level, over_seeds, evidence):
    write(level)
    evidence.greater(over_seeds(score), 0.5)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "way",
    ["safetensors", "sqlite", "pyarrow", "memmap", "child", "exists", "precision", "autocast"],
)
@pytest.mark.parametrize("how", [[], ["--claims-cache"]])
def test_each_case_gets_its_own_results(project, way, how):
    project.write(f"WAY = {way!r}{READERS}")
    project.run(*how)
    cells = project.results["claims"][0]["cells"]
    assert [(cell["verdict"], cell["a"][0]) for cell in cells] == [
        ("supported", 0.9),
        ("refuted", 0.1),
    ]


def test_the_global_generator_is_the_tests_own(project):
    project.write("""
import numpy as np

@pytest.mark.parametrize("start", [1, 2])
def test_it(start, over_seeds):
    np.random.seed(start)
    assert over_seeds(lambda seed: np.random.rand()) == list(np.random.RandomState(start).rand(5))
""")
    project.run(isolated=True).assert_outcomes(passed=2)


@pytest.mark.parametrize("how", [[], ["--claims-cache"], ["--claims-max-seeds=10"]])
def test_a_function_that_is_asked_twice_runs_twice(project, how):
    project.write("""
import random

def unseeded(seed):
    return random.SystemRandom().random()

@pytest.mark.claim("c", "s")
def test_c(over_seeds, evidence):
    evidence.equivalent(over_seeds(unseeded), over_seeds(unseeded), margin=1e-9)
""")
    project.run(*how)
    assert project.verdicts == {"c": "refuted"}


def test_a_program_is_started_by_its_name_and_any_result_comes_back_as_it_is(project):
    project.write("""
import subprocess, threading
LOCK = threading.Lock()

def test_a_program(over_seeds):
    said = over_seeds(lambda seed: int(subprocess.check_output(["echo", str(seed)])))
    assert said == list(over_seeds.seeds)

def test_a_later_one(over_seeds):
    assert over_seeds(lambda seed: LOCK) == [LOCK] * 5
""")
    project.run().assert_outcomes(passed=2)


@pytest.mark.slow
@pytest.mark.parametrize("how", [[], ["--claims-cache", "--claims-jobs=2"]])
def test_an_audits_result_keeps_its_attributes(project, how):
    project.write("""
import copy, discover, numpy as np

def audited(seed):
    rng = np.random.default_rng(seed)
    rows, table = rng.integers(5, size=(200, 4)), rng.normal(size=(4, 5, 8))
    roles = lambda row: [f"place {n}" for n in range(len(row))]
    return discover.audit(rows, table[range(4), rows].sum(1), roles=roles, claims=["roles-matter"])

def test_it(over_seeds):
    for found in over_seeds(audited):
        assert found.r2 > 0.99 and found.tpr.encode([[0, 1, 2, 3]]).shape == (1, 8)
        assert hasattr(found, "binding") and found["claims"] and type(copy.copy(found)) is dict
""")
    project.run("--claims-seeds=1000,1001", *how, isolated=bool(how)).assert_outcomes(passed=1)
