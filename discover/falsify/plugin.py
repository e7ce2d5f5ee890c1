"""The pytest entry point. It loads in every run of the environment, so it imports little."""

from collections import Counter

import pytest

from discover.falsify.ledger import Ledger
from discover.falsify.runner import Runner
from discover.falsify.seeds import DEFAULT_SEEDS, parse_seeds
from discover.verdicts.evidence import Evidence

RUNNER = pytest.StashKey[Runner]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("claims", "statistical claims")
    group.addoption(
        "--claims-seeds",
        metavar="SEEDS",
        help=f"a list such as {DEFAULT_SEEDS} (the default), or a range such as 100-119",
    )
    group.addoption("--claims-report", metavar="DIR", help="the report's folder (default: report)")
    group.addoption(
        "--claims-strict",
        action="store_true",
        help="ignore recorded verdicts, and fail unless every claim is supported",
    )
    parser.addini("claims_title", "the report's title")
    parser.addini("claims_scope", "what the report's verdicts are about, and what they are not")
    parser.addini("claims_groups", "the order of the report's groups", type="linelist")
    parser.addini("claims_templates", "a folder of templates that replace the report's own")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "claim(id, statement, *, recorded, title, group, scope, source, beside, label): "
        "a proposition that is weighed over seeds through the `evidence` fixture",
    )
    chosen = config.getoption("claims_seeds")
    try:
        seeds = parse_seeds(DEFAULT_SEEDS if chosen is None else chosen)
    except ValueError as error:
        raise pytest.UsageError(f"--claims-seeds: {error}") from None
    runner = config.stash[RUNNER] = Runner(config, seeds)
    config.pluginmanager.register(runner, "discover-claims-runner")
    if not runner.is_worker and not runner.is_dry_run:
        config.pluginmanager.register(Ledger(config, runner), "discover-claims-ledger")


@pytest.fixture(scope="session")
def seeds(pytestconfig: pytest.Config) -> tuple[int, ...]:
    """The seeds of this run. A claim gives one value for each, in this order."""
    return pytestconfig.stash[RUNNER].seeds


@pytest.fixture
def evidence(request: pytest.FixtureRequest) -> Evidence:
    """Records this cell's comparison, controls and exhibits."""
    return request.config.stash[RUNNER].evidence_for(request.node)


@pytest.fixture(scope="session")
def claims_tally(pytestconfig: pytest.Config) -> Counter[str]:
    """Counts to list in the report's provenance, such as how much came from a cache."""
    return pytestconfig.stash[RUNNER].tally
