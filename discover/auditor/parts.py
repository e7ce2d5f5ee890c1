"""What the states are made of, with intervals, as the report stores it."""

from collections.abc import Mapping, Sequence

import numpy as np

from discover.auditor.binding import typical_shares
from discover.runs.arrays import Array
from discover.stats.results import Parts
from discover.stats.rule import weigh

LEAST_PAIRS = 0.01  # Of the variance. A share of less than that would be rounding.


def parts_of(
    by_network: Sequence[Mapping[str, Array]], name: str, verdict: str, has_a_size: bool = True
) -> Parts:
    """Sum up one network's blocks, or several networks.

    Where binding is refuted, all of the pairs' part is a table, however few the words are.
    Where it is void, nothing is known of its size.
    """
    has_a_size = has_a_size and verdict not in ("refuted", "void")
    typical = list(map(typical_shares, by_network))
    values = {part: np.array([one[part] for one in typical]) for part in typical[0]}
    spread = dict(values if by_network[1:] else by_network[0])
    for found in () if has_a_size else (values, spread):
        found |= {"binding": 0 * found["binding"], "table": found["table"] + found["binding"]}
    shares, intervals = {part: float(its.mean()) for part, its in values.items()}, {}
    for part, share in shares.items():
        bounds = weigh(spread[part])
        intervals[part] = max(0.0, min(bounds.low, share)), min(1.0, max(bounds.high, share))
    size = shares["binding"] / max(shares["binding"] + shares["table"], LEAST_PAIRS)
    return Parts(name, shares, intervals, size if has_a_size or verdict == "refuted" else None)
