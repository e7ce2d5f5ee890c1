"""Each network and each measurement is kept as it is made, so an interrupted run resumes."""

from functools import partial

import pytest
from paper_networks import CONTROL, spec_of

from discover.plugin.terminal import say, terminal
from discover.runs.cache import Cache
from discover.stats.evidence import allow_ties
from discover.study.networks.store import ModelStore
from discover.study.runner import Runner


def networks_of(items):
    cases = [item.callspec.params for item in items]
    return [
        spec_of(case["architecture"], task) for case in cases for task in (case["task"], CONTROL)
    ]


@pytest.fixture
def network(architecture, task, evidence):
    allow_ties(evidence)  # Each seed has its own network, and an accuracy may repeat.
    evidence.covers(f"the {architecture}")
    return spec_of(architecture, task)


@pytest.fixture(scope="session")
def lab(request, over_seeds, claims_tally):
    """Trains all the selected networks first, side by side."""
    cache = Cache(notify=partial(say, request.config), tally=claims_tally)
    store = ModelStore(cache, terminal=partial(terminal, request.config))
    lab = Runner(store, lambda: over_seeds.seeds)
    lab.prepare(dict.fromkeys(networks_of(request.session.items), ()))
    return lab
