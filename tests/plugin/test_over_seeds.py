"""Expensive seeds: shared, kept, resumed and extended, with none run twice."""

from collections import Counter
from pathlib import Path

import pytest

from discover.runs.cache import Cache

FIRST = [0, 1, 2, 7, 42]
TRAIN = """
def train(seed, task):
    if os.path.exists(f"stop-at-{seed}"):
        raise KeyboardInterrupt
    with open("calls.txt", "a") as log:
        print(task, seed, os.getpid(), file=log)
    return {"easy": 1, "hard": -1 if seed == 0 else 1, "even": seed % 2 - 0.5, "lost": -1}[task]

@pytest.mark.claim("wins", "It wins", recorded="inconclusive", MORE)
@pytest.mark.parametrize("task", TASKS)
def test_wins(task, over_seeds, evidence):
    evidence.greater(over_seeds.shared(train, task=task), 0)

@pytest.mark.claim("again", "The same runs", recorded="inconclusive", MORE)
@pytest.mark.parametrize("task", TASKS)
def test_again(task, over_seeds, seeds, evidence):
    scores = over_seeds.shared(train, task=task)
    evidence.require([seed >= 0 for seed in seeds], "one flag a seed")
    evidence.greater(dict(zip(seeds, scores, strict=True)), 0)
"""


def claims(*tasks, more=""):
    return TRAIN.replace("TASKS", repr(tasks)).replace("MORE", more)


def calls():
    return [line.split() for line in Path("calls.txt").read_text().splitlines()]


def runs_by_task():
    """Fails if any seed was run twice."""
    assert max(Counter((task, seed) for task, seed, _ in calls()).values()) == 1
    return Counter(task for task, _, _ in calls())


