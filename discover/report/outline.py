"""Arrange results for the templates: their order, how much is shown, and each claim's controls."""

from collections import defaultdict
from dataclasses import dataclass

from discover.report.cases import where
from discover.report.numbers import number_range
from discover.report.wording import outcome
from discover.verdicts.cells import NOT_SELECTED, Cell, Control
from discover.verdicts.results import Claim

# Past these, a page would be slow to write and to open. The CSV has every case.
MOST_CASES = 60
CASES_OF_A_LARGE_CLAIM = 20
MOST_CASES_ON_A_PAGE = 1200
MOST_CLAIMS_IN_FULL = 100
MOST_CONTROLS = 8


def groups(claims: list[Claim]) -> dict[str, list[Claim]]:
    """Claims by group, each followed by those that ask to be shown beside it."""
    beside: dict[str, list[Claim]] = {claim.id: [] for claim in claims}
    for claim in claims:
        if claim.beside in beside and claim.beside != claim.id:
            beside[claim.beside].append(claim)
    attached = {claim.id for companions in beside.values() for claim in companions}
    arranged: dict[str, list[Claim]] = {claim.group: [] for claim in claims}
    placed: set[str] = set()
    # Companions come round again last, so that a chain or a ring of them loses none.
    for claim in sorted(claims, key=lambda claim: claim.id in attached):
        for member in (claim, *beside[claim.id]):
            if member.id not in placed:
                placed.add(member.id)
                arranged[claim.group].append(member)
    return {group: members for group, members in arranged.items() if members}


def in_page_order(claims: list[Claim]) -> list[Claim]:
    return [claim for members in groups(claims).values() for claim in members]


def shown_cases(claims: list[Claim]) -> dict[str, list[Cell]]:
    """By claim id, the cases that the page has room for. Claims that do not hold come first."""
    shown: dict[str, list[Cell]] = {}
    room = MOST_CASES_ON_A_PAGE
    for claim in sorted(claims, key=lambda claim: outcome(claim) == "holds"):
        cells = [cell for cell in claim.cells if cell.reason != NOT_SELECTED]
        if len(cells) > MOST_CASES:
            cells = _examples(cells)
        has_room = len(cells) <= room and len(shown) < MOST_CLAIMS_IN_FULL
        if cells and has_room:
            shown[claim.id] = cells
            room -= len(cells)
    return shown


def _examples(cells: list[Cell]) -> list[Cell]:
    """As many of each verdict, at even steps from its least effect to its greatest."""
    by_verdict = defaultdict(list)
    for cell in sorted(cells, key=lambda cell: cell.effect or 0.0):
        by_verdict[cell.verdict].append(cell)
    last = CASES_OF_A_LARGE_CLAIM // len(by_verdict) - 1
    return [
        alike[place]
        for alike in by_verdict.values()
        for place in sorted({step * (len(alike) - 1) // last for step in range(last + 1)})
    ]


def measured(control: Control) -> list[float]:
    values = list(control.values.values()) if isinstance(control.values, dict) else control.values
    listed = values if isinstance(values, list) else [values]
    return [value for value in listed if isinstance(value, int | float)]


@dataclass(frozen=True)
class ControlSummary:
    why: str
    cases: int  # That have it
    failures: int
    where: str  # It failed
    range: str  # Of the cases where it failed, if there are any

    def of(self, cell: Cell) -> Control | None:
        return next((control for control in cell.controls if control.why == self.why), None)


def controls(claim: Claim) -> list[ControlSummary]:
    """Each control once. Of very many, those that failed."""
    uses: dict[str, list[tuple[Cell, Control]]] = defaultdict(list)
    for cell in claim.cells:
        for control in cell.controls:
            uses[control.why].append((cell, control))
    names = list(uses)
    if len(names) > MOST_CONTROLS:
        names.sort(key=lambda why: all(control.held for _, control in uses[why]))
    summaries = []
    for why in names[:MOST_CONTROLS]:
        failed = [(cell, control) for cell, control in uses[why] if not control.held]
        values = [value for _, control in failed or uses[why] for value in measured(control)]
        place = where(claim, [cell for cell, _ in failed])
        spread = number_range(values) if values else ""
        summaries.append(ControlSummary(why, len(uses[why]), len(failed), place, spread))
    return summaries


def count_of_controls(claim: Claim) -> int:
    return len({control.why for cell in claim.cells for control in cell.controls})
