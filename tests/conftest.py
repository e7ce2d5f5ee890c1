import gc
import json
import shutil

import matplotlib.backends.backend_pdf
import matplotlib.backends.backend_svg
import numpy as np
import pytest
from hypothesis import settings

# Loaded now: pytester forgets what a run inside this process imports, and would load it each time.
import discover.cli.audits
import discover.report.figures
import discover.runs.jobs
import discover.runs.sending
import discover.stats.bootstrap
import discover.stats.changes
import discover.stats.mean_test
import discover.stats.multiplicity
import discover.stats.rank_sum  # noqa: F401

FONT_CACHE = matplotlib.get_cachedir()

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="module")
def _spare_the_collector():
    """Going through torch's objects again and again took a fifth of the tests' time."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture
def rng():
    return np.random.default_rng(1000)


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DISCOVER_CACHE", str(tmp_path / "cache"))


class Project:
    """Somebody else's project, with the plugin installed."""

    def __init__(self, pytester):
        self.pytester, self.folder = pytester, pytester.path / "report"

    def write(self, source, name="test_claims"):
        # A file of the same size, written within the second, would run from its old bytecode.
        shutil.rmtree(self.pytester.path / "__pycache__", ignore_errors=True)
        self.pytester.makepyfile(**{name: f"import os, pytest\n{source}"})

    def run(self, *arguments, isolated=False):
        run = self.pytester.runpytest_subprocess if isolated else self.pytester.runpytest_inprocess
        return run("-p", "no:benchmark", "-p", "no:hypothesispytest", *arguments)

    @property
    def results(self):
        def refuse(constant):
            raise AssertionError(f"{constant} is not JSON")

        return json.loads((self.folder / "verdicts.json").read_bytes(), parse_constant=refuse)

    @property
    def verdicts(self):
        return {claim["id"]: claim["verdict"] for claim in self.results["claims"]}

    @property
    def page(self):
        return (self.folder / "index.html").read_text(encoding="utf-8")


@pytest.fixture
def project(pytester, monkeypatch):
    monkeypatch.setenv("MPLCONFIGDIR", FONT_CACHE)  # pytester moves HOME, and the cache with it.
    return Project(pytester)
