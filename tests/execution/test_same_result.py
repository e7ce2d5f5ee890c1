"""A run gives what a plain loop over the seeds would: here, in a worker, and from the cache."""

import os
import random
import shutil
from pathlib import Path

import pytest

HELPERS = """
import functools, os, random
RNG = random.Random(0)
def gain(): return 1
@functools.cache
def load(): return float(open("data.txt").read())
"""
SURROUNDINGS = """
import fractions, math, random, statistics
from pathlib import Path
from unittest import mock
import numpy as np

def f(seed):
    from string import digits
    with open("sign.txt") as file:
        read = [os.environ.get("SIGN"), file.read(), digits, np.geterr()["divide"]]
    return [*read, math.pi, statistics.mean([1, 2, 9]), random.Random(seed).gauss(0, 1)]

def in_another_folder(patch, folder):
    (folder / "sign.txt").write_text("there")
    patch.chdir(folder)

CHANGES = {
    "nothing": lambda patch, _: None,
    "a variable": lambda patch, _: patch.setenv("SIGN", "+"),
    "its other value": lambda patch, _: patch.setenv("SIGN", "-"),
    "the folder": in_another_folder,
    "a file": lambda patch, _: Path("sign.txt").write_text("edit"),
    "a function": lambda patch, _: patch.setattr(statistics, "mean", statistics.median),
    "a method": lambda patch, _: patch.setattr(random.Random, "gauss", lambda *_: 7),
    "a constant that is imported late": lambda patch, _: patch.setattr("string.digits", "0"),
}

@pytest.fixture
def check(over_seeds):
    def check():
        assert over_seeds(f) == [f(seed) for seed in over_seeds.seeds]
    return check

@pytest.mark.parametrize("change", CHANGES)
def test_a_change(change, check, monkeypatch, tmp_path):
    CHANGES[change](monkeypatch, tmp_path)
    check()

def test_a_mock(check):
    with mock.patch("string.digits", "1"):
        check()

def test_a_setting(check):
    with np.errstate(divide="raise"):
        check()

def test_plain_assignments(check):
    math.pi = 3
    check()
    random.Random.gauss = lambda *_: 8
    check()
"""


def test_cases_that_differ_around_the_function_get_their_own_results(project):
    project.write(SURROUNDINGS)
    for how in ([], ["--claims-jobs=2", "--claims-cache"], ["--claims-cache"]):
        Path("sign.txt").write_text("here")
        project.run(*how, isolated=True).assert_outcomes(passed=11)


def test_a_worker_takes_over_the_folder_and_the_environment(project):
    project.write("""
@pytest.mark.parametrize("sign", "+-")
def test_it(sign, over_seeds, monkeypatch, tmp_path):
    monkeypatch.setenv("SIGN", sign)
    monkeypatch.chdir(tmp_path)
    for *seen, process in over_seeds(lambda seed: (os.getenv("SIGN"), os.getcwd(), os.getpid())):
        assert seen == [sign, str(tmp_path)] and process != os.getpid()
""")
    project.run("--claims-jobs=2", isolated=True).assert_outcomes(passed=2)


def test_one_draw_never_stands_for_several_seeds(project):
    project.pytester.makepyfile(helpers=HELPERS)
    project.write("""
import random, numpy as np, helpers
OWN = random.Random(0)

def stream(count=5):
    rng = random.Random(0)
    return [rng.random() for _ in range(count)]

def test_its_own_modules_generator(over_seeds):
    assert over_seeds(lambda seed: OWN.random()) == stream()

def test_another_modules(over_seeds):
    assert over_seeds(lambda seed: helpers.RNG.random()) == stream()

def test_an_argument(over_seeds):
    assert over_seeds(lambda seed, rng: rng.random(), rng=random.Random(0)) == stream()

def test_the_global_generators(over_seeds):
    random.seed(0), np.random.seed(0)
    assert over_seeds(lambda seed: random.random()) == stream()
    assert over_seeds(lambda seed: np.random.rand()) == list(np.random.RandomState(0).rand(5))

def test_a_draw_before_the_seed(over_seeds):
    def train(seed):
        early = random.random()
        random.seed(seed)
        return early
    random.seed(9)
    expected = list(map(train, over_seeds.seeds))
    random.seed(9)
    assert over_seeds(train) == expected

def test_seeding_them_is_no_obstacle(over_seeds):
    def train(seed):
        random.seed(seed), np.random.seed(seed)
        return random.random(), np.random.rand(), os.getpid()
    assert os.getpid() not in [process for *_, process in over_seeds(train)]

@pytest.mark.claim("c", "s", max_seeds=10, recorded="inconclusive")
@pytest.mark.parametrize("way", ["closure", "argument"])
def test_a_fresh_generator_at_a_later_look(way, over_seeds, evidence):
    rng = random.Random(0)
    if way == "closure":
        draws = over_seeds(lambda seed: rng.random())
    else:
        draws = over_seeds(lambda seed, rng: rng.random(), rng=rng)
    assert draws == stream(len(draws))
    evidence.greater(draws, 0.5)
""")
    result = project.run("--claims-jobs=2", "--claims-cache", isolated=True)
    result.assert_outcomes(passed=6, xfailed=2)
    result.stderr.fnmatch_lines(["*each seed depends on those before*", "*without seeding it*"])
    assert [len(cell["a"]) for cell in project.results["claims"][0]["cells"]] == [10, 10]


