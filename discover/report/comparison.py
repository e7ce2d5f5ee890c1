"""Several runs side by side. Their seeds are never pooled."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from discover.report.cases import case_name, where
from discover.report.contrasts import Contrast, score
from discover.report.findings import Finding, joined
from discover.report.summary import RunSummary
from discover.report.text import counted, first_of, listed, number
from discover.stats.cases import Case
from discover.stats.results import Claim

MOST_MOVES = 60


@dataclass(frozen=True)
class Move:
    """A score of one case, which is not the same in every run."""

    name: str
    scores: list[float | None]  # By run

    @property
    def known(self) -> list[float]:
        return [value for value in self.scores if value is not None]

    @property
    def change(self) -> str:
        """Return the change from the first run that has the score to the last."""
        change = self.known[-1] - self.known[0]
        return f"+{number(change)}" if change > 0 else number(change)

    @property
    def size(self) -> float:
        """Return the move as a share of the score, so that different scales can be put in order."""
        return (max(self.known) - min(self.known)) / max(1.0, *map(abs, self.known))


@dataclass(frozen=True)
class ComparedClaim:
    id: str
    name: str
    findings: list[Finding | None]  # One for each run, or None where the run lacks it
    disputed: str  # The cases whose verdicts differ between runs that tested them
    disagrees: bool
    is_in_all: bool  # Whether every run tested it
    changes: list[str]  # The terms that differ between runs

    @property
    def disagreement(self) -> str:
        if self.disputed:
            return f"Verdicts disagree in some cases ({self.disputed})."
        return "Verdicts disagree."


def _key(case: Case) -> str:
    return json.dumps(case.params, sort_keys=True)


def _changes(versions: list[Claim]) -> list[str]:
    tests: dict[str, set[object]] = defaultdict(set)
    rules: dict[str, set[object]] = defaultdict(set)
    bars: dict[object, set[float | None]] = defaultdict(set)
    items: dict[str, set[int]] = defaultdict(set)
    scales: dict[str, set[str]] = defaultdict(set)
    subjects: dict[str, set[frozenset[str]]] = defaultdict(set)
    for version in versions:
        for case in version.cases:
            if case.scale:
                scales[_key(case)].add(case.scale)
            if case.covers:
                subjects[_key(case)].add(frozenset(case.covers))
            if case.items:
                items[_key(case)].add(case.items.count)
            if case.margin is not None:  # A case that did not run has no margin to compare.
                question = case.comparison, case.direction, case.is_unpaired
                estimate = case.items and case.items.metric
                tests[_key(case)].add((*question, estimate, case.margin, case.best_of))
                rules[_key(case)].add(case.rule)
                bars[_key(case), case.scale].add(case.bar)
    differs = {
        "statement": len({version.statement for version in versions}) > 1,
        "cases": len({frozenset(map(_key, version.cases)) for version in versions}) > 1,
        "margins or comparisons": any(len(terms) > 1 for terms in tests.values()),
        "tests": any(len(names) > 1 for names in rules.values()),
        "bars": any(len(values) > 1 for values in bars.values()),
        "numbers of items": any(len(counts) > 1 for counts in items.values()),
        "scales": any(len(names) > 1 for names in scales.values()),
        "subjects": any(len(names) > 1 for names in subjects.values()),
        "at_least": len({version.at_least for version in versions}) > 1,
    }
    return [term for term, changed in differs.items() if changed]


def _disputed(versions: list[Claim]) -> set[str]:
    verdicts = defaultdict(set)
    for version in versions:
        for case in version.cases:
            if case.verdict != "not-run":
                verdicts[_key(case)].add(case.verdict)
    return {key for key, found in verdicts.items() if len(found) > 1}


def _is_broken(found: Finding | None) -> bool:
    return bool(found and found.standing == "broken")


def _was_tested(found: Finding | None) -> bool:
    return bool(found and any(case.is_weighed for case in found.claim.cases))


def _compared(findings: list[Finding | None]) -> ComparedClaim:
    present = [found.claim for found in findings if found]
    last = present[-1]
    disputed = _disputed(present)
    # Runs that had other cases can differ in the whole, and in no case that they share.
    whole = [found.claim for found in findings if found and found.is_whole]
    outcomes = {claim.verdict for claim in whole}, {claim.standing for claim in whole}
    return ComparedClaim(
        id=last.id,
        name=next(filter(None, reversed(findings))).name,
        findings=findings,
        disputed=where(last, [case for case in last.cases if _key(case) in disputed]),
        disagrees=bool(disputed) or any(len(found) > 1 for found in outcomes),
        is_in_all=all(found and found.has_run for found in findings),
        changes=_changes(present),
    )


def comparison_rows(runs: list[RunSummary]) -> list[ComparedClaim]:
    """Compare each claim. Disagreements and changed terms come first, and missing claims last."""
    ids = dict.fromkeys(claim_id for run in runs for claim_id in run.of)
    rows = [_compared([run.of.get(claim_id) for run in runs]) for claim_id in ids]
    return sorted(rows, key=lambda row: (not row.disagrees, not row.changes, not row.is_in_all))


def moves(rows: list[ComparedClaim]) -> list[Move]:
    """List the scores that moved, largest first. They can fall far under the same verdict."""
    found = [move for row in rows for move in _scores_by_run(row)]
    moved = [move for move in found if len(set(map(number, move.known))) > 1]
    return sorted(moved, key=lambda move: -move.size)


def _scores_by_run(row: ComparedClaim) -> Iterator[Move]:
    versions = [found.claim.cases if found else [] for found in row.findings]
    by_run = [{_key(case): case for case in cases if case.is_weighed} for cases in versions]
    claim = next(filter(None, reversed(row.findings))).claim
    for key in dict.fromkeys(key for cases in by_run for key in cases):
        cases = [run.get(key) for run in by_run]
        *_, last = present = list(filter(None, cases))
        label = ", ".join(filter(None, [row.id, case_name(claim, last)]))
        if any(case.verdict == "void" for case in present):
            label += " (void in some run)"
        if any(None in (*case.a, *case.b) for case in present):
            label += " (with runs missing)"
        if len({case.scale for case in present}) > 1:  # Then the arms are not alike.
            yield Move(f"{label}: the effect", [case.effect if case else None for case in cases])
            continue
        contrast = Contrast([last])
        names = {"a": contrast.method} | ({"b": contrast.rival} if contrast.has_a_rival else {})
        for arm, name in names.items():
            yield Move(f"{label}: {name}", [score(case, arm) if case else None for case in cases])


def overall(runs: Mapping[str, RunSummary], rows: list[ComparedClaim], moved: list[Move]) -> str:
    compared = sum(sum(map(_was_tested, row.findings)) > 1 for row in rows)
    disagreeing, claims = sum(row.disagrees for row in rows), counted(compared, "claim")
    said = []
    if broken := [f"“{row.name}”" for row in rows if any(map(_is_broken, row.findings))]:
        said.append(f"Broken in some run, and so not tested there: {listed(first_of(broken, 3))}.")
    covered = {name: run.covered for name, run in runs.items() if run.covered}
    if len(set(map(frozenset, covered.values()))) > 1:
        each = "; ".join(f"{name} tested {listed(its)}" for name, its in covered.items())
        said.append(f"The runs are about different things: {each}.")
    said.append(f"The runs disagree on {disagreeing} of {claims} that two or more of them tested.")
    if absent := sum(not row.is_in_all for row in rows):
        said.append(
            f"Not tested in every run, which is no disagreement: {counted(absent, 'claim')}."
        )
    if changed := sum(bool(row.changes) for row in rows):
        said.append(f"The terms of {counted(changed, 'claim')} changed between runs.")
    if moved:
        path = " to ".join(map(number, moved[0].known))
        said.append(f"{counted(len(moved), 'score')} moved.")
        said.append(f"The largest move is {path} ({moved[0].name}).")
    elif compared:
        said.append("No score moved, to three decimals.")
    return joined(*said)
