"""Gather the cases, write the report and settle the exit code, on xdist's controller alone."""

import time
from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any

import pytest

from discover.plugin import junit
from discover.plugin.manifest import PlannedCase, PlannedClaim
from discover.plugin.runner import CaseRunner, Closing
from discover.plugin.selection import mentions_claims, selection
from discover.report import basis
from discover.report.summary import RunSummary, terminal_lines
from discover.stats import storage
from discover.stats.cases import NOT_REACHED, NOT_SELECTED, Case
from discover.stats.looks import needed
from discover.stats.results import UNTITLED, Claim, Results, Run, build_results, publishable
from discover.stats.verdicts import VERDICTS, Demand, combined, fails_run, must_fail


def _fails_the_run(claim: Claim, demand: Demand) -> bool:
    """Leaving cases out, as --lf does, must not hide what the others found."""
    ran = [case.verdict for case in claim.cases if case.verdict != "not-run"]
    is_partial = ran and any(case.reason == NOT_SELECTED for case in claim.cases)
    if is_partial and must_fail(combined(ran), True, claim.recorded, demand):
        return True
    return fails_run(claim.verdict, claim.recorded, demand)


def _is_let_through(claim: Claim, demand: Demand) -> bool:
    if demand in ("strict", "recorded") or _fails_the_run(claim, demand):
        return False
    is_skipped = any(c.verdict == "not-run" and c.reason != NOT_SELECTED for c in claim.cases)
    return is_skipped or (claim.verdict != "supported" and _fails_the_run(claim, "recorded"))


