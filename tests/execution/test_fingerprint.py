"""A key must change with whatever could change a result, and with as little else as can be."""

import importlib
import json
import logging
import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

import discover
from discover.execution.fingerprint import examine, fingerprint

HELPERS = """
import functools
RATE = 1
UNUSED = 1
def scaled(x):
    "Words."
    return x * RATE  # A remark
@functools.lru_cache
def cached(x): return scaled(x)
class Model:
    @property
    def size(self): return scaled(2)
model = Model()
"""
WAYS_TO_REACH_A_HELPER = {
    "by name": "from helpers import scaled\ndef f(): return scaled(1)",
    "as an attribute": "import helpers\ndef f(): return helpers.scaled(1)",
    "imported inside": "def f():\n from helpers import scaled\n return scaled(1)",
    "in a comprehension": "import helpers\ndef f(): return [helpers.scaled(x) for x in (1, 2)]",
    "behind a cache": "from helpers import cached\ndef f(): return cached(1)",
    "through an instance": "from helpers import model\ndef f(): return model.size",
    "as a default": "from helpers import scaled\ndef f(g=scaled): return g(1)",
    "decorated": "import contextlib as c, helpers\n@c.contextmanager\ndef f(): yield helpers.RATE",
    "in a table": "import helpers\nTABLE = {'a': helpers.scaled}\ndef f(): return TABLE['a'](1)",
}
WAYS_TO_REACH_A_WHOLE_MODULE = {
    "by a metaclass": "import helpers\nclass M(type): rate = helpers.RATE\n"
    "class C(metaclass=M): pass\ndef f(): return C.rate",
    "by a made class": "import dataclasses as d, helpers\n"
    "C = d.make_dataclass('C', [('x', int, d.field(metadata={1: helpers.RATE}))])\n"
    "def f(): return d.fields(C)",
    "by getattr": "import helpers\ndef f(): return getattr(helpers, 'scaled')(1)",
    "by globals": "from helpers import scaled\ndef f(): return globals()['scaled'](1)",
    "module imported inside": "def f():\n import helpers\n return helpers.scaled(1)",
}


@pytest.fixture
def key_of(tmp_path_factory, monkeypatch):
    """The key of `f` in a project with these two files."""

    def key_of(main, helpers):
        folder = tmp_path_factory.mktemp("project")
        (folder / "main.py").write_text(main)
        (folder / "helpers.py").write_text(helpers)
        monkeypatch.syspath_prepend(folder)
        try:
            return fingerprint(importlib.import_module("main").f)
        finally:
            for name in ("main", "helpers"):
                sys.modules.pop(name, None)

    return key_of


@pytest.mark.parametrize("way", WAYS_TO_REACH_A_HELPER | WAYS_TO_REACH_A_WHOLE_MODULE)
def test_an_edited_helper_changes_the_key_and_a_comment_does_not(key_of, way):
    main = (WAYS_TO_REACH_A_HELPER | WAYS_TO_REACH_A_WHOLE_MODULE)[way]
    key = key_of(main, HELPERS)
    assert key_of(main, HELPERS.replace("RATE = 1", "RATE = 2")) != key
    assert key_of(main, "\n\n" + HELPERS.replace("Words", "More").replace("remark", "note")) == key
    if way in WAYS_TO_REACH_A_HELPER:
        assert key_of(main, HELPERS.replace("UNUSED = 1", "UNUSED = 2")) == key


def test_values_that_print_alike_differ():
    middle = np.eye(1, 5000, 2500)[0]
    values = [1, 1.0, True, "1", [1], (1,), {1}, {1: 1}, ["a", "b"], ["a\0b"], 10**5000]
    values += [middle, 2 * middle, middle.reshape(2, -1), middle.astype(np.float32)]
    values += [torch.tensor(middle), torch.tensor(2 * middle), torch.tensor(middle).bfloat16()]
    values += [np.array([[1], "a"], dtype=object), np.array([[2], "a"], dtype=object)]
    values += [partial(max, 1), partial(max, 2), partial(min, 1), np.sin, np.cos]
    values += [np.random.default_rng(1), np.random.default_rng(2), [1].copy, [2].copy]
    values += [threading.Lock(), threading.Lock()]
    assert len(set(map(fingerprint, values))) == len(values)
    assert fingerprint(middle[::2], np.random.default_rng(1)) == fingerprint(
        middle[::2].copy(), np.random.default_rng(1)
    )


