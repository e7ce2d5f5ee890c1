"""This repository's own options and fixtures: where and how the claims' networks are trained."""

import inspect
from contextlib import nullcontext
from dataclasses import replace

import pytest

pytest_plugins = ["pytester"]


def pytest_addoption(parser):
    group = parser.getgroup("training", "training the claims' networks")
    group.addoption("--jobs", type=int, metavar="N", help="local processes (default: one per core)")
    group.addoption("--scheduler", metavar="ADDRESS", help="train on this Dask cluster")
    group.addoption("--device", default="cpu", help="cpu (the default), cuda or cuda:N")


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "network(spec): a function from the cell's parameters to what it needs trained"
    )
    if config.getoption("jobs") is not None and config.getoption("jobs") < 1:
        raise pytest.UsageError("--jobs must be at least 1")
    try:
        if config.getoption("device") != "cpu":
            from discover.networks.devices import checked_device

            checked_device(config.getoption("device"))
        if config.getoption("scheduler") and not hasattr(config, "workerinput"):
            from discover.networks.cluster import cluster

            with cluster(config.getoption("scheduler")):
                pass
    except ValueError as error:
        raise pytest.UsageError(str(error)) from None


def specs_of(item):
    """One spec, or a list of them."""
    marker = item.get_closest_marker("network")
    if marker is None:
        return []
    make, params = marker.kwargs["spec"], item.callspec.params
    return make(
        **{name: params[name] for name in inspect.signature(make).parameters & params.keys()}
    )


@pytest.fixture
def network(request):
    """What the test's `network` marker gives for this cell."""
    return specs_of(request.node)


@pytest.fixture(scope="session")
def visibly(pytestconfig):
    """A context in which output reaches the terminal."""
    capture = pytestconfig.pluginmanager.get_plugin("capturemanager")
    return capture.global_and_fixture_disabled if capture else nullcontext


@pytest.fixture(scope="session")
def announce(visibly):
    def announce(message):
        with visibly():
            print(f"\n{message}", flush=True)

    return announce


@pytest.fixture(scope="session")
def lab(request, seeds, claims_tally, visibly, announce):
    """Measures networks on every seed. All the selected claims' networks are trained first."""
    from discover.experiments.lab import Lab
    from discover.networks.cache import Cache
    from discover.networks.supply import Supply

    options = {name: request.config.getoption(name) for name in ("jobs", "scheduler", "device")}
    supply = Supply(Cache(notify=announce), notify=announce, **options)
    supply.tally = claims_tally
    wanted = [specs_of(item) for item in request.session.items]
    specs = [spec for own in wanted for spec in (own if isinstance(own, list) else [own])]
    if specs and any("gpt2" in item.fixturenames for item in request.session.items):
        announce(f"If GPT-2 has to be measured, it adds about {1.3 * len(seeds):.0f} min.")
    with visibly():
        supply.prepare([replace(spec, seed=seed) for spec in specs for seed in seeds])
    return Lab(supply, seeds)
