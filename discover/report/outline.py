"""Arrange claims for the page: their order, and how many of their cases are shown."""

from collections import defaultdict
from collections.abc import Sequence

from discover.report.cases import worst_first
from discover.report.findings import Finding
from discover.stats.cases import NOT_SELECTED, Case
from discover.stats.results import Claim

# Past these, a page would be slow to write and to open. The CSV has every case.
MOST_CASES = 60
CASES_OF_A_LARGE_CLAIM = 20
MOST_CASES_ON_A_PAGE = 1200
MOST_CLAIMS_IN_FULL = 100


def groups(claims: list[Claim]) -> dict[str, list[Claim]]:
    """Group the claims. Each is followed by those that ask to be shown beside it."""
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


def shown_cases(findings: list[Finding]) -> dict[str, list[Case]]:
    """Choose each claim's cases, while the page has room. Claims that hold come last."""
    shown: dict[str, list[Case]] = {}
    room = MOST_CASES_ON_A_PAGE
    for found in sorted(findings, key=lambda found: found.standing == "holds"):
        cases = [case for case in found.claim.cases if case.reason != NOT_SELECTED]
        if len(cases) > MOST_CASES:
            cases = examples(cases)
        has_room = len(cases) <= room and len(shown) < MOST_CLAIMS_IN_FULL
        if cases and has_room:
            shown[found.claim.id] = cases
            room -= len(cases)
    return shown


def worst(cases: Sequence[Case]) -> list[Case]:
    """Take as many as the first screen's plot has room for."""
    return worst_first(case for case in cases if case.is_weighed)[:8]


def examples(cases: Sequence[Case]) -> list[Case]:
    """Take as many of each verdict, at even steps from its least effect to its greatest."""
    by_verdict = defaultdict(list)
    for case in sorted(cases, key=lambda case: case.effect or 0.0):
        by_verdict[case.verdict].append(case)
    last = CASES_OF_A_LARGE_CLAIM // len(by_verdict) - 1
    return [
        alike[place]
        for alike in by_verdict.values()
        for place in sorted({step * (len(alike) - 1) // last for step in range(last + 1)})
    ]
