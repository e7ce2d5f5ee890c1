"""The exact arithmetic of the sign test, at one look or at several that were planned.

A look is a number of seeds at which a verdict may be drawn. One look is the fixed rule.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate, pairwise
from numbers import Integral
from typing import Any

# Round numbers. 6 and 7 must all agree, as 5 must, and so have less power than 5.
ROUND_SEEDS = (5, 10, 15, 20, 30, 40, 50, 75, 100, 150, 200, 300, 500)
POWER = 0.8
ALPHA = Fraction(1, 20)
MAX_SEEDS_WITH_LOOKS = 1000
STEP = 5  # Seeds from one look to the next, in the plugin


@dataclass(frozen=True)
class Look:
    seeds: int
    needed: int | None  # To agree, for a verdict either way. None if even all are too few
    # For each count from 0 up: the chance, with fair coins, of deciding at an earlier look or else
    # of having at least that many agree here.
    tails: tuple[Fraction, ...]
    size: Fraction  # The chance, with fair coins, of having decided one way by now


@lru_cache(maxsize=64)
def plan(looks: tuple[int, ...]) -> tuple[Look, ...]:
    """Plan the looks. Each is as lenient as its share of α allows, up to the fixed rule.

    The first look that can decide is the fixed rule, so its verdicts do not depend on the plan.
    What it leaves of α is released with the square root of the seeds added since.
    """
    planned: list[Look] = []
    ways = [1]  # To reach each count of agreeing seeds without a verdict so far
    spent = Fraction(0)
    first: Look | None = None
    for before, seeds in pairwise((0, *looks)):
        ways = _after_more_tosses(ways, seeds - before)
        at_least = list(accumulate(reversed(ways)))[::-1]
        tails = tuple(spent + Fraction(count, 2**seeds) for count in at_least)
        allowed = ALPHA
        if first:
            progress = Fraction(math.sqrt((seeds - first.seeds) / (looks[-1] - first.seeds)))
            allowed = first.size + (ALPHA - first.size) * progress
        fewest = (plan((seeds,))[0].needed or seeds + 1) if before else 0
        enough = next((k for k in range(fewest, seeds + 1) if tails[k] <= allowed), None)
        if enough is not None:
            spent = tails[enough]
            ways[enough:] = [0] * (seeds + 1 - enough)
        planned.append(Look(seeds, enough, tails, spent))
        first = first or (planned[-1] if enough else None)
    return tuple(planned)


def _after_more_tosses(ways: list[int], tosses: int) -> list[int]:
    heads = [1]
    for k in range(tosses):
        heads.append(heads[-1] * (tosses - k) // (k + 1))
    after = [0] * (len(ways) + tosses)
    for count, paths in enumerate(ways):
        for more, choices in enumerate(heads):
            after[count + more] += paths * choices
    return after


def fair_tail(agreeing: int, seeds: int) -> float:
    """Return the chance that at least so many of these fair coins agree."""
    if seeds <= MAX_SEEDS_WITH_LOOKS:
        return float(plan((seeds,))[0].tails[agreeing])
    from scipy.special import bdtrc  # Whole numbers would take quadratic time.

    return float(bdtrc(agreeing - 1, seeds, 0.5))


@lru_cache(maxsize=256)
def needed(seeds: int, best_of: int = 1) -> int | None:
    """Return how many must agree under the fixed rule, or None if even all are too few."""
    counts = range(seeds + 1)
    enough = bisect_left(counts, True, key=lambda k: best_of * fair_tail(k, seeds) <= float(ALPHA))
    return enough if enough <= seeds else None


def needed_at(looks: tuple[int, ...], number: int) -> int | None:
    return plan(looks)[number].needed if len(looks) > 1 else needed(looks[0])


def p_value(looks: tuple[int, ...], number: int, agreeing: int) -> float:
    """Return the p-value at this look, if no earlier one decided. It decides at α or under."""
    if len(looks) == 1:
        return fair_tail(agreeing, looks[0])
    planned = plan(looks)
    look = planned[number]
    if look.needed is None or agreeing < look.needed:
        look = planned[-1]  # As if no seed that is yet to come agreed
    return float(look.tails[agreeing])


def chance_of_at_least(enough: int, seeds: int, rate: float) -> float:
    """Return the chance that so many seeds agree, at a rate strictly between 0 and 1."""

    def log_chance(k: int) -> float:
        ways = math.lgamma(seeds + 1) - math.lgamma(k + 1) - math.lgamma(seeds - k + 1)
        return ways + k * math.log(rate) + (seeds - k) * math.log(1 - rate)

    return sum(math.exp(log_chance(k)) for k in range(enough, seeds + 1))


def checked_looks(looks: Any) -> tuple[int, ...]:
    listed = list(looks) if hasattr(looks, "__iter__") else []
    whole = all(isinstance(look, Integral) and not isinstance(look, bool) for look in listed)
    if not listed or not whole or any(a >= b for a, b in pairwise([0, *listed])):
        raise ValueError(f"looks must be rising numbers of seeds, as (5, 10), not {looks!r:.60}")
    if listed[-1] > MAX_SEEDS_WITH_LOOKS:
        raise ValueError(f"looks may go up to {MAX_SEEDS_WITH_LOOKS} seeds, not {listed[-1]}")
    return tuple(map(int, listed))


def looks_up_to(first: int, most: int) -> tuple[int, ...]:
    """Look at the run's own seeds, then at every multiple of five, then at the most allowed."""
    between: Sequence[int] = range(first // STEP * STEP + STEP, most, STEP)
    return (first, *between, most) if most > first else (first,)
