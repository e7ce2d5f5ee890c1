"""A run gives what a plain loop over the seeds would: whatever a test has changed."""

from pathlib import Path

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
