"""The plugin's half that keeps the books. Under xdist it exists on the controller alone."""

import json
import time
from collections import Counter
from collections.abc import Generator
from typing import Any

import pytest

from discover.falsify.manifest import Entry
from discover.falsify.results import Cell, Results, new_claim, with_defaults
from discover.falsify.runner import Runner
from discover.falsify.selection import mentions_claims, selection
from discover.falsify.verdicts import VERDICTS, fails_run, recorded_verdicts

COLOURS = {"supported": "green", "refuted": "red", "error": "red"}


class Ledger:
    def __init__(self, config: pytest.Config, runner: Runner) -> None:
        self._config, self._runner = config, runner
        self._started = time.monotonic()
        self._entries: dict[str, Entry] = {}
        self._cells: dict[str, Cell] = {}
        self._problems: list[str] = []
        self._unloaded: list[str] = []
        self._skipped_files: list[str] = []
        self._closings: list[dict[str, Any]] = []
        self._failed_cells = 0
        self._results: Results | None = None
        self._lines: list[str] = []

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._problems.append(f"{report.nodeid or 'A folder'} could not be collected.")
        if not report.passed and mentions_claims(self._config, report.nodeid):
            (self._unloaded if report.failed else self._skipped_files).append(report.nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not self._entries and hasattr(report, "claims_entries"):
            self._entries = json.loads(report.claims_entries)
        self._failed_cells += hasattr(report, "claims_verdict_only")
        # A shared fixture's teardown is charged to whichever test ran last, claim or not.
        if report.failed and report.when == "teardown":
            self._problems.append(f"The teardown of {report.nodeid} failed.")
        if hasattr(report, "claims_cell"):
            cell = json.loads(report.claims_cell)
            if cell["verdict"] == "error" and report.when != "call":
                self._problems.append(f"The {report.when} of {report.nodeid} failed.")
            # A cell may report twice: in its teardown, or when it is rerun. The worse one stands.
            earlier = self._cells.setdefault(report.nodeid, cell)
            if VERDICTS.index(cell["verdict"]) < VERDICTS.index(earlier["verdict"]):
                self._cells[report.nodeid] = cell
        elif report.failed and report.when not in ("setup", "call", "teardown"):
            self._cells[report.nodeid] = {"verdict": "error", "reason": "its worker crashed"}

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if error:
            self._problems.append("A worker was lost.")
        if words := getattr(node, "workeroutput", {}).get("claims"):
            self._closings.append(json.loads(words))

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._problems.append(f"The run was interrupted: {str(excinfo.value) or 'Ctrl-C'}.")

    def pytest_internalerror(self) -> None:
        self._problems.append("pytest itself failed.")

    # Innermost, so that fixtures have been torn down and no summary has been printed yet.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        try:
            yield
        finally:
            self._close(session)

    def _close(self, session: pytest.Session) -> None:
        for closing in (self._runner.closing_words(), *self._closings):
            self._entries = self._entries or closing["entries"]
        if refusal := next((c["refusal"] for c in self._closings if c["refusal"]), None):
            self._lines.append(f"ERROR: {refusal}")
            session.exitstatus = pytest.ExitCode.USAGE_ERROR
        if session.exitstatus == pytest.ExitCode.USAGE_ERROR:
            return
        slots = [slot for entry in self._entries.values() for slot in entry["slots"]]
        asked = self._config.getoption("claims_report") or self._runner.strict
        wanted = self._unloaded or self._skipped_files or (asked and (slots or self._problems))
        if not wanted and not any(slot["selected"] for slot in slots):
            return
        if unrun := sum(slot["selected"] and slot["node"] not in self._cells for slot in slots):
            self._problems.append(f"The run stopped before {unrun} of the selected cells.")
        elif session.shouldfail or session.shouldstop:
            self._problems.append("The run stopped at a failure.")
        self._results = self._gathered()
        self._settle_exit_code(session, self._results, written=self._write(self._results))

    def _gathered(self) -> Results:
        from discover.falsify.provenance import provenance

        claims = []
        for entry in self._entries.values():
            cells: list[Cell] = []
            for slot in entry["slots"]:
                reason = "the run stopped first" if slot["selected"] else "not selected"
                found = self._cells.get(slot["node"], {"verdict": "not-run", "reason": reason})
                cells.append({"params": slot["params"], **found})
            claims.append(new_claim(entry["claim"], cells))
        order = {group: i for i, group in enumerate(self._config.getini("claims_groups"))}
        claims.sort(key=lambda claim: order.get(claim["group"], len(order)))
        closings = [self._runner.closing_words(), *self._closings]
        libraries = sorted({name for closing in closings for name in closing["libraries"]})
        tally = sum((Counter(closing["tally"]) for closing in closings), Counter[str]())
        seconds = time.monotonic() - self._started
        made_with = provenance(self._config.rootpath, seconds, ["pytest", *libraries])
        results: Results = {
            "scope": self._config.getini("claims_scope"),
            "complete": not self._problems,
            "problems": sorted(set(self._problems)),
            "selection": selection(
                self._config, self._entries, self._skipped_files, self._unloaded
            ),
            "seeds": list(self._runner.seeds),
            "provenance": made_with | dict(sorted(tally.items())),
            "claims": claims,
        }
        if title := self._config.getini("claims_title"):
            results["title"] = title
        return with_defaults(results)

    def _write(self, results: Results) -> bool:
        from discover.report.folder import NotWritten, write_report

        try:
            self._lines.append(
                f"Report: {write_report(results, self._runner.folder, self._runner.templates)}"
            )
        except NotWritten as error:
            self._lines.append(f"ERROR: {error}")
            return False
        return True

    def _settle_exit_code(self, session: pytest.Session, results: Results, written: bool) -> None:
        strict, codes = self._runner.strict, pytest.ExitCode
        failing = [
            c["id"] for c in results["claims"] if fails_run(c["verdict"], c["recorded"], strict)
        ]
        if failing:
            demand = "--claims-strict demands support" if strict else "not as recorded"
            self._lines.insert(0, f"These claims fail the run ({demand}): {', '.join(failing)}")
        if failing or not written or not results["complete"] or (strict and self._skipped_files):
            if session.exitstatus in (codes.OK, codes.NO_TESTS_COLLECTED):
                session.exitstatus = codes.TESTS_FAILED
        elif (
            session.exitstatus == codes.TESTS_FAILED
            and 0 < self._failed_cells == session.testsfailed
        ):
            session.exitstatus = codes.OK  # A skipped sibling has made the claim not-run.

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not self._results and not self._lines:
            return
        terminalreporter.section("claims")
        if self._results:
            from discover.falsify.rule import needed

            for problem in self._results["problems"]:
                terminalreporter.line(f"INCOMPLETE: {problem}", red=True)
            width = max((len(claim["id"]) for claim in self._results["claims"]), default=0)
            for claim in self._results["claims"]:
                counts = Counter(cell["verdict"] for cell in claim["cells"])
                line = f"{claim['id']:<{width}}  {claim['verdict']:<12}  cells: "
                line += ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items()))
                records = recorded_verdicts(claim["recorded"])
                if records and claim["verdict"] not in records:
                    line += f"  (recorded as {' or '.join(records)})"
                terminalreporter.line(line, **{COLOURS.get(claim["verdict"], "yellow"): True})
            if needed(count := len(self._results["seeds"])) is None:
                terminalreporter.line(
                    f"A verdict takes five seeds, and this run had {count}. "
                    "--claims-seeds lists them, as in 0-4."
                )
        for line in self._lines:
            terminalreporter.line(line)
