"""Seeds on other processes, here or on a cluster, give what the test's own process would."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from discover.runs.sending import Sent

with suppress(ImportError):  # Now, since pytester would undo half of what its import does.
    import distributed


@pytest.fixture
def cluster(tmp_path):
    """Two workers of two threads each, which start in another folder and are not restarted."""
    pytest.importorskip("distributed", reason="needs the extra `dask`")
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=0, processes=True, **local) as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--nthreads=2", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
        workers = [subprocess.Popen(command, cwd=tmp_path) for _ in range(2)]
        try:
            with distributed.Client(cluster) as client:
                client.wait_for_workers(2, timeout=60)
            yield f"--claims-scheduler={cluster.scheduler_address}", workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.fixture(params=["here", "cluster"])
def workers(request):
    return "--claims-jobs=2" if request.param == "here" else request.getfixturevalue("cluster")[0]


@pytest.mark.slow
def test_a_worker_gets_the_folder_and_the_environment_and_no_patched_test(project, workers):
    project.pytester.makepyfile(helper="GAIN = 1")
    project.write("""
import time, helper, numpy as np
OWN = {}

@pytest.mark.parametrize("sign", ["+", "-", None])
def test_the_surroundings(sign, over_seeds, tmp_path):
    os.environ.update(SIGN=sign) if sign else os.environ.pop("SIGN")
    OWN["sign"] = sign
    os.chdir(tmp_path)
    seen = over_seeds(lambda seed: (os.getenv("SIGN"), OWN["sign"], os.getcwd(), os.getpid()))
    assert {tuple(one[:3]) for one in seen} == {(sign, sign, str(tmp_path))}
    assert os.getpid() not in [one[3] for one in seen]

def test_two_seeds_never_share_the_global_generator(over_seeds):
    def draw(seed):
        np.random.seed(seed), time.sleep(0.1)
        return np.random.rand()
    assert over_seeds(draw) == list(map(draw, over_seeds.seeds))

@pytest.fixture
def patched(request):
    request.getfixturevalue("monkeypatch").setattr(helper, "GAIN", -1)

def test_a_patch(over_seeds, patched):
    assert over_seeds(lambda seed: (helper.GAIN, os.getpid())) == [(-1, os.getpid())] * 5

def test_a_skip(over_seeds):
    over_seeds(lambda seed: pytest.skip("no data"))

@pytest.mark.claim("c", "s")
def test_a_crash(over_seeds, evidence):
    evidence.greater(over_seeds(lambda seed: 1 / seed), 0)
""")
    result = project.run(workers, "--import-mode=importlib", isolated=True)
    result.assert_outcomes(passed=5, skipped=1, failed=1)
    result.stderr.fnmatch_lines(["*in this process: a worker would not see what `monkeypatch`*"])
    (cell,) = project.results["claims"][0]["cells"]
    assert cell["reason"].startswith("ZeroDivisionError in test_claims.py")


@pytest.mark.slow
def test_torch_and_the_tests_own_classes_work_in_a_job(project):
    project.write("""
import torch

def train(seed):
    torch.manual_seed(seed)
    torch.backends.cudnn.deterministic = True
    loader = torch.utils.data.DataLoader(range(4), 4, shuffle=True, num_workers=1)
    return next(iter(loader)).tolist(), os.getpid()

def test_it(over_seeds):
    orders, processes = zip(*over_seeds(train))
    assert list(orders) == [train(seed)[0] for seed in over_seeds.seeds]
    assert os.getpid() not in processes

def test_a_gradient_goes_along(over_seeds):
    model = torch.nn.Linear(1, 1)
    model(torch.tensor([5.0])).backward()
    assert over_seeds(lambda seed, model: model.weight.grad.item(), model=model) == [5] * 5

SIGN = 1
class Result:
    def sign(self): return SIGN

def test_a_class_that_comes_back_is_still_ours(over_seeds):
    global SIGN
    (result, *_), SIGN = over_seeds(lambda seed: Result()), -1
    assert (type(result), result.sign()) == (Result, -1)
""")
    project.run("--claims-jobs=2", isolated=True).assert_outcomes(passed=3)


@pytest.mark.slow
def test_a_cluster_runs_the_edited_helper_and_survives_a_worker_that_dies(project, cluster):
    option, workers = cluster
    project.write("""
import helper

def train(seed):
    if seed == 7 and os.path.exists("die"):
        os.remove("die"), os._exit(1)
    print(os.getpid(), file=open("processes.txt", "a"), flush=True)
    return helper.gain() + seed

@pytest.mark.claim("c", "s")
def test_c(over_seeds, evidence):
    evidence.greater(over_seeds(train), 0)
""")
    for gain in (1, 100):
        project.pytester.makepyfile(helper=f"def gain(): return {gain}")
        assert project.run(option, "--claims-cache", isolated=True).ret == 0
        (cell,) = project.results["claims"][0]["cells"]
        assert cell["a"] == [gain + seed for seed in (0, 1, 2, 7, 42)]
        Path("die").touch()
    assert sorted(worker.poll() or 0 for worker in workers) == [0, 1]
    assert set(map(int, Path("processes.txt").read_text().split())) <= {w.pid for w in workers}


def test_a_worker_with_other_libraries_runs_nothing():
    sent = Sent(os.abort, set(), "a run", ["numpy"])
    sent._versions = "numpy 0.1"
    assert sent(0).endswith("and this process numpy 0.1")


def test_a_scheduler_that_is_no_address_is_a_usage_error(project):
    project.write("def test_it(over_seeds): pass")
    result = project.run("--claims-scheduler=no-such://scheme", isolated=True)
    assert (result.ret, "--claims-scheduler: " in result.stderr.str()) == (4, True)
