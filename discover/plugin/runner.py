"""The plugin's half that runs beside the tests: it finds the cases and judges each one.

All that it learns travels as JSON text on test reports, so xdist needs no path of its own.
"""

import sys
import uuid
from collections import Counter
from collections.abc import Generator
from pathlib import Path
from typing import Any

import msgspec
import pytest
from _pytest.runner import call_and_report

from discover.plugin.lost import lost_claims
from discover.plugin.manifest import PlannedClaim, manifest
from discover.plugin.over_seeds import OverSeeds
from discover.plugin.rerun import report_folder
from discover.plugin.seed_runs import loaded_libraries
from discover.plugin.seeds import continued, own_seeds
from discover.runs.errors import described
from discover.stats import storage
from discover.stats.cases import Case
from discover.stats.evidence import Evidence, evidence_at_a_look, judge, use_seeds
from discover.stats.looks import looks_up_to
from discover.stats.verdicts import OUTCOMES, Demand, Verdict, must_fail

EVIDENCE = pytest.StashKey[Evidence]()
CASE = pytest.StashKey[Case]()
DRY_OPTIONS = ("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test")


class Closing(msgspec.Struct):
    """What a process that ran tests says at its end."""

    entries: list[PlannedClaim]
    tally: dict[str, int | float]
    libraries: list[str]
    refusal: str
    reused: dict[str, str]  # By key, the call of each result that an earlier run left in the cache
    problems: list[str]
    cases: dict[str, list[Case]]  # By node id. Another plugin may hold back the reports of these.
    own_seeds: dict[str, list[int]]  # Of the cases whose `seeds` is not our fixture


def _summary(case: Case) -> str:
    phrases: list[str] = [OUTCOMES[case.verdict]]
    if case.effect is not None:
        phrases.append(f"effect {case.effect:.3g}, margin {case.margin:g}")
    return ": ".join(filter(None, [*phrases, case.shortfall, case.reason]))


def _one_look(
    item: Any, nextitem: pytest.Item | None, is_last: bool
) -> tuple[list[pytest.TestReport], bool]:
    """Do as pytest's own protocol, but leave shared fixtures standing if another look follows."""
    if not item._request:
        item._initrequest()
    reports = [call_and_report(item, "setup", log=False)]
    if reports[0].passed:
        reports.append(call_and_report(item, "call", log=False))
    case = item.stash.get(CASE, None)
    goes_on = bool(case and case.verdict == "inconclusive" and case.looks and not is_last)
    following = item.parent if goes_on else nextitem
    reports.append(call_and_report(item, "teardown", log=False, nextitem=following))
    item._request, item.funcargs = False, None
    if goes_on and reports[-1].failed:  # That ends the looks, and the case is an error already.
        pytest.CallInfo.from_call(
            lambda: item.session._setupstate.teardown_exact(nextitem), "teardown"
        )
        goes_on = False
    return reports, goes_on


