import os
import shutil
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from discover.cli import main
from discover.runs.cache import Cache
from discover.study.experiments.fits import fit_at_full_rank
from discover.study.networks import store
from discover.study.networks.catalogue import notebook_gru
from discover.study.networks.spec import Recipe, VariedData
from discover.study.networks.store import ModelStore
from discover.study.runner import Runner
from tests.helpers.files import ROOT

SPEC = replace(notebook_gru("copy", 8), recipe=Recipe(5, 0.01))
SPECS = [replace(SPEC, width=width, seed=seed) for width in (4, 8) for seed in range(2)]


@pytest.fixture
def notices():
    return []


@pytest.fixture
def fresh(notices):
    """A new supply each time, on one cache."""
    return lambda **options: ModelStore(Cache(notify=notices.append), **{"jobs": 1, **options})


def weights(own, specs=SPECS):
    return [network.weights for network in own.networks(specs)]


@pytest.mark.slow
def test_a_network_is_trained_once(fresh):
    first, second = fresh(jobs=2), fresh()
    torch.testing.assert_close(weights(first), weights(second), atol=0, rtol=0)
    assert (first.cache.tally, second.cache.tally) == (
        {"Networks trained": 4},
        {"Networks from the cache": 4},
    )


def test_the_key_covers_every_field(fresh):
    changes = {
        "task": "reverse",
        "width": 4,
        "embedding": 4,
        "head_l21": 0.1,
        "seed": 1,
        "architecture": "transformer",
    }
    changes |= {"data": VariedData(letters=4), "recipe": Recipe(5, 0.02)}
    assert changes.keys() == vars(SPEC).keys()
    spec = replace(SPEC, data=VariedData())
    keys = {fresh().key(replace(spec, **{name: value})).stem for name, value in changes.items()}
    assert len(keys | {fresh().key(spec).stem}) == len(changes) + 1


KEYS = """
from discover.runs.cache import Cache
from discover.study.experiments.fits import fit_at_full_rank
from discover.study.networks.catalogue import notebook_gru
from discover.study.runner import Runner
from discover.study.networks.store import ModelStore

lab, spec = Runner(ModelStore(Cache()), [0]), notebook_gru("copy")
print(lab.store.key(spec).stem, lab._key(fit_at_full_rank, {}, spec).stem)
"""


@pytest.mark.slow
def test_an_edit_or_a_release_loses_what_it_could_change(tmp_path):
    shutil.copytree(ROOT / "discover", tmp_path / "discover")
    (tmp_path / "numpy.dist-info").mkdir()

    def keys():
        return subprocess.check_output([sys.executable, "-c", KEYS], cwd=tmp_path).split()

    before = keys()
    for file, text, lost in [
        ("discover/report/pages.py", "# An edit", [False, False]),
        ("discover/tpr/problem.py", "# An edit", [False, True]),
        ("discover/study/networks/architectures/gru.py", "# An edit", [True, True]),
        ("numpy.dist-info/METADATA", "Name: numpy\nVersion: 99", [True, True]),
    ]:
        with (tmp_path / file).open("a") as edited:
            print(text, file=edited)
        after = keys()
        assert [old != new for old, new in zip(before, after, strict=True)] == lost
        before = after


@pytest.mark.slow
def test_training_imports_no_code_that_its_key_leaves_out():
    program = "import sys, discover.study.networks.training; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    ours = {name.replace(".", "/") + ".py" for name in loaded if name.startswith("discover.")}
    files = {name.removeprefix("discover/") for name in ours if (ROOT / name).is_file()}
    assert len(files) > 5
    assert all(file.startswith(store.TRAINED_BY) for file in files)


@pytest.mark.parametrize("damage", [lambda b: b[:50], lambda b: b"", lambda b: b[:-1] + b"?"])
def test_a_damaged_entry_is_trained_again_with_a_notice(fresh, notices, damage):
    before = weights(fresh(), [SPEC])
    (entry,) = Cache().folder.glob("*.entry")
    entry.write_bytes(damage(entry.read_bytes()))
    torch.testing.assert_close(weights(fresh(), [SPEC]), before)
    assert sum("damaged" in notice for notice in notices) == 1


