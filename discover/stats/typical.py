"""Where a test of the typical value would answer another question than the reader's."""

import math
import statistics
from collections.abc import Sequence

from discover.stats.arms import Arms
from discover.stats.keys import plural
from discover.stats.outcome import Criterion, Outcome


def why_void(arms: Arms, criterion: Criterion, found: Outcome, unit: str) -> str:
    """Say why the test does not suit these values. Empty if it does."""
    if not arms.a.known:  # At an early look, all runs may be missing.
        return ""
    if _are_right_or_wrong(arms):
        return (
            "these are right-or-wrong scores, and the typical one says nothing of how many are "
            'right. To weigh their mean, say over="items"'
        )
    if arms.are_items:
        return (
            f"these are the scores of {plural(unit)}, and the typical one hides a few that broke. "
            f'To weigh their mean, say over="items". For the typical one, say unit="{unit}"'
        )
    first, *others = set(arms.a.known)
    # Whole numbers, such as a perfect score or a rank, do repeat.
    is_a_fraction = abs(first - round(first)) > 8 * arms.a.epsilon
    if found.verdict != "inconclusive" and is_a_fraction and not others and not arms.may_tie:
        return (
            f"a is {first:.4g} on every {unit}, so these {plural(unit)} are one result. Let each "
            "have its own random numbers or, if nothing is random, weigh the scores behind that "
            'result with over="items". If the runs do differ and merely tie, give whole counts'
        )
    if _began_again(arms.a.values, criterion.looks):
        return (
            f"the further {plural(unit)} gave the values of the first ones over again, as a "
            f"generator that the test makes anew would. Let each {unit} set its own random numbers"
        )
    return ""


def _began_again(values: Sequence[float | None], looks: Sequence[int]) -> bool:
    """Four different values come again in order by chance in under 1 case in 250."""
    later = values[looks[0] :][: looks[0]] if looks else ()
    return len(set(later)) >= 4 and later == values[: len(later)]


def _are_right_or_wrong(arms: Arms) -> bool:
    """Return whether most of an arm is 0 and 1, or 0 and 100, as means of a few tries are too."""
    scored = [arm.known for arm in (arms.a, arms.b) if not arm.is_one_number]
    pooled = [value for values in scored for value in values]
    top = max(pooled)
    if min(pooled) != 0 or top not in (1, 100):
        return False
    return any(
        0 in values and top in values and 2 * (values.count(0) + values.count(top)) > len(values)
        for values in scored
    )


def why_the_mean_disagrees(arms: Arms, criterion: Criterion, found: Outcome, unit: str) -> str:
    """Give a reason if the mean of a decided case is not on its median's side of the margin."""
    a, b = arms.a.known, arms.b.known
    is_supported = found.verdict == "supported"
    if not is_supported and len(a) < len(arms.a):  # A run that a lost is the worst there is.
        return ""
    lost = arms.a.values.count(None)
    if criterion.comparison == "no-worse" and lost > arms.b.values.count(None):
        return (
            f"the typical {unit} meets the margin, but a lacks a score for {lost} of them, so its "
            "mean may be far worse. Run those again, or give them the score that a failure deserves"
        )
    mean_a, mean_b = statistics.fmean(a), statistics.fmean(b)
    effects = [effect for effect in found.per_seed if effect is not None]
    if criterion.comparison == "equivalent" and found.rule == "sign":
        effects = list(map(abs, effects))  # It judges each seed's distance.
    mean = statistics.fmean(effects) if effects else criterion.direction * (mean_a - mean_b)
    rounding = arms.a.epsilon * max(map(abs, a)) + arms.b.epsilon * max(map(abs, b))
    rounding += criterion.margin_epsilon * criterion.margin
    if not math.isfinite(mean) or is_supported == criterion.is_met_by(mean, rounding):
        return ""
    typical, average = ("meets", "misses") if is_supported else ("misses", "meets")
    medians = f"{statistics.median(a):.3g} against {statistics.median(b):.3g}"
    return (
        f"the typical {unit} {typical} the margin ({medians}), but the mean {average} it "
        f"({mean_a:.3g} against {mean_b:.3g}), and a verdict needs both"
    )
