"""Where a verdict may answer another question than the one that its reader has in mind."""

import math
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from discover.verdicts.arms import Arm, Arms
from discover.verdicts.keys import plural
from discover.verdicts.measured import Measured, Question, Record
from discover.verdicts.measuring import AnyArms

if TYPE_CHECKING:
    from discover.verdicts.items import ItemArms

USE_ITEMS = 'To weigh the mean over test items, say over="items"'
FEWEST_TO_SHOW_A_SPREAD = 5  # Runs. Fewer can all fall on one side by luck, with a chance over α.


def wrong_question(arms: AnyArms, question: Question, found: Measured, unit: str) -> str:
    """Why the case is void. The typical pass-or-fail score says nothing of how many pass."""
    if isinstance(arms, Arms) and _are_pass_or_fail(arms):
        disagreement = _disagreement(arms, question, found, unit)
        return disagreement and f"these are pass-or-fail scores, and {disagreement}. {USE_ITEMS}"
    return ""


def warnings(
    arms: AnyArms, record: Record, question: Question, found: Measured, unit: str
) -> Iterator[str]:
    """For a case that is supported or refuted."""
    if isinstance(arms, Arms):
        yield from _of_the_typical_value(arms, question, found, unit)
        yield from _of_independence(arms, unit)
    else:
        yield from _of_the_mean(arms, question)
    yield from _of_the_scale(arms, question)
    if question.comparison == "no-worse" and found.verdict == "supported":
        rise = max(found.effect, found.effect if found.mean is None else found.mean)
        if question.lower_is_better is None and rise > question.margin:
            yield (
                "a is higher than b, and higher was taken to be better: "
                "say lower_is_better=True for a loss, or False to confirm"
            )
        if record.bar is not None:
            yield (
                f"b is one number, {record.bar:.3g}, and is taken to be exact: if it is a stored "
                "result, compare with the scores behind it"
            )


def _of_the_typical_value(
    arms: Arms, question: Question, found: Measured, unit: str
) -> Iterator[str]:
    if disagreement := _disagreement(arms, question, found, unit):
        yield f"median and mean disagree: {disagreement}. The verdict is about the typical one"
    elif _are_pass_or_fail(arms):
        yield (
            f"these look like pass-or-fail scores, and the verdict is about the typical "
            f"{unit}, not about how many pass. {USE_ITEMS}"
        )
    if not arms.paired and min(len(arms.a), len(arms.b)) < FEWEST_TO_SHOW_A_SPREAD:
        yield "an arm has under five runs, so the verdict assumes that both scatter alike"


def _of_independence(arms: Arms, unit: str) -> Iterator[str]:
    if re.search("step|epoch|checkpoint", unit):
        yield f"the {plural(unit)} of one run are not independent, as the verdict takes them to be"
    a = set(arms.a.values)
    # Whole numbers, such as a perfect score or a rank, do repeat.
    if len(a) == 1 and (a.pop() or 0) % 1:
        yield f"every {unit} gave the same values, so this may be one result many times over"


def _of_the_mean(arms: "ItemArms", question: Question) -> Iterator[str]:
    if not arms.bounds:
        yield (
            "the scores have no known bounds, so the test is approximate and can miss rare, "
            "large changes: give bounds if they have any"
        )
    a, b = arms.a, arms.b
    by_item = question.direction * float(a.table.mean() - b.table.mean())
    by_row = question.direction * (a.mean_of_rows - b.mean_of_rows)
    if question.is_met_by(by_item) != question.is_met_by(by_row):
        yield (
            f"rows with one key count as one item, and the mean over all rows ({a.mean_of_rows:.3g}"
            f" against {b.mean_of_rows:.3g}) lies on the other side of the margin: if they are "
            "different items, give each a key of its own"
        )


def _of_the_scale(arms: AnyArms, question: Question) -> Iterator[str]:
    """Points and fractions are easily mixed up."""
    if isinstance(arms, Arms):
        ranges = [(min(known), max(known)) for known in map(_known, (arms.a, arms.b)) if known]
    else:
        ranges = [(arm.table.min(), arm.table.max()) for arm in (arms.a, arms.b)]
    if min(low for low, _ in ranges) < 0:
        return
    lower, higher = min(top for _, top in ranges), max(top for _, top in ranges)
    if higher <= 1 <= question.margin:
        yield (
            f"the scores lie between 0 and 1, so the margin of {question.margin:g} settles this "
            f"whatever they are: for points, write {question.margin / 100:g}"
        )
    if 0 < lower <= 1 and 10 < higher <= 100 and not arms.b.is_one_number:
        yield f"one arm reaches {higher:.3g} and the other {lower:.3g}: is only one in percent?"


def _known(arm: Arm) -> list[float]:
    return [value for value in arm.values if value is not None]


def _are_pass_or_fail(arms: Arms) -> bool:
    """Most are 0 or 1, as are the means of a few tries at each item. Or they are so in percent."""
    scored = [_known(arm) for arm in (arms.a, arms.b) if not arm.is_one_number]
    pooled = [value for values in scored for value in values]
    top = max(pooled)
    if min(pooled) != 0 or top not in (1, 100):
        return False
    does_both = any(0 in values and top in values for values in scored)
    return does_both and 2 * (pooled.count(0) + pooled.count(top)) > len(pooled)


def _disagreement(arms: Arms, question: Question, found: Measured, unit: str) -> str:
    """Empty if the median and the mean lie on the same side of the margin."""
    a, b = _known(arms.a), _known(arms.b)
    if not a or not b or not math.isfinite(found.effect):
        return ""
    mean_a, mean_b = math.fsum(a) / len(a), math.fsum(b) / len(b)
    effects = [effect for effect in found.per_seed if effect is not None]
    mean = math.fsum(effects) / len(effects) if effects else question.direction * (mean_a - mean_b)
    if effects and question.comparison == "equivalent" and found.rule == "sign":
        mean = math.fsum(map(abs, effects)) / len(effects)  # It judges each seed's distance.
    rounding = arms.a.epsilon * max(map(abs, a)) + arms.b.epsilon * max(map(abs, b))
    rounding += question.margin_epsilon * question.margin
    if found.verdict != "inconclusive":
        typical_meets = found.verdict == "supported"
    elif found.agreeing is not None:
        typical_meets = 2 * found.agreeing > len(found.per_seed)
    else:
        typical_meets = question.is_met_by(found.effect, rounding)
    if typical_meets == question.is_met_by(mean, rounding):
        return ""
    typical, average = ("meets", "misses") if typical_meets else ("misses", "meets")
    return (
        f"the typical {unit} {typical} the margin, while the mean {average} it "
        f"({mean_a:.3g} against {mean_b:.3g})"
    )