def test_an_interrupted_run_resumes(fresh, monkeypatch):
    train_stack, calls = store._train_stack, []

    def interrupted(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return train_stack(*arguments)

    monkeypatch.setattr(store, "_train_stack", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fresh().prepare(SPECS)
    (resumed := fresh()).prepare(SPECS)
    assert resumed.cache.tally == {"Networks from the cache": 2, "Networks trained": 2}


def test_a_full_disk_costs_only_the_cache(fresh, notices, monkeypatch):
    def full(path, data):
        path.touch()
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    assert len(weights(fresh())) == 4
    assert sum("No space" in notice for notice in notices) == 1
    assert Cache().entries() == []


def test_a_cache_that_cannot_be_made_costs_only_the_cache(fresh, notices):
    Cache().folder.write_text("a file is in the way")
    assert len(weights(fresh())) == 4
    assert sum("Cannot write" in notice for notice in notices) == 1


def test_a_kill_during_a_write_leaves_no_entry_and_no_lock(fresh):
    script = """
import os, pathlib
from discover.runs.cache import Cache, Key
pathlib.Path.replace = lambda *_: os._exit(9)
with Cache().exclusive("training"):
    Cache().put(Key("network", "one", "one"), b"weights")
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert [kind for kind, *_ in Cache().entries()] == ["unfinished"]
    assert len(weights(fresh())) == 4


def test_two_runs_at_once_train_each_network_once(fresh):
    runs = [fresh(), fresh()]
    threads = [threading.Thread(target=run.prepare, args=(SPECS,)) for run in runs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert runs[0].cache.tally + runs[1].cache.tally == {
        "Networks trained": 4,
        "Networks from the cache": 4,
    }


def test_measurements_are_cached_by_seed_and_network(fresh):
    first = Runner(fresh(), [0, 1]).measure(fit_at_full_rank, SPEC).tpr
    runner = Runner(fresh(), [2, 1])
    assert runner.measure(fit_at_full_rank, SPEC).tpr[1] == first[1] != first[0]
    assert runner.measure(fit_at_full_rank, SPEC.untrained()).tpr[1] != first[1]
    assert (
        runner.store.cache.tally["Measurements from the cache"],
        runner.store.cache.tally["Measurements made"],
    ) == (1, 3)


def test_what_was_planned_is_not_measured_again_and_a_fault_waits_for_its_cell(fresh):
    def broken(network):
        raise ZeroDivisionError

    runner = Runner(fresh(jobs=2), [0, 1])
    runner.prepare({SPEC: [fit_at_full_rank, broken], SPEC.untrained(): [fit_at_full_rank]})
    assert runner.store.cache.tally["Measurements made"] == 4
    assert runner.measure(fit_at_full_rank, SPEC).tpr.shape == (2,)
    assert runner.store.cache.tally["Measurements made"] == 4
    with pytest.raises(ZeroDivisionError):
        runner.measure(broken, SPEC)


def test_five_seeds_share_a_language_models_fit_and_no_block(fresh):
    def fitted(model, seed):
        return {"drawn by": seed, "blocks": 100 * seed + np.arange(10)}

    model = SimpleNamespace(model=None, identity="a model")
    runner = Runner(fresh(), [4, 2, 3, 9, 8, 7, 1])
    found = runner.measure_model(fitted, model)
    assert list(found["drawn by"]) == [4] * 5 + [7] * 2
    assert list(found["blocks"]) == [400.5, 402.5, 404.5, 406.5, 408.5, 700.5, 702.5]
    assert runner.store.cache.tally["Measurements made"] == 2


def test_two_closures_and_two_large_arrays_are_measured_apart(fresh):
    def adding(amount):
        return lambda network, array: {"sum": amount + array.sum()}

    zeros = np.zeros(5000)
    one_in_the_middle = np.eye(1, 5000, 2500)[0]
    assert repr(zeros) == repr(one_in_the_middle)
    sums = [
        Runner(fresh(), [0]).measure(adding(amount), SPEC, array=array)["sum"].item()
        for amount in (10, 20)
        for array in (zeros, one_in_the_middle)
    ]
    assert sums == [10, 11, 20, 21]


def test_listing_and_clearing_spare_other_files(fresh, capsys):
    fresh().prepare([SPEC])
    (mine := Cache().folder / "notes.entry").write_text("mine")
    main(["cache", "list"])
    assert "gru of width 8 on copy, seed 0" in capsys.readouterr().out
    main(["cache", "clear"])
    assert (Cache().entries(), mine.read_text()) == ([], "mine")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("option", "cause"), [("--device=cuda:99", "CUDA GPU"), ("--jobs=0", "at least 1")]
)
def test_bad_training_options_are_usage_errors(tmp_path, option, cause):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "claims/shown",
        option,
        f"--claims-report={tmp_path}",
    ]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, cause in done.stderr) == (4, True)


def test_a_worker_with_other_code_is_refused():
    with pytest.raises(RuntimeError, match=r"a worker has .* torch .* has other code"):
        store._train_stack([SPEC], "cpu", "other code")


@pytest.mark.slow
def test_a_cluster_survives_a_killed_worker(fresh, tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs the extra `dask`")
    specs = [
        replace(SPEC, width=w, seed=s, recipe=Recipe(60, 0.01)) for w in (8, 12, 16) for s in (0, 1)
    ]
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=0, processes=True, **local) as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
        elsewhere = os.environ | {"DISCOVER_CACHE": str(tmp_path / "theirs")}
        workers = [subprocess.Popen([*command, f"--name=w{i}"], env=elsewhere) for i in range(2)]
        killed = []

        def kill_one_at_work():
            for _ in range(6000):
                known = list(cluster.scheduler.workers.values())
                if Cache().entries() and (busy := [own for own in known if own.processing]):
                    killed.append(busy[0].name)
                    return workers[int(busy[0].name[1])].kill()
                time.sleep(0.01)

        try:
            with distributed.Client(cluster) as client:
                client.wait_for_workers(2, timeout=60)
            killer = threading.Thread(target=kill_one_at_work, daemon=True)
            killer.start()
            remote = weights(fresh(scheduler=cluster.scheduler_address), specs)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert len(killed) == 1
    assert not (tmp_path / "theirs").exists()
    Cache().clear()
    torch.testing.assert_close(remote, weights(fresh(), specs), atol=1e-4, rtol=0)
