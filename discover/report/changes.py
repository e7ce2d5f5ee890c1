"""What a case lost: in points beside its allowance, and item by item."""

from discover.report.cases import case_name
from discover.report.contrasts import score
from discover.report.text import counted, exact, sentence
from discover.stats.cases import Case
from discover.stats.results import Claim
from discover.stats.verdicts import VERDICTS

MOST_IDS = 5  # In a claim's finding. Its card has all that are stored.


def beside_the_allowance(case: Case) -> str:
    """Say what a gate lost or gained. Shares are in points, so 0.5 is not read as half a one."""
    scores = [score(case, "a"), score(case, "b"), case.margin]
    if case.comparison != "no-worse" or case.effect is None:
        return ""
    if case.items and not case.items.metric:
        are_shares = case.items.bounds == (0, 1)
    else:  # A loss may lie under 1 and be no share.
        are_shares = not case.lower_is_better and all(0 <= (value or 0) <= 1 for value in scores)
    if not are_shares:
        side = "better" if case.effect > 0 else "worse"
        change, allowed = exact(abs(case.effect), 3), exact(case.margin or 0)
        return f"It is {side} by {change}, and a loss of {allowed} is allowed."
    change, allowed = exact(100 * abs(case.effect), 3), exact(100 * (case.margin or 0))
    verb = "gains" if case.effect > 0 else "loses"
    unit = "point" if change == "1" else "points"
    return f"It {verb} {change} {unit}, and a loss of {allowed} is allowed."


def by_item(case: Case, most: int | None = None) -> str:
    items = case.items
    if not items or items.worse is None or items.better is None:
        return ""
    has_a_direction = case.comparison != "equivalent"
    worse, better = ("worse", "better") if has_a_direction else ("lower", "higher")
    said = f"It is {worse} on {counted(items.worse, case.unit)}, and {better} on {items.better:,}."
    if not items.fell_most:
        return said
    named = items.fell_most[:most]
    most_moved = "Rose most" if case.direction < 0 else "Fell most"
    which = most_moved if len(named) < items.worse else worse.capitalize()
    return f"{said} {which}: {'; '.join(map(str, named))}."


def of_the_worst_case(claim: Claim) -> str:
    """Say what the worst case lost, for a gate or for a claim that falls short."""
    cases = [
        case
        for case in claim.cases
        if case.verdict in ("refuted", "inconclusive")
        or (case.verdict == "supported" and case.comparison == "no-worse")
    ]
    if not cases:
        return ""
    worst = min(cases, key=lambda case: (VERDICTS.index(case.verdict), case.effect or 0.0))
    said = " ".join(filter(None, [beside_the_allowance(worst), by_item(worst, MOST_IDS)]))
    if not said or len(claim.cases) == 1:
        return said
    return sentence(f"the worst case is {case_name(claim, worst)}") + f" {said}"
