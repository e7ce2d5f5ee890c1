"""Every benchmark times our path beside a baseline in the same run, and reports the ratio."""

import time

import pytest

LINES = pytest.StashKey[list]()


@pytest.fixture
def say(pytestconfig):
    """Adds a line to the run's closing summary."""
    return pytestconfig.stash.setdefault(LINES, []).append


@pytest.fixture
def timed():
    """Calls a function, and returns its result and the seconds that it took."""

    def timed(function, *arguments, **options):
        started = time.perf_counter()
        return function(*arguments, **options), time.perf_counter() - started

    return timed


@pytest.fixture
def ours(benchmark, timed):
    """As `timed`, through pytest-benchmark. Of several rounds it gives the median."""

    def ours(function, rounds=1):
        runs = []
        benchmark.pedantic(lambda: runs.append(timed(function)), rounds=rounds)
        return sorted(runs, key=lambda run: run[1])[len(runs) // 2]

    return ours


def pytest_terminal_summary(terminalreporter, config):
    if lines := config.stash.get(LINES, []):
        terminalreporter.section("ratios")
        for line in lines:
            terminalreporter.line(line)
