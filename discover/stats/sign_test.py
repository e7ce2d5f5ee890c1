"""The sign test: count the seeds whose paired effect meets the margin."""

import math
import statistics
from dataclasses import dataclass, replace
from functools import lru_cache

from discover.stats.arms import Arm
from discover.stats.looks import (
    POWER,
    ROUND_SEEDS,
    chance_of_at_least,
    needed,
    needed_at,
    p_value,
)
from discover.stats.outcome import Criterion, Outcome, tested


@dataclass(frozen=True)
class _Seed:
    effect: float | None
    meets: bool
    fails: bool
    # What the effect counts as in a lower and in an upper bound. They differ if a run is missing.
    low: float
    high: float


def _seed(x: float | None, y: float | None, a: Arm, b: Arm, criterion: Criterion) -> _Seed:
    two_sided = criterion.comparison == "equivalent"
    if x is None:
        return _Seed(None, False, True, -math.inf, math.inf if two_sided else -math.inf)
    if y is None:  # The rival's failure supports nothing, and it is no reason to refute either.
        return _Seed(None, False, False, -math.inf, math.inf)
    effect = x - y if criterion.direction > 0 else y - x
    if not math.isfinite(effect):
        raise ValueError(f"the effect of {x} and {y} is not a finite number")
    # 0.55 − 0.5 is above 0.05 in floating point. Rounding must not be what clears a margin.
    rounding = a.epsilon * abs(x) + b.epsilon * abs(y) + criterion.margin_epsilon * criterion.margin
    meets = criterion.is_met_by(effect, rounding)
    return _Seed(effect, meets, not meets, effect, effect)


def sign_test(a: Arm, b: Arm, criterion: Criterion, look: int) -> Outcome:
    """Test the paired effects. `look` is the number of the look that these values are for."""
    seeds = [_seed(x, y, a, b, criterion) for x, y in zip(a.values, b.values, strict=True)]
    count = len(seeds)
    looks = criterion.looks or (count,)
    agreeing = sum(seed.meets for seed in seeds)
    failing = sum(seed.fails for seed in seeds)
    lows = sorted(seed.low for seed in seeds)
    highs = sorted(seed.high for seed in seeds)
    enough = needed_at(looks, look)
    to_support = needed(count, criterion.best_of) if criterion.best_of > 1 else enough

    effect = statistics.median(lows)
    if criterion.comparison == "equivalent":  # A missing run counts as far out, on the worse side.
        effect = max(effect, statistics.median(highs), key=abs)
    mean = standardised = None
    if all(seed.effect is not None for seed in seeds):
        mean = statistics.mean(lows)
        # A variance may overflow where its root does not.
        spread = math.hypot(*(low - mean for low in lows)) / math.sqrt(max(count - 1, 1))
        standardised = mean / spread if spread > 1e-12 * abs(mean) else None
    return tested(
        "sign",
        criterion.best_of * p_value(looks, look, agreeing),
        p_value(looks, look, failing),
        effect=effect,
        interval=(
            lows[count - to_support] if to_support else -math.inf,
            highs[enough - 1] if enough else math.inf,
        ),
        per_seed=tuple(seed.effect for seed in seeds),
        agreeing=agreeing,
        mean=mean,
        standardised=standardised,
        seeds_to_decide=seeds_for_a_share(
            max(agreeing, failing), count, criterion.best_of if agreeing > failing else 1
        ),
    )


def two_one_sided_sign_tests(a: Arm, b: Arm, criterion: Criterion, look: int) -> Outcome:
    """Test that the median of `a` is within the margin of a bar, however far single runs stray."""
    within = sign_test(a, b, criterion, look)
    one_side = replace(criterion, comparison="no-worse", lower_is_better=False)
    above_the_bottom = sign_test(a, b, one_side, look)
    below_the_top = sign_test(_negated(a), _negated(b), one_side, look)
    weaker = max(above_the_bottom, below_the_top, key=lambda side: side.p_value or 0.0)
    # Either side could refute, at any look, so each of those has an equal share of α.
    once = replace(one_side, looks=())
    beyond = [sign_test(a, b, once, 0), sign_test(_negated(a), _negated(b), once, 0)]
    chances = 2 * max(1, len(criterion.looks))
    return tested(
        "two one-sided sign",
        weaker.p_value or 0.0,
        chances * min(side.p_refute or 0.0 for side in beyond),
        effect=within.effect,
        interval=within.interval,
        per_seed=within.per_seed,
        mean=within.mean,
        standardised=within.standardised,
        seeds_to_decide=weaker.seeds_to_decide and max(weaker.seeds_to_decide, 10),
    )


def _negated(arm: Arm) -> Arm:
    return replace(arm, values=tuple(None if value is None else -value for value in arm.values))


@lru_cache(maxsize=4096)
def seeds_for_a_share(majority: int, count: int, best_of: int = 1) -> int | None:
    """Estimate the seeds that would decide it, or return None if even 500 are too few."""
    if majority == count and needed(count, best_of) is None:
        return next((seeds for seeds in ROUND_SEEDS if needed(seeds, best_of)), None)
    rate = (majority + 0.5) / (count + 1)  # Drawn towards a half, as few seeds overstate a lead
    for seeds in (seeds for seeds in ROUND_SEEDS if seeds > count):
        if chance_of_at_least(needed(seeds, best_of) or seeds + 1, seeds, rate) >= POWER:
            return seeds
    return None
