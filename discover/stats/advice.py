"""Roughly how many seeds would decide a case, if its effect is as it now looks."""

from functools import lru_cache
from statistics import NormalDist

from discover.stats.looks import ALPHA, chance_of_at_least, needed

# Round numbers. 6 and 7 must all agree, as 5 must, and so have less power than 5.
SUGGESTIONS = (5, 10, 15, 20, 30, 40, 50, 75, 100, 150, 200, 300, 500)
POWER = 0.8


@lru_cache(maxsize=4096)
def seeds_for_a_share(majority: int, count: int, best_of: int = 1) -> int | None:
    """For a sign test where this many of `count` seeds lean one way. None if even 500 are few."""
    if majority == count and needed(count, best_of) is None:
        return next((seeds for seeds in SUGGESTIONS if needed(seeds, best_of)), None)
    rate = (majority + 0.5) / (count + 1)  # Drawn towards a half, as few seeds overstate a lead
    for seeds in (seeds for seeds in SUGGESTIONS if seeds > count):
        if chance_of_at_least(needed(seeds, best_of) or seeds + 1, seeds, rate) >= POWER:
            return seeds
    return None


def runs_for_a_p_value(p_value: float, runs: float, best_of: int = 1) -> int | None:
    """For each arm of a rank-sum test, whose z grows with the square root of the runs."""
    if p_value >= 0.5:
        return None
    z = NormalDist().inv_cdf
    level = float(ALPHA) / best_of
    growth = ((z(1 - level) + z(POWER)) / z(1 - max(p_value, level))) ** 2
    return next((count for count in SUGGESTIONS if count >= growth * runs), None)
