"""The pytest entry point. It loads in every run of the environment, so it imports little."""

from collections import Counter

import pytest

from discover.plugin.manifest import OPTIONS
from discover.plugin.over_seeds import OverSeeds
from discover.plugin.reporter import Reporter
from discover.plugin.runner import CaseRunner
from discover.plugin.seeds import DEFAULT_SEEDS, parse_seeds
from discover.stats.evidence import Evidence
from discover.stats.looks import MAX_SEEDS_WITH_LOOKS

RUNNER = pytest.StashKey[CaseRunner]()
MAX_JOBS = 1024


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
        help="ignore recorded verdicts, and fail unless every claim holds",
    )
    group.addoption(
        "--claims-fail-on",
        choices=("refuted", "void"),
        help="let undecided claims pass. refuted: fail on a claim that fails or is broken. "
        "void: on a void claim too",
    )
    group.addoption(
        "--claims-max-seeds",
        type=int,
        metavar="N",
        help="give an undecided case that uses over_seeds more seeds, up to N in all",
    )
    group.addoption(
        "--claims-jobs", type=int, metavar="N", help="processes for over_seeds (default: 1)"
    )
    group.addoption(
        "--claims-scheduler",
        metavar="ADDRESS",
        help="a Dask cluster for over_seeds",
    )
    group.addoption(
        "--claims-cache",
        action="store_true",
        help="keep the results of over_seeds between runs, so that an interrupted run resumes",
    )
    parser.addini("claims_title", "the report's title")
    parser.addini("claims_scope", "what the report's verdicts are about, and what they are not")
    parser.addini("claims_primer", "tpr: explain tensor product representations, with a picture")
    parser.addini("claims_link", "the https address of what the claims are about")
    parser.addini("claims_groups", "the order of the report's groups", type="linelist")
    parser.addini("claims_templates", "a folder of templates that replace the report's own")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        f"claim(id, statement, *, {', '.join(OPTIONS)}): "
        "a proposition that is weighed over seeds or items through the `evidence` fixture",
    )
    chosen = config.getoption("claims_seeds")
    try:
        seeds = parse_seeds(DEFAULT_SEEDS if chosen is None else chosen)
    except ValueError as error:
        raise pytest.UsageError(f"--claims-seeds: {error}") from None
    for option, most in (("max-seeds", MAX_SEEDS_WITH_LOOKS), ("jobs", MAX_JOBS)):
        count = config.getoption(f"--claims-{option}")
        if count is not None and not 1 <= count <= most:
            raise pytest.UsageError(f"--claims-{option} must be from 1 to {most}, not {count}")
    if config.getoption("claims_strict") and config.getoption("claims_fail_on"):
        raise pytest.UsageError("give --claims-strict or --claims-fail-on, not both")
    if config.getini("claims_primer") not in ("", "tpr"):
        raise pytest.UsageError("claims_primer may be tpr, or be left out")
    if not (config.getini("claims_link") or "https://").startswith("https://"):
        raise pytest.UsageError("claims_link must begin with https://")
    if (address := config.getoption("claims_scheduler")) and not hasattr(config, "workerinput"):
        from discover.runs.jobs import pool

        try:
            with pool(1, address):  # To find out now, and not in every claim
                pass
        except ValueError as error:
            raise pytest.UsageError(f"--claims-scheduler: {error}") from None
    runner = config.stash[RUNNER] = CaseRunner(config, seeds)
    config.pluginmanager.register(runner, "discover-claims-runner")
    if not runner.is_worker and not runner.is_dry_run:
        config.pluginmanager.register(Reporter(config, runner), "discover-claims-ledger")


@pytest.fixture(scope="session")
def seeds(pytestconfig: pytest.Config) -> tuple[int, ...]:
    """Return the seeds of this run. A claim gives one value for each, in this order."""
    return pytestconfig.stash[RUNNER].seeds


@pytest.fixture(scope="session")
def over_seeds(pytestconfig: pytest.Config) -> OverSeeds:
    """`over_seeds(function, **arguments)` is a list of `function(seed, **arguments)` by seed."""
    return pytestconfig.stash[RUNNER].over_seeds


@pytest.fixture
def evidence(request: pytest.FixtureRequest) -> Evidence:
    """Record this case's comparison, controls and exhibits."""
    return request.config.stash[RUNNER].evidence_for(request.node)


@pytest.fixture(scope="session")
def claims_tally(pytestconfig: pytest.Config) -> Counter[str]:
    """Count things for the report's provenance, such as how much came from a cache."""
    return pytestconfig.stash[RUNNER].tally
