"""No edit between two runs is answered from the cache."""

import os
import random
import shutil
from pathlib import Path

import pytest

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
