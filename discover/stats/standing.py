"""A claim's standing: what its cases say together, once they are corrected for their number."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from discover.stats.cases import Case

Standing = Literal["broken", "holds", "mixed", "fails", "untestable", "open"]


def standing(cases: Sequence[Case], at_least: int | None = None) -> Standing:
    """`at_least` is the number of cases in which the claim is said to hold: by default, all."""
    counts = Counter(case.verdict for case in cases)
    ran = counts.keys() - {"not-run"}
    claimed = at_least or len(cases)
    if "error" in ran:
        return "broken"
    if counts["supported"] >= claimed:
        return "holds"
    if "supported" in ran:
        return "mixed" if len(ran) > 1 else "open"
    # A case that is void or did not run may be one of those that hold.
    if len(cases) - counts["refuted"] < claimed:
        return "fails"
    return "untestable" if ran == {"void"} else "open"
