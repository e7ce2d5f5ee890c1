"""The verdict rule: from the values of two arms to a case's verdict."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from discover.stats import typical
from discover.stats.arms import Arm, Arms
from discover.stats.ideal import beside_the_ideal
from discover.stats.keys import plural
from discover.stats.looks import ALPHA, checked_looks
from discover.stats.measuring import AnyArms, can_decide, measure
from discover.stats.outcome import Comparison, Criterion, Outcome
from discover.stats.scales import check_margin
from discover.stats.terms import Terms
from discover.stats.verdicts import Verdict


class Weighed(Outcome):
    """What `discover.weigh` returns."""

    def __bool__(self) -> bool:
        """Only support is true, so that `assert weigh(...)` cannot pass a false claim."""
        return self.verdict == "supported"


def weigh(
    a: Any,
    b: Any = 0.0,
    *,
    comparison: Comparison = "greater",
    margin: float = 0.0,
    ideal: Any = None,
    paired: bool = True,
    looks: Any = None,
    over: str = "seeds",
    clusters: Any = None,
    bounds: Any = None,
    repeats: bool = False,
    metric: Callable[[Any], Any] | None = None,
    lower_is_better: bool | None = None,
    best_of: int = 1,
    unit: str = "",
) -> Weighed:
    """Decide whether `a` is greater than, less than, no worse than or equivalent to `b`.

    Args:
        a: one value per seed, as a list, a mapping or a Series. None is a run that diverged.
        b: the same, or one number.
        margin: the effect, a − b or for "less" b − a, must be above it. For "no-worse" the effect
            must be above its negative, and for "equivalent" the effect's size must be under it.
        ideal: what `a` would be if the claim were true by construction. If even that typically
            misses the bar, a result that falls short is void.
        paired: False for independent runs, or for two sets of items, of any two numbers.
        looks: the numbers of seeds at which a verdict may be drawn, fixed in advance. The values
            come in seed order, and their number is one of these. The first look to decide stands.
        over: "seeds" judges the typical value. "items" judges the mean: `a` and `b` then have a
            score for each test item, or are tables with a column for each seed.
        clusters: for each item, what it shares with others, such as its passage. Or the name of a
            level of a's index.
        bounds: the lowest and the highest possible score, which may be infinite. Items need them,
            unless they are right or wrong.
        repeats: True if rows with one key are tries at one item, by one model.
        metric: a function from the items' rows to a score that is no mean, such as F1. `a` and `b`
            then have a row of any kind for each item.
        lower_is_better: "no-worse" needs it. True for losses, and the effect is then b − a.
        best_of: the number of methods that `a` was picked from, on these same results.
        unit: what a value belongs to, such as "dataset". By default, the name of a's index.
    """
    terms = Terms(
        ideal=ideal,
        paired=paired,
        over=over,
        clusters=clusters,
        bounds=bounds,
        repeats=repeats,
        metric=metric,
        lower_is_better=lower_is_better,
        best_of=best_of,
        unit=unit,
    )
    criterion = terms.criterion(comparison, margin)
    arms = terms.arms(a, b)
    if looks is None:
        return Weighed(**vars(decide(arms, criterion)))
    if not isinstance(arms, Arms) or criterion.best_of > 1:
        raise ValueError('looks are for seeds alone: they do not go with over="items" or best_of')

    looks = checked_looks(looks)
    for arm in (arms.a, arms.b, arms.ideal or arms.a):
        if len(arm) not in looks or len(arm) != len(arms.a):
            raise ValueError(
                f"{arm.name} has {len(arm)} values. Every arm needs as many, "
                f"and that must be one of the looks {looks}"
            )
        _refuse_other_orders(arm)
    criterion = replace(criterion, looks=looks if len(looks) > 1 else ())
    for look, count in enumerate(looks[: looks.index(len(arms.a)) + 1]):
        outcome = decide(arms.first(count), criterion, look)
        if outcome.verdict != "inconclusive":
            break
    return Weighed(**vars(outcome))


def _refuse_other_orders(arm: Arm) -> None:
    """A Series that was sorted by its values would put its best seeds into the first look."""
    seeds: list[Any] = list(arm.seeds or ())
    if not all(isinstance(seed, int) for seed in seeds) or seeds != sorted(seeds):
        raise ValueError(
            f"with looks, {arm.name} must come in the order that its seeds were run: "
            "give a list, or key it by rising numbers"
        )


def decide(arms: AnyArms, criterion: Criterion, look: int = 0) -> Outcome:
    """Return the outcome of one interim analysis, where no earlier one has decided."""
    check_margin(criterion, [arms.a.span, arms.b.span], arms.bounds)
    found = measure(arms, criterion, look)
    if found.items and not isinstance(arms, Arms):
        from discover.stats.changes import with_changes

        found = replace(found, items=with_changes(found.items, arms, criterion))
    unit = found.unit or ("seed" if arms.paired else "run")
    verdict, reason = _verdict(arms, criterion, look, found, unit)
    is_short_of_data = verdict == "inconclusive" and not reason
    if is_short_of_data:
        reason = _advice(found, unit) + _smallest_margin(found, criterion, unit)
    return replace(
        found,
        verdict=verdict,
        reason=reason,
        effect=_bounded(found.effect),
        interval=(_bounded(found.low), _bounded(found.high)),
        shortfall=_shortfall(found, arms, criterion) if verdict == "refuted" else None,
        seeds_to_decide=found.seeds_to_decide if is_short_of_data else None,
        margin=criterion.margin,
        alpha=float(ALPHA),
        looks=criterion.looks,
        lower_is_better=criterion.comparison == "no-worse" and criterion.lower_is_better,
        best_of=criterion.best_of,
    )


def _verdict(
    arms: AnyArms, criterion: Criterion, look: int, found: Outcome, unit: str
) -> tuple[Verdict, str]:
    """Return the verdict, with a reason where it is not the test's own."""
    if isinstance(arms, Arms) and (reason := typical.why_void(arms, criterion, found, unit)):
        return "void", reason
    verdict, reason = found.verdict, ""
    if arms.ideal and verdict != "supported" and can_decide(arms, criterion, look):
        verdict, reason = beside_the_ideal(arms, criterion, look, found)
    if isinstance(arms, Arms) and verdict in ("supported", "refuted"):
        reason = typical.why_the_mean_disagrees(arms, criterion, found, unit)
        return "inconclusive" if reason else verdict, reason
    return verdict, reason


