"""Choose the model, and take the claims task by task."""

import pytest
from lab import DEFAULT_MODEL, Lab
from tasks import TASKS

from discover.plugin.terminal import say

BEFOREHAND = (
    f"This run needs {DEFAULT_MODEL}, a download of 3.4 GB the first time, and 12 GB of memory. "
    "All six tasks take about 40 min on two cores. An interrupted run resumes."
)


def pytest_addoption(parser):
    # Given as `-o model=NAME`, which the report's commands to run a claim again repeat.
    parser.addini("model", "the name or folder of a causal language model", default=DEFAULT_MODEL)


def _task_of(item):
    return getattr(item, "callspec", None) and item.callspec.params.get("task")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """A task's states are then computed once. Recorded verdicts are the default model's."""
    items.sort(key=lambda item: [None, *TASKS].index(_task_of(item)))
    if config.getini("model") != DEFAULT_MODEL:
        for item in filter(_task_of, items):
            item.get_closest_marker("claim").kwargs["recorded"] = ("inconclusive", "void")


def pytest_report_collectionfinish(config, items):
    needs_it = config.getini("model") == DEFAULT_MODEL and any(map(_task_of, items))
    return [BEFOREHAND] if needs_it else []


@pytest.fixture(scope="module")
def lab(pytestconfig, seeds):
    pytest.importorskip("transformers", reason="needs the extra `lm`: run pip install '.[lm]'")
    model = pytestconfig.getini("model")
    say(pytestconfig, f"Loading {model}.")
    return Lab(model, seeds[0])
