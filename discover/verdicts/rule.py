"""The verdict rule: an exact sign test on one paired effect per seed."""

import math
import statistics
import sys
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate
from numbers import Real
from typing import Any, Literal

from discover.verdicts.kinds import Verdict

ALPHA = Fraction(1, 20)
EPSILONS = {"float32": 2.0**-24, "float16": 2.0**-11, "bfloat16": 2.0**-8}
Comparison = Literal["greater", "less", "equivalent"]


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    per_seed: tuple[float, ...]
    effect: float  # The median of `per_seed`
    interval: tuple[float | None, float | None]  # Each end is a one-sided 95% bound, or None
    margin: float
    agreeing: int  # Seeds whose effect meets the claim
    p_value: float  # Small when the claim holds
    p_refute: float  # Small when it does not
    shortfall: str | None  # How a refuted effect fails
    mean: float
    standardised: float | None  # Mean over standard deviation, where there is any


@lru_cache(maxsize=32)
def _tails(n: int) -> list[Fraction]:
    """P(at least k heads in n fair tosses), for k from 0 to n."""
    ways = accumulate(math.comb(n, k) for k in range(n, -1, -1))
    return [Fraction(count, 2**n) for count in ways][::-1]


def needed(n: int) -> int | None:
    """How many of n seeds must agree for a verdict. None if even all of them are too few."""
    return next((k for k, tail in enumerate(_tails(n)) if tail <= ALPHA), None)


def numbers(values: Any, name: str, count: int | None = None) -> list[float]:
    """One finite float per seed. Given a `count`, one number stands for every seed."""
    values = values.tolist() if hasattr(values, "tolist") else values
    if isinstance(values, Real) and count is not None:
        values = [values] * count
    if isinstance(values, str | bytes | dict | set) or not hasattr(values, "__iter__"):
        raise ValueError(f"{name} must be a list with one number per seed, not {values!r:.60}")
    plain = [value.tolist() if hasattr(value, "tolist") else value for value in values]
    for i, value in enumerate(plain):
        if not isinstance(value, Real) or not math.isfinite(value):
            raise ValueError(f"{name}[{i}] is {value!r:.60}, not a finite number")
    return [float(value) for value in plain]


def _epsilon(values: Any) -> float:
    """The relative rounding of the coarsest float type among these values."""
    parts = values if isinstance(values, list | tuple) else [values]
    types = {str(getattr(part, "dtype", "")).removeprefix("torch.") for part in parts}
    return max((EPSILONS.get(name, sys.float_info.epsilon) for name in types), default=0.0)


def _checked_margin(margin: Any, comparison: str) -> float:
    if comparison not in ("greater", "less", "equivalent"):
        raise ValueError(f"comparison must be greater, less or equivalent, not {comparison!r}")
    margin = margin.tolist() if hasattr(margin, "tolist") else margin
    if not isinstance(margin, Real) or not 0 <= float(margin) < math.inf:
        raise ValueError(f"margin must be a finite number of at least 0, not {margin!r}")
    if comparison == "equivalent" and not margin:
        raise ValueError("margin must be above 0 for an equivalence, or nothing could meet it")
    return float(margin)


def _shortfall(comparison: str, median: float) -> str:
    if comparison == "equivalent":
        return "too high" if median > 0 else "too low"
    return "wrong sign" if median < 0 else "too small"


def weigh(
    a: Any, b: Any = 0.0, *, comparison: Comparison = "greater", margin: float = 0.0
) -> Outcome:
    """Decide whether `a` is greater than, less than or equivalent to `b` on the typical seed.

    `a` has one value per seed. So has `b`, or it is one number. The effect is a − b, or b − a for
    "less". It must be above `margin`, or for "equivalent" its size must be under it.
    """
    epsilons = [_epsilon(a), _epsilon(b), _epsilon(margin)]
    margin = _checked_margin(margin, comparison)
    left = numbers(a, "a")
    right = numbers(b, "b", len(left))
    if not left or len(left) != len(right):
        raise ValueError(f"a has {len(left)} values and b has {len(right)}: give one each per seed")
    pairs = list(zip(left, right, strict=True))
    effects = numbers([y - x if comparison == "less" else x - y for x, y in pairs], "effect")

    def meets(effect: float, x: float, y: float) -> bool:
        # 0.55 − 0.5 is above 0.05 in floating point. Rounding must not be what clears a margin.
        rounding = sum(e * abs(value) for e, value in zip(epsilons, (x, y, margin), strict=True))
        return (margin - abs(effect) if comparison == "equivalent" else effect - margin) > rounding

    n, ordered = len(effects), sorted(effects)
    agreeing = sum(meets(effect, *pair) for effect, pair in zip(effects, pairs, strict=True))
    p_value, p_refute = _tails(n)[agreeing], _tails(n)[n - agreeing]
    verdict: Verdict = (
        "supported" if p_value <= ALPHA else "refuted" if p_refute <= ALPHA else "inconclusive"
    )
    enough, median = needed(n), statistics.median(effects)
    mean, spread = statistics.mean(effects), statistics.stdev(effects) if n > 1 else 0.0
    return Outcome(
        verdict=verdict,
        per_seed=tuple(effects),
        effect=median,
        interval=(ordered[n - enough], ordered[enough - 1]) if enough else (None, None),
        margin=margin,
        agreeing=agreeing,
        p_value=float(p_value),
        p_refute=float(p_refute),
        shortfall=_shortfall(comparison, median) if verdict == "refuted" else None,
        mean=mean,
        standardised=mean / spread if spread > 1e-12 * abs(mean) else None,
    )