class Reporter:
    def __init__(self, config: pytest.Config, runner: CaseRunner) -> None:
        self._config = config
        self._runner = runner
        self._started = time.monotonic()
        self._entries: list[PlannedClaim] = []
        self._cases: dict[str, Case] = {}  # By node id
        self._problems: set[str] = set()
        self._unloaded_files: list[str] = []
        self._skipped_files: list[str] = []
        self._closings: list[Closing] = []
        self._failed_by_verdict = 0  # Cases that failed for their verdict, and nothing else
        self._failed_nodes: set[str] = set()
        self._summary: RunSummary | None = None
        self._last_lines: list[str] = []

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            file, cause = report.nodeid or "A folder", getattr(report, "claims_cause", "an error")
            self._problems.add(f"{file} could not be collected: {cause}.")
        if not report.passed and mentions_claims(self._config, report.nodeid):
            (self._unloaded_files if report.failed else self._skipped_files).append(report.nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not self._entries and hasattr(report, "claims_entries"):
            self._entries = storage.loads(report.claims_entries, list[PlannedClaim])
        self._failed_by_verdict += hasattr(report, "claims_verdict_only")
        self._failed_nodes |= {report.nodeid} if report.failed else set()
        # A shared fixture's teardown is charged to whichever test ran last, claim or not.
        if report.failed and report.when == "teardown":
            self._problems.add(f"The teardown of {report.nodeid} failed.")
        if hasattr(report, "claims_case"):
            case = storage.loads(report.claims_case, Case)
            if case.verdict == "error" and report.when != "call":
                self._problems.add(f"The {report.when} of {report.nodeid} failed.")
            self._keep(report.nodeid, case)
        elif report.failed and report.when not in ("setup", "call", "teardown"):
            self._cases[report.nodeid] = Case(verdict="error", reason="its worker crashed")

    def _keep(self, node: str, case: Case) -> None:
        """A case may report twice: in its teardown, or when it is rerun. The worse one stands."""
        earlier = self._cases.setdefault(node, case)
        if VERDICTS.index(case.verdict) < VERDICTS.index(earlier.verdict):
            self._cases[node] = case

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if error:
            self._problems.add("A worker was lost.")
        if closing := getattr(node, "workeroutput", {}).get("claims"):
            self._closings.append(storage.loads(closing, Closing))

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._problems.add(f"The run was interrupted: {str(excinfo.value) or 'Ctrl-C'}.")

    def pytest_internalerror(self) -> None:
        self._problems.add("pytest itself failed.")

    # Innermost, so that fixtures have been torn down and no summary has been printed yet.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        try:
            yield
        finally:
            self._close(session)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not self._summary and not self._last_lines:
            return
        terminalreporter.section("claims")
        for line, colour in terminal_lines(self._summary) if self._summary else ():
            terminalreporter.line(line, **{colour: True})
        for line in self._last_lines:
            terminalreporter.line(line)

    def _close(self, session: pytest.Session) -> None:
        refusals = [closing.refusal for closing in self._closings if closing.refusal]
        if refusals:  # From xdist's workers, which cannot raise a usage error themselves.
            self._last_lines.append(f"ERROR: {refusals[0]}")
            session.exitstatus = pytest.ExitCode.USAGE_ERROR
        if session.exitstatus == pytest.ExitCode.USAGE_ERROR:
            if refusal := self._runner.closing().refusal or "".join(refusals[:1]):
                junit.amend(self._config, {"the run": refusal}, passes=False)
            return
        self._closings.append(self._runner.closing())
        for closing in self._closings:
            self._entries = self._entries or closing.entries
            self._problems.update(closing.problems)
            for node, cases in closing.cases.items():
                for case in cases:
                    self._keep(node, case)
        slots = [slot for entry in self._entries for slot in entry.slots]
        if not self._owes_a_report(slots):
            return
        if unrun := sum(slot.selected and not self._cases.keys() & slot.nodes for slot in slots):
            self._problems.add(f"The run stopped before {unrun} of the selected cases.")
        elif session.shouldfail or session.shouldstop:
            self._problems.add("The run stopped at a failure.")
        results = self._gather(slots)
        self._summary = RunSummary(results)
        if needed(count := len(results.seeds)) is None and basis.uses_the_runs_seeds(results):
            how = "--claims-seeds lists them, as in 0-4."
            self._last_lines.append(f"A verdict takes five seeds, and this run had {count}. {how}")
        written = self._write(results)
        self._settle_exit_code(session, self._summary, written)
        self._amend_junit(session, self._summary)

    def _owes_a_report(self, slots: list[PlannedCase]) -> bool:
        """A run that has nothing to do with claims is left as it was."""
        has_lost_claims = any(closing.problems for closing in self._closings)
        has_broken_files = self._unloaded_files or self._skipped_files or has_lost_claims
        if has_broken_files or any(slot.selected for slot in slots):
            return True
        asked = self._config.getoption("claims_report") or self._runner.demand == "strict"
        return bool(asked and (slots or self._problems))

    def _case(self, slot: PlannedCase) -> Case:
        reason = NOT_REACHED if slot.selected else NOT_SELECTED
        ran = [self._cases[node] for node in slot.nodes if node in self._cases]
        unrun = Case(verdict="not-run", reason=reason)
        case = min(ran, key=lambda copy: VERDICTS.index(copy.verdict), default=unrun)
        return replace(case, params=slot.params)

    def _seeds(self) -> Sequence[int]:
        """Return the run's seeds, unless every case that ran had the same ones of its own."""
        own = {
            node: seeds for closing in self._closings for node, seeds in closing.own_seeds.items()
        }
        used = {
            tuple(own.get(node, self._runner.seeds))
            for node, case in self._cases.items()
            if case.is_weighed
        }
        return used.pop() if len(used) == 1 else self._runner.seeds

    def _gather(self, slots: list[PlannedCase]) -> Results:
        from discover.runs.provenance import provenance

        libraries: set[str] = set()
        tally: Counter[str] = Counter()
        for closing in self._closings:
            libraries.update(closing.libraries)
            tally.update(closing.tally)
        reused = {key: call for closing in self._closings for key, call in closing.reused.items()}
        seconds = time.monotonic() - self._started
        made_with = provenance(self._config.rootpath, seconds, ["pytest", *sorted(libraries)])
        run = Run(
            title=self._config.getini("claims_title") or UNTITLED,
            scope=self._config.getini("claims_scope"),
            primer=self._config.getini("claims_primer"),
            link=self._config.getini("claims_link"),
            problems=sorted(self._problems),
            reused_runs=len(reused),
            reused_calls=dict(sorted(Counter(reused.values()).items())),
            selection=selection(self._config, slots, self._skipped_files, self._unloaded_files),
            seeds=list(self._seeds()),
            provenance=made_with | dict(sorted((+tally).items())),
        )

        place = {group: i for i, group in enumerate(self._config.getini("claims_groups"))}
        entries = sorted(
            self._entries, key=lambda entry: place.get(entry.proposition.group, len(place))
        )
        claims = [(entry.proposition, list(map(self._case, entry.slots))) for entry in entries]
        return publishable(build_results(run, claims), self._config.rootpath)

    def _write(self, results: Results) -> bool:
        from discover.report.folder import NotWritten, write_report

        try:
            page = write_report(results, self._runner.folder, self._runner.templates)
        except NotWritten as error:
            self._last_lines.append(f"ERROR: {error}")
            return False
        self._last_lines.append(f"Report: {page}")
        return True

    def _settle_exit_code(
        self, session: pytest.Session, summary: RunSummary, written: bool
    ) -> None:
        results, demand = summary.results, self._runner.demand
        failing = [claim.id for claim in results.claims if _fails_the_run(claim, demand)]
        if failing:
            why = {
                "strict": "--claims-strict demands that every case holds",
                "recorded": "a claim must hold, or be as recorded",
            }
            cause = why.get(demand, f"--claims-fail-on={demand}")
            if any(summary.of[name].standing in ("holds", "mixed") for name in failing):
                self._last_lines.insert(
                    0, "That goes by a claim's worst case, and not its standing."
                )
            self._last_lines.insert(0, f"These claims fail the run ({cause}): {', '.join(failing)}")
        let_through = [
            f"{claim.id} ({summary.of[claim.id].badge})"
            for claim in results.claims
            if _is_let_through(claim, demand)
        ]
        if let_through:
            line = "WARNING: --claims-fail-on lets these pass, though they were not shown to hold"
            self._last_lines.insert(0, f"{line}: {', '.join(let_through)}")

        # A skipped file has no tests to deselect. Where none ran, pytest fails the run itself.
        is_narrowed = any(map(self._config.getoption, ("keyword", "markexpr", "deselect")))
        was_asked = any(slot.selected for entry in self._entries for slot in entry.slots) or (
            self._skipped_files and not is_narrowed
        )
        is_empty = was_asked and not any(found.has_run for found in summary.findings)
        if is_empty and results.complete:
            self._last_lines.insert(0, "ERROR: every claim was skipped, so the run fails.")

        codes = pytest.ExitCode
        has_skips = demand == "strict" and self._skipped_files
        has_gaps = not written or not results.complete or has_skips or is_empty
        only_verdicts_failed = 0 < self._failed_by_verdict == session.testsfailed
        if failing or has_gaps:
            is_green = session.exitstatus in (codes.OK, codes.NO_TESTS_COLLECTED)
            session.exitstatus = codes.TESTS_FAILED if is_green else session.exitstatus
        elif session.exitstatus == codes.TESTS_FAILED and only_verdicts_failed:
            session.exitstatus = codes.OK  # A skipped sibling has made the claim not-run.

    def _amend_junit(self, session: pytest.Session, summary: RunSummary) -> None:
        """Some claims fail only as a whole, and a plugin that reruns tests may hide a failure."""
        results = summary.results
        shown_to_fail = {
            entry.proposition.id
            for entry in self._entries
            if any(self._failed_nodes.intersection(slot.nodes) for slot in entry.slots)
        }
        failures = {
            claim.id: f"The claim fails the run. {summary.of[claim.id].cases}"
            for claim in results.claims
            if _fails_the_run(claim, self._runner.demand) and claim.id not in shown_to_fail
        }
        passes = session.exitstatus == pytest.ExitCode.OK
        if not (passes or failures or self._failed_nodes):
            errors = [line for line in self._last_lines if line.startswith("ERROR")]
            causes = [*results.problems, *errors] or [results.selection or "No test ran."]
            failures["the run"] = " ".join(causes)
        junit.amend(self._config, failures, passes)
