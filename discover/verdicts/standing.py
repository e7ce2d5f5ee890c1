"""A claim's standing: what its cells say together, once they are corrected for their number."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from discover.verdicts.cells import Cell

Standing = Literal["broken", "holds", "mixed", "fails", "untestable", "open"]


def standing(cells: Sequence[Cell], at_least: int | None = None) -> Standing:
    """`at_least` is the number of cells in which the claim is said to hold: by default, all."""
    counts = Counter(cell.verdict for cell in cells)
    ran = counts.keys() - {"not-run"}
    claimed = at_least or len(cells)
    if "error" in ran:
        return "broken"
    if counts["supported"] >= claimed:
        return "holds"
    if "supported" in ran:
        return "mixed" if len(ran) > 1 else "open"
    # A case that is void or did not run may be one of those that hold.
    if len(cells) - counts["refuted"] < claimed:
        return "fails"
    return "untestable" if ran == {"void"} else "open"
