"""The plugin's half that runs beside the tests: it finds the cells and judges each one.

All that it learns travels as JSON text on test reports, so xdist needs no path of its own.
"""

import json
import sys
from collections import Counter
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from discover.falsify.manifest import Entry, manifest
from discover.falsify.results import Cell
from discover.falsify.verdicts import VERDICTS, fails_run

if TYPE_CHECKING:
    from discover.falsify.evidence import Evidence

EVIDENCE = pytest.StashKey["Evidence"]()
LIBRARIES = {"numpy": "numpy", "scipy": "scipy", "torch": "torch", "sklearn": "scikit-learn"}
LIBRARIES |= {"transformers": "transformers", "jax": "jax", "pandas": "pandas"}


def _summary(cell: Cell) -> str:
    parts = [cell["verdict"]]
    if cell.get("effect") is not None:
        parts.append(f"effect {cell['effect']:.3g}, margin {cell['margin']:g}")
    if detail := cell.get("reason") or cell.get("shortfall"):
        parts.append(detail)
    return ": ".join(parts)


class Runner:
    def __init__(self, config: pytest.Config, seeds: tuple[int, ...]) -> None:
        self.config, self.seeds = config, seeds
        self.strict: bool = config.getoption("claims_strict")
        self.is_worker = hasattr(config, "workerinput")
        dry_options = (
            "collectonly",
            "setuponly",
            "setupplan",
            "showfixtures",
            "show_fixtures_per_test",
        )
        self.is_dry_run = any(config.getoption(name, False) for name in dry_options)
        chosen = config.getoption("claims_report")
        # Fixed now: a test may change the working directory.
        self.folder = config.invocation_params.dir / Path(chosen or "report").expanduser()
        templates = config.getini("claims_templates")
        self.templates = config.rootpath / templates if templates else None
        self.entries: dict[str, Entry] = {}
        self.tally: Counter[str] = Counter()
        self._collected: list[pytest.Item] = []
        self._entry_of: dict[str, Entry] = {}
        self._running: list[pytest.Item] = []
        self._announced = False
        self._refusal = ""

    def evidence_for(self, item: pytest.Item) -> "Evidence":
        from discover.falsify.evidence import Evidence

        if item.nodeid not in self._entry_of:
            pytest.fail(
                "`evidence` needs @pytest.mark.claim(id, statement), or nothing would weigh it",
                pytrace=False,
            )
        item.stash[EVIDENCE] = Evidence(self.seeds)
        return item.stash[EVIDENCE]

    def closing_words(self) -> dict[str, Any]:
        libraries = [name for module, name in LIBRARIES.items() if module in sys.modules]
        return {
            "entries": self.entries,
            "tally": self.tally,
            "libraries": libraries,
            "refusal": self._refusal,
        }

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
            self.entries, self._refusal = {}, str(error)
            if not self.is_worker:
                raise
            session.items.clear()  # Raised in a worker, it would be shown as a crash.

    def _plan(self, selected: list[pytest.Item]) -> None:
        self.entries = manifest(self._collected, selected, self.seeds)
        self._entry_of = {
            slot["node"]: entry
            for entry in self.entries.values()
            for slot in entry["slots"]
            if slot["selected"]
        }
        if self._entry_of and not self.is_dry_run:
            from discover.report.folder import check_usable

            try:
                check_usable(self.folder, self.templates)
            except ValueError as error:
                raise pytest.UsageError(str(error)) from None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        # Subtests report while the body is still running, when it is too early for a verdict.
        self._running.append(item)
        try:
            return (yield)
        finally:
            self._running.pop()

    # Outermost, to see a report as pytest's own handling of xfail has left it.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if self.entries and not self._announced:
            # Sent with the first report, since a worker that crashes says nothing at its end.
            report.claims_entries = json.dumps(self.entries)  # type: ignore[attr-defined]
            self._announced = True
        if item.nodeid not in self._entry_of or self.is_dry_run:
            return report
        cell: Cell
        if call.excinfo and call.excinfo.errisinstance(pytest.skip.Exception):
            if call.when == "teardown":  # The verdict is in by then.
                return report
            cell = {"verdict": "not-run", "reason": f"skipped: {call.excinfo.value}"}
        elif call.excinfo:
            reason = f"{call.excinfo.typename}: {call.excinfo.value}"[:2000]
            cell = {"verdict": "error", "reason": reason}
        elif call.when == "call" and item not in self._running:
            cell = (item.stash.get(EVIDENCE, None) or self.evidence_for(item))._conclude()
            self._set_outcome(report, cell, self._entry_of[item.nodeid])
        else:
            return report
        report.claims_cell = json.dumps(cell, allow_nan=False)  # type: ignore[attr-defined]
        return report

    def _set_outcome(self, report: pytest.TestReport, cell: Cell, entry: Entry) -> None:
        """A cell fails only if its claim is then sure to fail the run, whatever its siblings do."""
        verdict = cell["verdict"]
        if verdict == "supported":
            return
        possible = {verdict}
        if len(entry["slots"]) > 1:
            possible |= set(VERDICTS[: VERDICTS.index(verdict)])
            if all(slot["selected"] for slot in entry["slots"]):
                possible.discard("not-run")
        recorded = entry["claim"].get("recorded")
        if all(fails_run(own, recorded, self.strict) for own in possible):
            report.outcome, report.longrepr = "failed", _summary(cell)
            report.claims_verdict_only = True  # type: ignore[attr-defined]
            vars(report).pop("wasxfail", None)
        else:
            report.outcome, report.wasxfail = "skipped", _summary(cell)

    def pytest_sessionfinish(self) -> None:
        if self.is_worker:
            self.config.workeroutput["claims"] = json.dumps(self.closing_words())  # type: ignore[attr-defined]