def test_what_a_test_changes_behind_a_cache_or_an_import_by_name(project):
    project.pytester.makepyfile(
        helpers=HELPERS + "@functools.cache\ndef settings(): return {'gain': 0}\n"
        "@functools.lru_cache\ndef bounded(): return {'gain': 0}"
    )
    project.write("""
import importlib, helpers

@pytest.mark.parametrize("settings", [helpers.settings, helpers.bounded])
def test_a_cached_setting(settings, over_seeds, monkeypatch):
    for gain in (0, 1, 2):
        if gain:
            monkeypatch.setitem(settings(), "gain", gain)
        assert over_seeds(lambda seed: settings()["gain"]) == [gain] * 5

def test_a_registry(over_seeds, monkeypatch):
    for gain in (1, 2):
        monkeypatch.setattr(helpers, "gain", lambda: gain)
        assert over_seeds(lambda seed: importlib.import_module("helpers").gain()) == [gain] * 5
""")
    for how in ([], ["--claims-jobs=2"], []):
        project.run("--claims-cache", *how, isolated=bool(how)).assert_outcomes(passed=3)


def test_files_that_compiled_code_reads_and_writes(project):
    project.write("""
import functools, time, numpy as np
from safetensors.numpy import load_file, save_file

@functools.cache
def data():
    return [1]

def train(seed):
    time.sleep(0.02)  # A file's time is coarse.
    print(seed, file=open("calls.txt", "a"), flush=True)
    save_file({"x": np.full(1, seed)}, "best.safetensors")
    return open("best.safetensors", "rb").read(), load_file("data.safetensors")["x"][0], data()

def test_it(over_seeds):
    for x in (1, 1, 2):
        save_file({"x": np.full(1, x)}, "data.safetensors")
        assert [found for _, found, _ in over_seeds(train)] == [x] * 5
""")
    project.run().assert_outcomes(passed=1)
    assert len(Path("calls.txt").read_text().split()) == 10


def test_ordinary_code_works_in_a_job(project):
    project.write("""
import torch

def train(seed):
    torch.manual_seed(seed)
    torch.backends.cudnn.deterministic = True
    loader = torch.utils.data.DataLoader(range(4), 4, shuffle=True, num_workers=1)
    return next(iter(loader)).tolist(), os.getpid()

def test_a_data_loader(over_seeds):
    orders, processes = zip(*over_seeds(train))
    assert list(orders) == [train(seed)[0] for seed in over_seeds.seeds]
    assert os.getpid() not in processes

def test_without_gradients(over_seeds):
    with torch.no_grad():
        assert over_seeds(lambda seed: torch.is_grad_enabled()) == [False] * 5

def test_a_skip(over_seeds):
    over_seeds(lambda seed: pytest.skip("no data"))
""")
    project.run("--claims-jobs=2", isolated=True).assert_outcomes(passed=2, skipped=1)


# The ways in which a function can come by the number GAIN
WAYS = {
    "tester": "class Tester:\n def test(self): return GAIN\ndef gain(): return Tester().test()",
    "struct": "import msgspec\nclass C(msgspec.Struct): by: int = GAIN\ndef gain(): return C().by",
    "getattr": "import sys\ndef one(): return GAIN\n"
    "def gain(): return getattr(sys.modules[__name__], 'one')()",
    "subclass": "class B:\n @classmethod\n def find(cls): return cls.__subclasses__()[0]\n"
    "class C(B): by = GAIN\ndef gain(): return B.find().by",
    "docstring": "import inspect\ndef prompt():\n 'GAIN'\n"
    "def gain(): return int(inspect.getdoc(prompt))",
    "source": "import inspect\ndef marked(): pass  # GAIN\n"
    "def gain(): return int(inspect.getsource(marked).split()[-1])",
    "file": "import functools\n@functools.cache\ndef gain(): return int(open('gain.txt').read())",
    "folder": "import os\ndef gain(): return len(os.listdir('gains'))",
    "variable": "import os\ndef gain(): return int(os.environ['THE_GAIN'])",
}
DRAWN_CLAIM = """
def train_{n}(seed, scale):
    import random, {way}_{n}
    with open("calls.txt", "a") as log:
        print({n}, file=log)
    return scale * {way}_{n}.gain() + random.Random(seed).random()

@pytest.mark.claim("{n}", "s", recorded="inconclusive")
@pytest.mark.parametrize("scale", {scales})
def test_{n}(scale, over_seeds, evidence):
    evidence.greater(over_seeds(train_{n}, scale=scale), 0)
"""