class CaseRunner:
    def __init__(self, config: pytest.Config, seeds: tuple[int, ...]) -> None:
        self.config = config
        self.seeds = seeds
        self.demand: Demand = config.getoption("claims_fail_on") or (
            "strict" if config.getoption("claims_strict") else "recorded"
        )
        self.is_worker = hasattr(config, "workerinput")
        self.is_dry_run = any(config.getoption(name, False) for name in DRY_OPTIONS)
        self.folder = report_folder(config)
        templates = config.getini("claims_templates")
        beside_the_ini = config.inipath.parent if config.inipath else config.rootpath
        self.templates = beside_the_ini / Path(templates).expanduser() if templates else None
        self.entries: list[PlannedClaim] = []
        self.tally: Counter[str] = Counter()
        self._run_id: str = getattr(config, "workerinput", {}).get("claims_run") or uuid.uuid4().hex
        self._seeds_now = seeds  # More, while a case is at a later look
        self.over_seeds = OverSeeds(config, self._run_id, lambda: self._seeds_now)
        self._collected: list[pytest.Item] = []
        self._entry_of: dict[str, PlannedClaim] = {}
        self._running: list[pytest.Item] = []
        self._announced = False
        self._refusal = ""
        self._modules: list[pytest.Module] = []
        self._problems: list[str] = []
        self._cases: dict[str, list[Case]] = {}
        self._own_seeds: dict[str, list[int]] = {}

    def evidence_for(self, item: pytest.Item) -> Evidence:
        if item.nodeid not in self._entry_of:
            pytest.fail(
                "`evidence` needs @pytest.mark.claim(id, statement), or nothing would weigh it",
                pytrace=False,
            )
        earlier = item.stash.get(CASE, None) if self._seeds_now != self.seeds else None
        item.stash[EVIDENCE] = evidence_at_a_look(self._seeds_now, self._looks(item), earlier)
        return item.stash[EVIDENCE]

    def _looks(self, item: pytest.Item) -> tuple[int, ...]:
        entry = self._entry_of.get(item.nodeid)
        most = entry.proposition.max_seeds if entry and not self.is_dry_run else None
        return looks_up_to(len(self.seeds), most or 0)

    def closing(self) -> Closing:
        return Closing(
            self.entries,
            dict(self.tally),
            loaded_libraries(),
            self._refusal,
            self.over_seeds._reused,
            self._problems,
            self._cases,
            self._own_seeds,
        )

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.Module):
            self._modules.append(collector)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self) -> Generator[None, Any, Any]:
        report = yield
        if report.failed and (raised := getattr(getattr(report, "call", None), "excinfo", None)):
            error = raised.value
            if type(error).__module__.startswith("_pytest"):  # It wraps a failed import.
                error = error.__cause__ or error
            report.claims_cause = described(error, self.config.rootpath)
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(self) -> Generator[None, Any, Any]:
        # The siblings of a node id are never reported as deselected, and --lf hides others.
        made = yield
        nodes = made if isinstance(made, list) else [made]
        self._collected += [node for node in nodes if isinstance(node, pytest.Item)]
        return made

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if sys.exc_info()[0] is pytest.UsageError:  # pytest calls this hook on its way out, too.
            return
        try:
            self._plan(session.items)
        except pytest.UsageError as error:
            self.entries = []
            self._refusal = str(error)
            if not self.is_worker:
                raise
            session.items.clear()  # Raised in a worker, it would be shown as a crash.

    def _plan(self, selected: list[pytest.Item]) -> None:
        self.entries = manifest(self._collected, selected, self.seeds)
        self._entry_of = {
            node: entry
            for entry in self.entries
            for slot in entry.slots
            for node in slot.nodes
            if slot.selected
        }
        collected = {entry.proposition.id for entry in self.entries}
        self._problems = [
            lost for module in self._modules for lost in lost_claims(module, collected)
        ]
        if self._entry_of and not self.is_dry_run:
            from discover.report.folder import check_usable, mark_as_outdated

            try:
                check_usable(self.folder, self.templates)
                mark_as_outdated(self.folder)
            except (ValueError, OSError) as error:
                raise pytest.UsageError(str(error)) from None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        """Run an undecided case again at each look, fixtures and all. The last is reported."""
        looks = self._looks(item)
        if len(looks) == 1:
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        announced = self._announced
        try:
            for count in looks:
                self._seeds_now = continued(self.seeds, count)
                self._announced = announced  # An earlier look's reports are never sent.
                reports, goes_on = _one_look(item, nextitem, is_last=count == looks[-1])
                if not goes_on:
                    break
        finally:
            self._seeds_now = self.seeds
        for report in reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        entry = self._entry_of.get(item.nodeid)
        name = entry.proposition.id if entry else getattr(item, "originalname", item.name)
        has_looks, is_first_look = len(self._looks(item)) > 1, self._seeds_now == self.seeds
        self.over_seeds._begin(item, name, has_looks, is_first_look)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        arguments = getattr(item, "funcargs", {})
        if arguments.get("seeds") is self.seeds:  # A session's fixture cannot grow by itself.
            arguments["seeds"] = self._seeds_now
        elif item.nodeid in self._entry_of and (own := own_seeds(arguments.get("seeds"))):
            self._own_seeds[item.nodeid] = list(own)
            use_seeds(item.stash.get(EVIDENCE, None) or self.evidence_for(item), own)
            self._seeds_now = own
        # Subtests report while the body is still running, when it is too early for a verdict.
        self._running.append(item)
        try:
            return (yield)
        finally:
            self._running.pop()
            if item.nodeid in self._own_seeds:
                self._seeds_now = self.seeds

    # Outermost, to see a report as pytest's own handling of xfail has left it.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if self.entries and not self._announced:
            # Sent with the first report, since a worker that crashes says nothing at its end.
            report.claims_entries = storage.dumps(self.entries)  # type: ignore[attr-defined]
            self._announced = True
        if item.nodeid not in self._entry_of or self.is_dry_run:
            return report
        if call.excinfo and call.excinfo.errisinstance(pytest.skip.Exception):
            # At teardown the verdict is in. While the body runs, only a subtest was skipped.
            if call.when == "teardown" or item in self._running:
                return report
            case = Case(verdict="not-run", reason=f"skipped: {call.excinfo.value}")
            # A skip that comes after the evidence, as for a missing plotting library, undoes none.
            so_far = judge(item.stash.get(EVIDENCE, None) or Evidence(self.seeds))
            if call.when == "call" and so_far.verdict in ("refuted", "void", "inconclusive"):
                case = so_far
                self._set_outcome(report, case, self._entry_of[item.nodeid])
        elif call.excinfo:
            reason = described(call.excinfo.value, self.config.rootpath)
            case = Case(verdict="error", reason=reason)
        elif call.when == "call" and item not in self._running:
            case = judge(item.stash.get(EVIDENCE, None) or self.evidence_for(item))
            self._set_outcome(report, case, self._entry_of[item.nodeid])
        else:
            return report
        item.stash[CASE] = case
        if len(self._looks(item)) == 1 and case.verdict != "supported":
            self._cases.setdefault(item.nodeid, []).append(case)
        report.claims_case = storage.dumps(case)  # type: ignore[attr-defined]
        return report

    def _set_outcome(self, report: pytest.TestReport, case: Case, entry: PlannedClaim) -> None:
        """A case fails only if its claim is then sure to fail the run, whatever its siblings do."""
        verdict = case.verdict
        if verdict == "supported":
            return
        has_others, summary = len(entry.slots) > 1, _summary(case)
        outcomes: list[Verdict] = [verdict]
        if has_others and verdict == "refuted":  # It may not survive the number of cases.
            outcomes.append("inconclusive")
            summary += " (this case taken alone)"
        recorded = entry.proposition.recorded
        if all(must_fail(outcome, has_others, recorded, self.demand) for outcome in outcomes):
            report.outcome, report.longrepr = "failed", summary
            report.claims_verdict_only = True  # type: ignore[attr-defined]
            vars(report).pop("wasxfail", None)
        else:
            report.outcome, report.wasxfail = "skipped", summary

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["claims_run"] = self._run_id

    def pytest_unconfigure(self) -> None:
        if not self.is_worker:
            self.over_seeds._remove_scratch()

    def pytest_sessionfinish(self) -> None:
        if self.is_worker:
            self.config.workeroutput["claims"] = storage.dumps(self.closing())  # type: ignore[attr-defined]
