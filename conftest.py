"""This repository's own options and fixtures: where and how the claims' networks are trained."""

import inspect
from collections import defaultdict
from functools import partial

import pytest

from discover.plugin.terminal import say, terminal
from discover.stats.evidence import allow_ties

pytest_plugins = ["pytester"]


def pytest_addoption(parser):
    group = parser.getgroup("training", "training the claims' networks")
    group.addoption("--jobs", type=int, metavar="N", help="local processes (default: one per core)")
    group.addoption("--scheduler", metavar="ADDRESS", help="train on this Dask cluster")
    group.addoption("--device", default="cpu", help="cpu (the default), cuda or cuda:N")


def pytest_configure(config):
    config.addinivalue_line(
        "markers",
        "network(spec, measure=()): a function from the case's parameters to what it needs "
        "trained, and the measurements to make of those networks before any case runs",
    )
    if config.getoption("jobs") is not None and config.getoption("jobs") < 1:
        raise pytest.UsageError("--jobs must be at least 1")
    try:
        if config.getoption("device") != "cpu":
            from discover.runs.devices import checked_device

            checked_device(config.getoption("device"))
        if config.getoption("scheduler") and not hasattr(config, "workerinput"):
            from discover.runs.jobs import pool

            with pool(1, config.getoption("scheduler")):
                pass
    except ValueError as error:
        raise pytest.UsageError(str(error)) from None


def params_of(item):
    return item.callspec.params if hasattr(item, "callspec") else {}


def specs_of(item):
    """One spec, or a list of them."""
    marker = item.get_closest_marker("network")
    if marker is None:
        return []
    make = marker.kwargs["spec"]
    wanted = inspect.signature(make).parameters
    return make(**{name: value for name, value in params_of(item).items() if name in wanted})


def with_stand_ins(item):
    """The case's specs, and those of its impostors."""
    specs = specs_of(item)
    impostors = getattr(item.function, "impostors", ())
    stand_ins = [one.in_place_of(specs) for one in impostors if one.is_for(params_of(item))]
    for given in (specs, *stand_ins):
        yield from given if isinstance(given, list) else [given]


def plans_of(items):
    """Each network that these cases need, with the measurements that they will ask for."""
    plans = defaultdict(list)
    for item in items:
        if marker := item.get_closest_marker("network"):
            for spec in with_stand_ins(item):
                plans[spec] += marker.kwargs.get("measure", [])
    return plans


@pytest.fixture
def network(request, evidence):
    """What the test's `network` marker gives for this case."""
    allow_ties(evidence)  # Each seed has its own network, and a rank or an accuracy may repeat.
    return specs_of(request.node)


@pytest.fixture(scope="session")
def announce(pytestconfig):
    """Prints a line that reaches the terminal."""
    return partial(say, pytestconfig)


@pytest.fixture(scope="session")
def lab(request, over_seeds, claims_tally, announce):
    """Measures networks on every seed. What the selected claims plan is done first, all at once.

    It takes its seeds from `over_seeds`, so `--claims-max-seeds` applies to its claims too.
    """
    from discover.runs.cache import Cache
    from discover.study.networks.store import ModelStore
    from discover.study.runner import Runner

    config = request.config
    store = ModelStore(
        Cache(notify=announce, tally=claims_tally),
        **{name: config.getoption(name) for name in ("jobs", "scheduler", "device")},
        terminal=partial(terminal, config),
    )
    lab = Runner(store, lambda: over_seeds.seeds)
    lab.prepare(plans_of(request.session.items))
    return lab