def _smallest_margin(found: Outcome, criterion: Criterion, unit: str) -> str:
    """Give an undecided gate the least margin that its items could support, rounded up."""
    if not found.items or criterion.comparison not in ("no-worse", "equivalent"):
        return ""
    is_a_gate = criterion.comparison == "no-worse"
    least = -found.low if is_a_gate else max(-found.low, found.high)
    if not 0 < least < math.inf:
        return ""
    step = 10.0 ** (math.floor(math.log10(least)) - 1)
    name = "tolerance" if is_a_gate else "margin"
    return (
        f". The smallest {name} that these {plural(unit)} could support is "
        f"{math.ceil(1.0001 * least / step) * step:g}"
    )


def _advice(found: Outcome, unit: str) -> str:
    if 2 * found.b.count(None) >= len(found.b):
        return "half of the runs of b or more are missing, and no number of seeds mends that"
    units = plural(unit) + (" of each" if "rank-sum" in str(found.rule) else "")
    if found.seeds_to_decide is not None:
        count = found.seeds_to_decide
        if found.items and found.items.clusters:
            clusters = math.ceil(found.items.clusters * count / found.items.count)
            units += f" in {clusters:,} {plural(found.items.cluster_unit)}"
        return f"about {count:,} {units} would decide it, if the effect is as it looks"
    if not found.items:
        return f"the effect looks so near the margin that 500 {units} might not decide it"
    if not math.isfinite(found.low - found.high):
        return f"these {units} show too little spread to judge by: give more of them"
    if found.seeds or found.b_seeds:
        return f"more {units} alone would not decide it: it needs more seeds"
    return f"the effect looks so near the margin that no likely number of {units} would decide it"


def _shortfall(found: Outcome, arms: AnyArms, criterion: Criterion) -> str:
    """A side is named only where the whole interval lies on it, by more than rounding."""
    if _bounded(found.effect) is None:
        return "runs missing"
    rounding = sum(
        epsilon * max(abs(value or 0.0) for value in values)
        for epsilon, values in ((arms.a.epsilon, found.a), (arms.b.epsilon, found.b))
    )
    below_zero = found.high < -rounding
    if criterion.comparison == "equivalent":
        return "too high" if found.low > rounding else "too low" if below_zero else "too spread out"
    if below_zero and criterion.comparison == "no-worse":
        return "too high" if criterion.lower_is_better else "too low"
    return "wrong sign" if below_zero else "too small"


def _bounded(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None
