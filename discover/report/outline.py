"""Arrange results for the templates: the conclusion, the overview, and each claim's controls."""

from collections import defaultdict
from dataclasses import dataclass

from discover.report.wording import number_range, status, where
from discover.verdicts.cells import Cell
from discover.verdicts.results import Claim

HEADINGS = {
    **dict.fromkeys(("broken", "error"), "Broke while running"),
    **dict.fromkeys(("holds", "supported"), "Shown"),
    "mixed": "Holds in part",
    **dict.fromkeys(("fails", "refuted"), "Refuted"),
    **dict.fromkeys(("open", "inconclusive"), "Still open"),
    **dict.fromkeys(("untestable", "void"), "Could not be tested this way"),
    "not-run": "Not run",
}


def companions(claims: list[Claim]) -> dict[str, list[Claim]]:
    """For each claim's id, the claims that ask to be shown beside it."""
    beside: dict[str, list[Claim]] = {claim.id: [] for claim in claims}
    for claim in claims:
        if claim.beside in beside and claim.beside != claim.id:
            beside[claim.beside].append(claim)
    return beside


def _attached_ids(claims: list[Claim]) -> set[str]:
    return {claim.id for attached in companions(claims).values() for claim in attached}


def groups(claims: list[Claim]) -> dict[str, list[Claim]]:
    """Claims by group, each followed by its companions."""
    beside = companions(claims)
    attached = _attached_ids(claims)
    arranged: dict[str, list[Claim]] = {}
    placed: set[str] = set()
    # Companions come round again last, so that a chain or a ring of them loses none.
    for claim in sorted(claims, key=lambda claim: claim.id in attached):
        for member in (claim, *beside[claim.id]):
            if member.id not in placed:
                placed.add(member.id)
                arranged.setdefault(claim.group, []).append(member)
    return arranged


def _in_page_order(claims: list[Claim]) -> list[Claim]:
    return [claim for members in groups(claims).values() for claim in members]


def conclusion(claims: list[Claim]) -> list[tuple[str, str, list[Claim]]]:
    """Each standing that occurs, with its heading and its claims."""
    ordered = _in_page_order(claims)
    sections = []
    for name, heading in HEADINGS.items():
        if members := [claim for claim in ordered if status(claim) == name]:
            sections.append((name, heading, members))
    return sections


def partly_open(claims: list[Claim]) -> list[Claim]:
    """Claims whose own standing hides a cell that the seeds left undecided."""
    return [
        claim
        for claim in claims
        if status(claim) not in ("open", "inconclusive")
        and any(cell.verdict == "inconclusive" for cell in claim.cells)
    ]


@dataclass(frozen=True)
class Overview:
    rows: list[Claim]
    heading: str
    labels: list[str]  # Of the rows' companions: a column each


def overview(claims: list[Claim]) -> Overview | None:
    """What a source said of each claim, where any has a source or a companion."""
    beside = companions(claims)
    attached = _attached_ids(claims)
    rows = [claim for claim in _in_page_order(claims) if claim.id not in attached]
    if not attached and not any(claim.source for claim in rows):
        return None
    heading = next((claim.label for claim in rows if claim.label), "verdict")
    labels = dict.fromkeys(other.label for claim in rows for other in beside[claim.id])
    return Overview(rows, heading, list(labels))


@dataclass(frozen=True)
class ControlSummary:
    why: str
    held: bool
    where: str  # It failed
    range: str


def controls(claim: Claim) -> list[ControlSummary]:
    """Each control once, with the cells where it failed and the range of its values."""
    values: dict[str, list[float]] = defaultdict(list)
    failed: dict[str, list[Cell]] = defaultdict(list)
    for cell in claim.cells:
        for control in cell.controls:
            listed = control.values if isinstance(control.values, list) else [control.values]
            values[control.why] += [value for value in listed if isinstance(value, int | float)]
            if not control.held:
                failed[control.why].append(cell)
    return [
        ControlSummary(
            why, not failed[why], where(failed[why], claim.cells, 6), number_range(found)
        )
        for why, found in values.items()
    ]