def _set_gain(way, n, gain, monkeypatch):
    shutil.rmtree("__pycache__", ignore_errors=True)
    Path(f"{way}_{n}.py").write_text(WAYS[way].replace("GAIN", str(gain), way != "variable"))
    if way == "file":
        Path("gain.txt").write_text(str(gain))
    if way == "folder":
        shutil.rmtree("gains", ignore_errors=True)
        for number in range(gain):
            Path("gains", str(number)).mkdir(parents=True)
    if way == "variable":
        monkeypatch.setenv("THE_GAIN", str(gain))


def _values(project):
    return [[cell["a"] for cell in claim["cells"]] for claim in project.results["claims"]]


@pytest.mark.parametrize("way", WAYS)
def test_no_edit_is_answered_from_the_cache(project, monkeypatch, way):
    project.write(DRAWN_CLAIM.format(n=0, way=way, scales=[1]))
    for gain in (1, 2):
        _set_gain(way, 0, gain, monkeypatch)
        project.run("--claims-cache")
        assert list(map(int, _values(project)[0][0])) == [gain] * 5


def test_a_variable_that_nothing_reads_costs_no_result(project, monkeypatch):
    project.write(DRAWN_CLAIM.format(n=0, way="variable", scales=[1]))
    _set_gain("variable", 0, 1, monkeypatch)
    for job in "12":
        monkeypatch.setenv("SLURM_JOB_ID", job)
        project.run("--claims-cache")
    assert project.results["reused_runs"] == 5


def test_a_module_that_is_edited_during_the_run_vouches_for_nothing(project):
    project.pytester.makepyfile(prompts="def prompt():\n 'old'")
    project.write("""
import prompts
def test_it(over_seeds):
    if os.path.exists("edit"):
        open("prompts.py", "w").write("def prompt():\\n 'newer'")
    assert over_seeds(lambda seed: prompts.prompt.__doc__) == [prompts.prompt.__doc__] * 5
""")
    Path("edit").touch()
    project.run("--claims-cache").assert_outcomes(passed=1)
    Path("edit").unlink()
    project.run("--claims-cache").assert_outcomes(passed=1)


@pytest.mark.parametrize("seed", [int(os.environ.get("PROPERTY_SEED", 1000))])
def test_drawn_claims_agree_however_they_are_run_and_edited(project, monkeypatch, seed):
    rng = random.Random(seed)
    ways = rng.sample(list(WAYS), len(WAYS))
    scales = [rng.sample(range(1, 9), rng.randint(1, 2)) for _ in ways]
    gains = [rng.randint(1, 4) for _ in ways]
    claims = [DRAWN_CLAIM.format(n=n, way=way, scales=scales[n]) for n, way in enumerate(ways)]
    project.write("".join(claims))
    draws = [random.Random(seed).random() for seed in (0, 1, 2, 7, 42)]
    runs = [[], ["--claims-jobs=2"], ["-n2"], ["-n2", "--claims-jobs=2"]]
    for how in [*rng.sample(runs, len(runs)), None]:
        for n in rng.sample(range(len(ways)), 2) if how is not None else ():
            gains[n] += 1
        for n, way in enumerate(ways):
            _set_gain(way, n, gains[n], monkeypatch)
        project.run("--claims-cache", *(how or ()), isolated=True)
        assert _values(project) == [
            [[scale * gain + draw for draw in draws] for scale in its_scales]
            for gain, its_scales in zip(gains, scales, strict=True)
        ]
    assert project.results["reused_runs"] > 0


def test_results_do_not_stay_in_memory(project):
    project.write("""
import tracemalloc
def test_it(over_seeds):
    over_seeds(lambda seed: 0)
    tracemalloc.start()
    for case in range(4):
        over_seeds(lambda seed, case: bytes(2**22), case=case)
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
