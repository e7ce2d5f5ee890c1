"""No path through pytest makes a run look better than it was."""

import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import discover

HOLDS = """
@pytest.mark.claim("{}", "A")
def {}(seeds, evidence): evidence.greater([1] * len(seeds), 0)
"""
ONE = HOLDS.format("a", "test_a")


def test_a_table_is_not_weighed_by_its_labels():
    with pytest.raises(ValueError, match="is a table"):
        discover.weigh(pd.DataFrame([[0.1] * 5], columns=range(1, 6)), 0.5)


def test_series_are_paired_by_seed():
    a = pd.Series([5, 4, 3, 2, 1], index=[0, 1, 2, 7, 42])
    assert discover.weigh(a, (a - 0.5).sort_values()).per_seed == (0.5,) * 5


@pytest.mark.parametrize(
    ("seeds", "verdict"), [([3, 4, 5, 6, 8, 9], "supported"), ([7] * 5, "error")]
)
def test_a_users_own_seeds_are_the_ones_reported(project, seeds, verdict):
    project.write(f"@pytest.fixture\ndef seeds(): return {seeds}\n{ONE}")
    project.run()
    assert project.verdicts == {"a": verdict}
    if verdict == "error":
        assert "the seed 7 is repeated" in project.page
    else:
        assert (
            project.results["seeds"] == project.results["claims"][0]["cells"][0]["seeds"] == seeds
        )


@pytest.mark.parametrize(
    ("name", "cause"), [("test_a", "test_a is defined again"), ("tset_b", "does not take tset_b")]
)
def test_a_claim_that_pytest_never_collects_is_missed(project, name, cause):
    project.write(HOLDS.format("lost", name) + ONE)
    assert project.run().ret == 1
    (problem,) = project.results["problems"]
    assert "The claim lost" in problem
    assert cause in problem


def test_a_skip_after_the_evidence_hides_no_refutation(project):
    project.write(ONE.replace("[1] * len(seeds), 0)", "[0] * 5, 1); pytest.skip('no plots')"))
    assert (project.run().ret, project.verdicts) == (1, {"a": "refuted"})


def test_running_the_last_failures_again_stays_red(project):
    project.write(
        '@pytest.mark.claim("a", "A")\n'
        '@pytest.mark.parametrize("last", [1, -1])\n'
        "def test_a(last, evidence): evidence.greater([1, 1, 1, 1, last], 0)"
    )
    assert (project.run().ret, project.run("--lf").ret) == (1, 1)


def test_a_killed_run_leaves_the_old_page_marked(project):
    project.write(ONE)
    project.run()
    project.write(ONE.replace("evidence.greater", "os._exit(1); evidence.greater"))
    project.run(isolated=True)
    assert project.page.index("A later run began and has not finished") < project.page.index("<h1>")
    assert "later run" in (project.folder / "summary.md").read_text(encoding="utf-8")
    assert (project.results["complete"], len(project.results["problems"])) == (False, 1)
    (notes := project.folder / "run-notes.html").write_text("Mine")
    project.write(ONE)
    project.run(isolated=True)
    assert "later run" not in project.page
    assert (project.results["complete"], notes.read_text()) == (True, "Mine")


def test_a_refutation_survives_the_flaky_plugin(project):
    pytest.importorskip("flaky")
    project.write("import flaky\n@flaky.flaky(max_runs=3)" + ONE.replace("[1]", "[-1]"))
    assert project.run(isolated=True).ret == 1
    assert project.verdicts == {"a": "refuted"}


def test_a_large_parameter_goes_by_its_id(project):
    project.write(
        'import numpy\n@pytest.mark.claim("a", "A")\n'
        '@pytest.mark.parametrize("task", ["copy"])\n'
        '@pytest.mark.parametrize("data", [numpy.ones((500, 500))], ids=["ones"])\n'
        "def test_a(data, task, evidence): evidence.greater([1] * 5, 0)"
    )
    project.run()
    assert project.results["claims"][0]["cells"][0]["params"] == {"data": "ones", "task": "copy"}


def test_the_report_option_takes_variables_and_yields_to_the_command_line(project, monkeypatch):
    monkeypatch.setenv("RUN", "nightly run")
    project.write(ONE)
    project.pytester.makeini("[pytest]\naddopts = --claims-report=$RUN --claims-seeds=1-5")
    project.run("--claims-seeds=11-15")
    project.folder = project.pytester.path / "nightly run"
    assert project.results["seeds"] == [11, 12, 13, 14, 15]


@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc/self").exists(), reason="looks at processes through /proc")
def test_workers_end_when_their_parent_is_killed(tmp_path):
    program = (
        "import os, pathlib, time\n"
        "from discover.runs.jobs import run_jobs\n"
        "def work(): pathlib.Path(str(os.getpid())).touch(); time.sleep(100)\n"
        "list(run_jobs({1: work, 2: work}, 2, ''))"
    )

    def eventually(condition):
        return any(condition() or time.sleep(0.2) for _ in range(300))

    def has_ended(worker):
        status = Path(f"/proc/{worker}/status")
        return not status.exists() or "zombie" in status.read_text()

    parent = subprocess.Popen(
        [sys.executable, "-c", program], cwd=tmp_path, stderr=subprocess.DEVNULL
    )
    assert eventually(lambda: len(list(tmp_path.iterdir())) == 2)
    parent.kill()
    assert eventually(lambda: all(has_ended(path.name) for path in tmp_path.iterdir()))
