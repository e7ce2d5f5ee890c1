"""A claim's standing: what its cells say together, corrected for their number.

Cells may share networks, so the correction must hold under any dependence. Each cell that is
decided against a hypothesis gets a weight, whose mean is at most α if the hypothesis holds there.
By Markov's inequality, the weights of m such cells then reach m with a chance of at most α.
"""

import math
from collections.abc import Sequence
from typing import Literal

from discover.verdicts.cells import Cell
from discover.verdicts.looks import ALPHA, size_of

Standing = Literal["broken", "holds", "mixed", "fails", "untestable", "open"]


def standing(cells: Sequence[Cell], at_least: int | None = None) -> Standing:
    """`at_least` is the number of cells in which the claim is said to hold: by default, all."""
    verdicts = {cell.verdict for cell in cells}
    claimed = at_least or len(cells)
    if "error" in verdicts:
        return "broken"
    # The claim is false if this many cells are, and true if `claimed` cells are.
    if _rules_out(cells, "supported", len(cells) - claimed + 1):
        return "holds"
    if "supported" in verdicts and len(verdicts - {"not-run"}) > 1:
        return "mixed"
    # A void cell counts neither way: it may be one of those that hold, and it dilutes nothing.
    tested = [cell for cell in cells if cell.verdict != "void"]
    left_to_hold = claimed - (len(cells) - len(tested))
    can_fail = "supported" not in verdicts and left_to_hold > 0
    if can_fail and _rules_out(tested, "refuted", left_to_hold):
        return "fails"
    return "untestable" if verdicts - {"not-run"} == {"void"} else "open"


def _rules_out(cells: Sequence[Cell], verdict: str, count: int) -> bool:
    """Whether these verdicts rule out that any `count` of the cells are in truth the other way."""
    weights = sorted(_weight(cell, count) if cell.verdict == verdict else 0.0 for cell in cells)
    return math.fsum(weights[:count]) >= count * (1 - 1e-12)


def _weight(cell: Cell, count: int) -> float:
    if count == 1:
        return 1.0
    alpha = float(ALPHA)
    size, smallest_p = _limits_of_the_rule(cell)
    # What the count leaves of α goes to a p-value so small that one cell settles it, as by
    # Bonferroni. A test with fine steps would leave nothing, so there the two have half each.
    has_fine_steps = cell.items or cell.best_of > 1 or "rank-sum" in (cell.rule or "")
    ordinary = alpha / 2 if has_fine_steps else size
    settles_it = (alpha - ordinary) / count
    if smallest_p > settles_it:  # With few seeds there is no such p-value, so cells are counted.
        return alpha / size
    p = (cell.p_value if cell.verdict == "supported" else cell.p_refute) or 0.0
    return count if p <= settles_it else float(p <= ordinary * (1 + 1e-12))


def _limits_of_the_rule(cell: Cell) -> tuple[float, float]:
    """A bound on the chance of a wrong verdict either way, and its first look's least p-value.

    Neither depends on the values, nor on the look at which the cell stopped.
    """
    if cell.items:
        return float(ALPHA), 0.0
    if "rank-sum" in (cell.rule or ""):
        runs = (cell.looks[0],) * 2 if cell.looks else (len(cell.a), len(cell.b))
        size = float(ALPHA)
        # A cell that is clear stops at the first look.
        smallest_p = max(1, len(cell.looks)) / math.comb(sum(runs), runs[0])
    else:
        size, smallest_p = size_of(cell.looks or (len(cell.per_seed),))
        size = float(ALPHA) if cell.rule == "two one-sided sign" else size
    if cell.verdict == "supported" and cell.best_of > 1:
        return float(ALPHA), cell.best_of * smallest_p
    return size, smallest_p