def test_what_researchers_hold_can_be_looked_into():
    held = [pd.DataFrame({"a": [1.0], "b": ["x"]}), np.random.default_rng(1), stats.norm]
    assert not examine(*held, torch.ones(1, 3)[:, 0], logging.getLogger("x")).opaque


def test_what_cannot_be_looked_into_says_so():
    def imports_late():
        sys.path.insert(0, "third_party")
        import not_there_yet  # noqa: F401

    def imports_by_name():
        return importlib.import_module("helpers")

    searches = imports_late, imports_by_name, lambda: sys.modules, lambda c: c.__subclasses__()
    for value in (*searches, torch.empty(1, device="meta"), threading.Lock()):
        assert examine(value).opaque


def test_a_models_weights_count():
    with torch.random.fork_rng():
        model = torch.nn.Linear(2, 2)
    before = fingerprint(model)
    assert fingerprint(model) == before
    model.bias.data += 1
    assert fingerprint(model) != before


KEYS = """
import json
from discover import fit
from discover.execution.cache import Cache
from discover.networks.catalogue import converged
from discover.networks.lab import Lab
from discover.networks.supply import Supply
from discover.experiments import alternatives, operations

def users_own(network):
    return fit([], [])

lab = Lab(Supply(Cache()), [0])
keys = {name: lab.supply.key(converged(name, "copy")).stem for name in ("gru", "transformer")}
for function in (users_own, alternatives.organisations, operations.swap_damage):
    keys[function.__name__] = lab._code(function, {})
print(json.dumps(keys))
"""
MEASUREMENTS = {"users_own", "organisations", "swap_damage"}
NEW_ARCHITECTURE = ("networks/architectures/__init__.py", '"gru":', '"new": print, "gru":')
NEW_TASK = ("networks/tasks.py", '"copy": tuple,', '"copy": tuple, "new": print,')


def keys_after(folder, *edits, hash_seed="1"):
    """In a new process, on an edited copy of the package."""
    package = shutil.copytree(Path(discover.__file__).parent, folder / "discover")
    for file, old, new in edits:
        source = (package / file).read_text(encoding="utf-8")
        assert old in source
        (package / file).write_text(source.replace(old, new), encoding="utf-8")
    environment = os.environ | {"PYTHONHASHSEED": hash_seed}
    output = subprocess.check_output([sys.executable, "-c", KEYS], cwd=folder, env=environment)
    return json.loads(output)


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    return keys_after(tmp_path_factory.mktemp("unedited"), hash_seed="2")


@pytest.mark.parametrize(
    ("edits", "lost"),
    [
        ([NEW_ARCHITECTURE, NEW_TASK, ("experiments/labels.py", '"MLP"', '"a network"')], set()),
        ([("tpr/problem.py", "RIDGE = 1e-6", "RIDGE = 1e-5")], MEASUREMENTS),
        ([("networks/network.py", "max(0).indices", "min(0).indices")], MEASUREMENTS),
        ([("probes/surgery.py", "np.max(", "np.min(")], {"swap_damage"}),
        ([("networks/architectures/blocks.py", ".relu()", ".tanh()")], {"transformer"}),
    ],
    ids=["additions", "the fit", "a network's method", "one probe", "one architecture"],
)
def test_an_edit_of_ours_loses_only_what_it_could_change(keys, tmp_path, edits, lost):
    after = keys_after(tmp_path, *edits)
    assert {name for name in keys if after[name] != keys[name]} == lost


def test_code_that_takes_fingerprints_has_the_same_key_in_another_process(monkeypatch):
    from discover.subjects.language_model import LanguageModel

    here = fingerprint(LanguageModel)
    monkeypatch.setattr("discover.execution.fingerprint._THIS_PROCESS", "another")
    assert fingerprint(LanguageModel) == here