@pytest.mark.slow
@pytest.mark.parametrize("how", [[], ["-n2"], ["--claims-jobs=2", "--import-mode=importlib"]])
def test_only_undecided_cells_get_more_seeds_and_claims_share_them(
    project, monkeypatch, tmp_path, how
):
    project.write(claims("easy", "hard", "even", "lost", more="max_seeds=20"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    result = project.run(*how, isolated=bool(how))
    result.assert_outcomes(passed=4, xfailed=4)
    assert runs_by_task() == {"easy": 5, "hard": 10, "even": 20, "lost": 5}
    for claim in project.results["claims"]:
        assert [cell["agreeing"] for cell in claim["cells"]] == [5, 9, 10, 0]
        assert claim["cells"][1]["seeds"] == [*FIRST, 43, 44, 45, 46, 47]
    assert (project.results["seeds"], project.results["complete"]) == (FIRST, True)
    assert (Cache().entries(), project.results["reused_runs"]) == ([], 0)
    assert not list(tmp_path.glob("discover-*"))
    if "--claims-jobs=2" in how:
        assert len({process for *_, process in calls()}) > 1


def test_nothing_is_kept_unless_asked(project):
    project.write(claims("easy"))
    project.run()
    project.run()
    assert len(calls()) == 10


def test_without_shared_only_a_cases_own_later_looks_reuse_its_values(project):
    project.write(claims("easy", "even", more="max_seeds=15").replace(".shared", ""))
    project.run()
    runs = Counter((task, seed) for task, seed, _ in calls())
    assert (Counter(task for task, _ in runs), set(runs.values())) == ({"easy": 5, "even": 15}, {2})


@pytest.mark.slow
@pytest.mark.parametrize("workers", [[], ["-n2"]])
def test_interrupted_resumed_and_extended(project, workers):
    project.write(claims("hard"))
    Path("stop-at-7").touch()
    assert project.run("--claims-cache", isolated=True).ret == pytest.ExitCode.INTERRUPTED
    assert runs_by_task() == {"hard": 3}

    Path("stop-at-7").unlink()
    result = project.run("--claims-cache", *workers, isolated=True)
    result.stdout.fnmatch_lines(["*Undecided: about * seeds would decide it*"])
    assert (runs_by_task(), project.verdicts["wins"]) == ({"hard": 5}, "inconclusive")
    assert "reused 3 results from an earlier run" in project.page

    project.run("--claims-cache", "--claims-max-seeds=20", *workers, isolated=True)
    assert (runs_by_task(), project.verdicts["wins"]) == ({"hard": 10}, "supported")
    assert project.results["claims"][0]["rerun"].endswith("--claims-max-seeds=20")


@pytest.mark.slow
def test_an_edit_of_the_function_is_not_answered_from_the_cache(project):
    project.write(claims("easy"))
    project.run("--claims-cache")
    project.write(claims("easy").replace('"easy": 1', '"easy": -10'))
    project.run("--claims-cache")
    assert project.verdicts["wins"] == "refuted"


def test_what_shares_a_run_and_what_does_not(project):
    project.write("""
import enum, numpy as np
CALLS = []

def logged(seed, function=None):
    CALLS.append(seed)
    return [1]

def test_each_caller_gets_a_copy(over_seeds):
    over_seeds.shared(logged, function=1)[0].clear()
    over_seeds.shared(logged, function=2)
    assert (over_seeds.shared(logged, function=1), len(CALLS)) == ([[1]] * 5, 10)

def test_closures_and_large_arrays(over_seeds):
    assert [over_seeds.shared(lambda seed: k)[0] for k in (1, 2)] == [1, 2]
    arrays = np.eye(2, 5000, 2500)
    assert [over_seeds.shared(lambda seed, x: x.argmax(), x=x)[0] for x in arrays] == [2500, 2501]

@pytest.mark.parametrize("text", "ab")
def test_a_file_that_is_written_again(text, over_seeds):
    print(text, file=open("data", "w"), flush=True)
    assert over_seeds.shared(lambda seed, file: open(file).read(1), file="data") == [text] * 5

class Config:
    mode = enum.Enum("Mode", "a b", qualname="Mode").a
    @property
    def twice(self): return 2 * self.gain
Mode = type(Config.mode)

@pytest.mark.parametrize("config", [Config, Config(), __import__("settings")])
def test_a_class_or_a_module_as_the_configuration(config, over_seeds):
    CALLS.clear()
    for gain in (1, 2, 2):
        Config.gain = __import__("settings").gain = gain
        assert over_seeds.shared(lambda seed, c: logged(seed) and c.gain, c=config) == [gain] * 5
    assert len(CALLS) == 10
""")
    project.pytester.makepyfile(settings="import os")
    project.run().assert_outcomes(passed=7)


def test_a_later_look_gives_no_call_the_values_of_another(project):
    project.write("""
def train(seed, config):
    return config["level"] + seed % 2 - 0.5

@pytest.fixture(scope="module")
def other(over_seeds):
    return over_seeds(train, config={"level": 5})

@pytest.mark.claim("c", "s", max_seeds=10, recorded="inconclusive")
def test_c(other, over_seeds, evidence):
    assert max(scores := over_seeds(train, config={"level": 0})) < 1
    evidence.greater(scores, 0)
""")
    assert project.run().ret == 0


def test_a_generator_that_starts_again_at_each_look_is_no_further_evidence(project):
    project.write("""
import random

@pytest.mark.claim("c", "s", max_seeds=20)
def test_c(over_seeds, evidence):
    rng = random.Random(0)
    evidence.greater(over_seeds(lambda seed: rng.random()), 0.3)
""")
    project.run()
    assert project.verdicts == {"c": "void"}


GROWING = """
@pytest.fixture(scope="SCOPE")
def scores(over_seeds):
    return over_seeds(lambda seed: seed - 0.5)

@pytest.mark.claim("c", "s", max_seeds=10)
def test_c(scores, evidence):
    evidence.greater(scores, 0)

@pytest.mark.claim("plain", "It does not use over_seeds", recorded="inconclusive")
def test_plain(seeds, evidence):
    evidence.greater([seed - 0.5 for seed in seeds], 0)
"""


@pytest.mark.parametrize(("scope", "verdict"), [("function", "supported"), ("module", "error")])
def test_fixtures_at_a_later_look(project, scope, verdict):
    project.write(GROWING.replace("SCOPE", scope))
    project.run("--claims-max-seeds=15")
    assert project.verdicts == {"c": verdict, "plain": "inconclusive"}
    assert ("a fixture that is shared" in project.page) == (verdict == "error")


def test_a_later_look_cannot_change_the_earlier_values(project):
    project.write("""
@pytest.mark.claim("c", "s", max_seeds=10)
def test_c(seeds, evidence):
    evidence.greater([1, -1, -1, -1, -1] if len(seeds) == 5 else [1] * 10, 0)
""")
    project.run()
    (cell,) = project.results["claims"][0]["cells"]
    assert (cell["verdict"], cell["a"]) == ("inconclusive", [1, -1, -1, -1, -1, 1, 1, 1, 1, 1])


def test_a_diverged_run_and_a_crash(project):
    project.write("""
@pytest.mark.claim("c", "s")
@pytest.mark.parametrize("f", [lambda seed: seed or None, lambda seed: 1 / seed], ids="ab")
def test_c(f, over_seeds, evidence):
    evidence.greater(over_seeds(f), 0)
""")
    project.run()
    diverged, crashed = project.results["claims"][0]["cells"]
    assert (diverged["verdict"], diverged["a"][0]) == ("inconclusive", None)
    assert (crashed["verdict"], crashed["reason"][:17]) == ("error", "ZeroDivisionError")


@pytest.mark.parametrize("option", ["max-seeds=0", "max-seeds=5000", "max-seeds=x", "jobs=0"])
def test_bad_options(project, option):
    project.write(claims("easy"))
    assert project.run(f"--claims-{option}").ret == pytest.ExitCode.USAGE_ERROR
    assert not Path("calls.txt").exists()


def test_results_do_not_stay_in_memory(project):
    project.write("""
import tracemalloc
def test_it(over_seeds):
    over_seeds.shared(lambda seed: 0)
    tracemalloc.start()
    for case in range(4):
        over_seeds.shared(lambda seed, case: bytes(2**22), case=case)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 5 * 2**22
""")
    project.run().assert_outcomes(passed=1)


@pytest.mark.parametrize("teardown", ["pass", "1 / 0"])
def test_shared_fixtures_are_set_up_once_for_all_looks(project, teardown):
    project.write(f"""
@pytest.fixture(scope="session")
def data():
    print("up", file=open("calls.txt", "a"), flush=True)
    yield
    print("down", file=open("calls.txt", "a"), flush=True)

@pytest.fixture
def own():
    yield
    {teardown}

@pytest.mark.claim("c", "s", max_seeds=20, recorded="inconclusive")
def test_c(data, own, over_seeds, evidence):
    evidence.greater(over_seeds(lambda seed: seed % 2 - 0.5), 0)
""")
    project.run()
    assert Path("calls.txt").read_text().split() == ["up", "down"]
    assert project.verdicts == {"c": "inconclusive" if teardown == "pass" else "error"}
