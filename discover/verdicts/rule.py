"""The verdict rule: from the values of two arms to a cell's verdict."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, get_args

from discover.plumbing.plain import plain
from discover.verdicts.arms import Arm, Arms, epsilon_of, read_arms, unboxed
from discover.verdicts.cells import Values
from discover.verdicts.kinds import Verdict
from discover.verdicts.looks import ALPHA, checked_looks
from discover.verdicts.measured import Comparison, Measured, Question, Rule
from discover.verdicts.sign_test import sign_test, two_one_sided_sign_tests


@dataclass(frozen=True)
class Outcome:
    """Its fields are those of a cell of `verdicts.json`: see docs/reference.md."""

    verdict: Verdict
    per_seed: Values
    effect: float | None
    interval: tuple[float | None, float | None]
    margin: float
    agreeing: int | None
    p_value: float
    p_refute: float
    shortfall: str | None
    mean: float | None
    standardised: float | None
    reason: str
    rule: Rule
    alpha: float
    looks: tuple[int, ...]
    a: Values
    b: Values
    bar: float | None
    ideal: Values
    seeds: tuple[int | str, ...]
    b_seeds: tuple[int | str, ...]
    seeds_to_decide: int | None


def weigh(
    a: Any,
    b: Any = 0.0,
    *,
    comparison: Comparison = "greater",
    margin: float = 0.0,
    ideal: Any = None,
    paired: bool = True,
    looks: Any = None,
) -> Outcome:
    """Decide whether `a` is greater than, less than, no worse than or equivalent to `b`.

    Args:
        a: one value per seed, as a list, a mapping or a Series. None is a run that diverged.
        b: the same, or one number.
        margin: the effect, a − b or for "less" b − a, must be above it. For "no-worse" the effect
            must be above its negative, and for "equivalent" the effect's size must be under it.
        ideal: what `a` would be if the claim were true by construction. If even that is not
            supported, a result that falls short is void.
        paired: False for independent runs, of any two numbers.
        looks: the numbers of seeds at which a verdict may be drawn, fixed in advance. The values
            come in seed order, and their number is one of these. The first look to decide stands.
    """
    arms = read_arms(a, b, ideal, paired)
    question = question_of(comparison, margin, paired)
    if looks is None:
        return decide(arms, question)

    looks = checked_looks(looks)
    for arm in (arms.a, arms.b, arms.ideal or arms.a):
        if len(arm) not in looks or len(arm) != len(arms.a):
            raise ValueError(
                f"{arm.name} has {len(arm)} values. Every arm needs as many, "
                f"and that must be one of the looks {looks}"
            )
        _refuse_other_orders(arm)
    question = replace(question, looks=looks if len(looks) > 1 else ())
    for look, count in enumerate(looks[: looks.index(len(arms.a)) + 1]):
        outcome = decide(arms.first(count), question, look)
        if outcome.verdict != "inconclusive":
            break
    return outcome


def question_of(comparison: Any, margin: Any, paired: bool) -> Question:
    if comparison not in get_args(Comparison):
        known = ", ".join(get_args(Comparison))
        raise ValueError(f"comparison must be one of {known}, not {comparison!r}")
    name = "tolerance" if comparison == "no-worse" else "margin"
    size = unboxed(margin)
    if not isinstance(size, Real) or not 0 <= float(size) < math.inf:
        raise ValueError(f"{name} must be a finite number of at least 0, not {size!r}")
    if comparison == "equivalent" and not size:
        raise ValueError("margin must be above 0 for an equivalence, or nothing could meet it")
    return Question(comparison, float(size), epsilon_of(margin), bool(paired))


def _refuse_other_orders(arm: Arm) -> None:
    """A Series that was sorted by its values would put its best seeds into the first look."""
    seeds: list[Any] = list(arm.seeds or ())
    if not all(isinstance(seed, int) for seed in seeds) or seeds != sorted(seeds):
        raise ValueError(
            f"with looks, {arm.name} must come in the order that its seeds were run: "
            "give a list, or key it by rising numbers"
        )


def decide(arms: Arms, question: Question, look: int = 0) -> Outcome:
    """At one look, where no earlier one has decided."""
    test = _test_for(arms, question)
    found = test(arms.a, arms.b, question, look)
    verdict = _verdict(found)
    is_last = look >= len(question.looks) - 1
    reason = ""
    if found.doubt and verdict != "inconclusive":
        verdict, reason = "void", found.doubt
    elif arms.ideal and verdict != "supported" and found.can_decide:
        of_the_ideal = _verdict_of_the_ideal(test, arms, question, look)
        if of_the_ideal == "inconclusive" and not is_last:
            verdict, reason = "inconclusive", "even the ideal is undecided so far"
        elif of_the_ideal != "supported":
            best_case = test(arms.ideal, arms.b, question, look)
            verdict, reason = "void", _ideal_falls_short(arms.ideal, best_case)
    if verdict == "inconclusive":
        reason = reason or _advice(found, arms)
    return Outcome(
        verdict=verdict,
        per_seed=found.per_seed,
        effect=_bounded(found.effect),
        interval=(_bounded(found.low), _bounded(found.high)),
        margin=question.margin,
        agreeing=found.agreeing,
        p_value=found.p_value,
        p_refute=found.p_refute,
        shortfall=_shortfall(found, arms, question) if verdict == "refuted" else None,
        mean=found.mean,
        standardised=found.standardised,
        reason=reason,
        rule=found.rule,
        alpha=float(ALPHA),
        looks=question.looks,
        a=arms.a.values,
        b=arms.b.values,
        bar=arms.b.values[0] if arms.b.is_one_number else None,
        ideal=arms.ideal.values if arms.ideal else (),
        seeds=_names(arms.a),
        b_seeds=() if arms.paired else _names(arms.b),
        seeds_to_decide=found.seeds_to_decide if verdict == "inconclusive" else None,
    )


Test = Callable[[Arm, Arm, Question, int], Measured]


def _test_for(arms: Arms, question: Question) -> Test:
    if not arms.paired:
        from discover.verdicts.rank_sum import rank_sum_test  # It loads numpy.

        return rank_sum_test
    if question.comparison == "equivalent" and not question.paired:
        return two_one_sided_sign_tests
    return sign_test


def _verdict(found: Measured) -> Verdict:
    if found.p_value <= float(ALPHA):
        return "supported"
    return "refuted" if found.p_refute <= float(ALPHA) else "inconclusive"


def _verdict_of_the_ideal(test: Test, arms: Arms, question: Question, look: int) -> Verdict:
    """That of the first look that decides it."""
    for number in range(look + 1):
        seen = arms.first(question.looks[number]) if number < look else arms
        assert seen.ideal
        verdict = _verdict(test(seen.ideal, seen.b, question, number))
        if verdict != "inconclusive":
            break
    return verdict


def _ideal_falls_short(ideal: Arm, found: Measured) -> str:
    score = statistics.median(value for value in ideal.values if value is not None)
    how = f"has p = {found.p_value:.2g}"
    if found.agreeing is not None:
        how = f"meets the margin on {found.agreeing} of {len(ideal)}"
    return (
        f"even the ideal is not supported, so falling short refutes nothing: it scores "
        f"{score:.3g}, and {how}"
    )


def _advice(found: Measured, arms: Arms) -> str:
    if 2 * arms.b.values.count(None) >= len(arms.b):
        return "half of the runs of b or more are missing, and no number of seeds mends that"
    unit = "runs of each" if "rank-sum" in found.rule else "seeds"
    if found.seeds_to_decide is None:
        return f"the effect looks so near the margin that 500 {unit} might not decide it"
    return f"about {found.seeds_to_decide} {unit} would decide it, if the effect is as it looks"


def _shortfall(found: Measured, arms: Arms, question: Question) -> str:
    """A side is named only where the whole interval lies on it, by more than rounding."""
    if not math.isfinite(found.effect):
        return "runs missing"
    rounding = sum(
        arm.epsilon * max(abs(value or 0.0) for value in arm.values) for arm in (arms.a, arms.b)
    )
    below_zero = found.high < -rounding
    if question.comparison == "equivalent":
        return "too high" if found.low > rounding else "too low" if below_zero else "too spread out"
    if below_zero:
        return "too low" if question.comparison == "no-worse" else "wrong sign"
    return "too small"


def _bounded(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _names(arm: Arm) -> tuple[int | str, ...]:
    names = map(plain, arm.seeds or ())
    return tuple(name if type(name) is int else str(name) for name in names)
