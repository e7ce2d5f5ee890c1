"""What a case lost: in points beside its allowance, and item by item."""

from discover.report.cases import case_name
from discover.report.contrasts import score
from discover.report.numbers import counted, exact, sentence
from discover.verdicts.cells import Cell
from discover.verdicts.kinds import VERDICTS
from discover.verdicts.results import Claim

MOST_IDS = 5  # In a claim's finding. Its card has all that are stored.


def beside_the_allowance(cell: Cell) -> str:
    """For a gate. Shares are in points, so that a tolerance of 0.5 is not read as half a one."""
    scores = [score(cell, "a"), score(cell, "b"), cell.margin]
    if cell.comparison != "no-worse" or cell.effect is None:
        return ""
    if cell.items and not cell.items.metric:
        are_shares = cell.items.bounds == (0, 1)
    else:  # A loss may lie under 1 and be no share.
        are_shares = not cell.lower_is_better and all(0 <= (value or 0) <= 1 for value in scores)
    if not are_shares:
        side = "better" if cell.effect > 0 else "worse"
        change, allowed = exact(abs(cell.effect), 3), exact(cell.margin or 0)
        return f"It is {side} by {change}, and a loss of {allowed} is allowed."
    change, allowed = exact(100 * abs(cell.effect), 3), exact(100 * (cell.margin or 0))
    verb = "gains" if cell.effect > 0 else "loses"
    unit = "point" if change == "1" else "points"
    return f"It {verb} {change} {unit}, and a loss of {allowed} is allowed."


def by_item(cell: Cell, most: int | None = None) -> str:
    items = cell.items
    if not items or items.worse is None or items.better is None:
        return ""
    has_a_direction = cell.comparison != "equivalent"
    worse, better = ("worse", "better") if has_a_direction else ("lower", "higher")
    said = f"It is {worse} on {counted(items.worse, cell.unit)}, and {better} on {items.better:,}."
    if not items.fell_most:
        return said
    named = items.fell_most[:most]
    most_moved = "Rose most" if cell.direction < 0 else "Fell most"
    which = most_moved if len(named) < items.worse else worse.capitalize()
    return f"{said} {which}: {'; '.join(map(str, named))}."


def of_the_worst_case(claim: Claim) -> str:
    """For a gate, and for another claim where it falls short."""
    cells = [
        cell
        for cell in claim.cells
        if cell.verdict in ("refuted", "inconclusive")
        or (cell.verdict == "supported" and cell.comparison == "no-worse")
    ]
    if not cells:
        return ""
    worst = min(cells, key=lambda cell: (VERDICTS.index(cell.verdict), cell.effect or 0.0))
    said = " ".join(filter(None, [beside_the_allowance(worst), by_item(worst, MOST_IDS)]))
    if not said or len(claim.cells) == 1:
        return said
    return sentence(f"the worst case is {case_name(claim, worst)}") + f" {said}"
