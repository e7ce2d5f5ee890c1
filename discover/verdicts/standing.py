"""A claim's standing: what its cells say together, corrected for their number.

Cells may share networks, so the correction must hold under any dependence. Each cell that is
decided against a hypothesis gets a weight, whose mean is at most α if the hypothesis holds there.
By Markov's inequality, the weights of m such cells then reach m with a chance of at most α.
"""

import math
from collections.abc import Sequence
from typing import Literal

from discover.verdicts.cells import Cell
from discover.verdicts.looks import ALPHA, plan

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
    if "supported" in verdicts and len(verdicts) > 1:
        return "mixed"
    if "supported" not in verdicts and _rules_out(cells, "refuted", claimed):
        return "fails"
    return "untestable" if "void" in verdicts and "refuted" not in verdicts else "open"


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
    # Bonferroni. A rank-sum test would leave nothing, so there the two have half each.
    ordinary = alpha / 2 if "rank-sum" in (cell.rule or "") else size
    settles_it = (alpha - ordinary) / count
    if smallest_p > settles_it:  # With few seeds there is no such p-value, so cells are counted.
        return alpha / size
    p = (cell.p_value if cell.verdict == "supported" else cell.p_refute) or 0.0
    return count if p <= settles_it else float(p <= ordinary * (1 + 1e-12))


def _limits_of_the_rule(cell: Cell) -> tuple[float, float]:
    """A bound on the chance of a wrong verdict either way, and its first look's least p-value.

    Neither depends on the values, nor on the look at which the cell stopped.
    """
    if cell.rule in ("rank-sum", "two one-sided rank-sum"):
        if cell.looks:  # A cell that is clear stops at the first.
            return float(ALPHA), len(cell.looks) / math.comb(2 * cell.looks[0], cell.looks[0])
        return float(ALPHA), 1 / math.comb(len(cell.a) + len(cell.b), len(cell.a))
    planned = plan(cell.looks or (len(cell.per_seed),))
    first = next(look for look in planned if look.needed)
    size = ALPHA if cell.rule == "two one-sided sign" else planned[-1].size
    return float(size), float(first.tails[-1])
