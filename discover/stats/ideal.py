"""What an ideal says of a case that is not supported: could the test have been passed at all?"""

import math
import statistics
from dataclasses import replace
from typing import Any

from discover.stats.arms import Arm, Arms, unboxed
from discover.stats.measuring import AnyArms, measure
from discover.stats.outcome import Criterion, Outcome
from discover.stats.verdicts import Verdict


def unless_ruled_out(ideal: Any, is_ruled_out: Any) -> Any:
    """Return the ideal, or None if on most replicates no fit could pass, however good it is.

    That is so where a baseline already does as well as the subject itself. The claim is then
    false, and an ideal that misses the bar as well must not turn its refutation into a void case.
    """
    flags = unboxed(is_ruled_out)
    return None if statistics.fmean(flags if isinstance(flags, list) else [flags]) > 0.5 else ideal


def beside_the_ideal(
    arms: AnyArms, criterion: Criterion, look: int, found: Outcome
) -> tuple[Verdict, str]:
    """Return the case's verdict, with a reason where the ideal has changed it."""
    criterion = replace(criterion, best_of=1)  # Nobody picked the ideal.
    ideal: Any = arms.ideal
    best_case = measure(replace(arms, a=ideal), criterion, look)
    clears = _typically_clears(best_case, criterion)
    is_last = look >= len(criterion.looks) - 1
    if _was_supported(arms, criterion, look, best_case):
        return found.verdict, ""
    if clears is False and (is_last or best_case.verdict == "refuted"):
        return "void", _falls_short(best_case, criterion.margin)
    if found.verdict != "refuted":
        return found.verdict, ""
    if clears and _is_below_the_ideal(arms, criterion, look, found):
        return "refuted", ""
    return "inconclusive", (
        "it misses the bar, but is not clearly below an ideal that clears it, so the test may be "
        "too hard: more data would tell"
    )


def _typically_clears(found: Outcome, criterion: Criterion) -> bool | None:
    """Return whether most seeds clear the bar, or None if as many miss it."""
    if found.agreeing is None:
        return criterion.is_met_by(found.effect or 0.0)
    lead = 2 * found.agreeing - len(found.per_seed)
    return lead > 0 if lead else None


def _was_supported(arms: AnyArms, criterion: Criterion, look: int, now: Outcome) -> bool:
    """Return whether the ideal was supported, at the first look that decided it."""
    verdicts = [now.verdict]
    if isinstance(arms, Arms) and arms.ideal:
        earlier = (replace(arms, a=arms.ideal).first(count) for count in criterion.looks[:look])
        verdicts[:0] = [measure(seen, criterion, n).verdict for n, seen in enumerate(earlier)]
    return next((verdict for verdict in verdicts if verdict != "inconclusive"), "") == "supported"


def _is_below_the_ideal(arms: AnyArms, criterion: Criterion, look: int, found: Outcome) -> bool:
    """Return whether the subject is significantly short of the ideal, on the side it misses."""
    ideal: Any = arms.ideal
    subject: Any = arms.a
    lower_wins = criterion.direction < 0
    if criterion.comparison == "equivalent":
        lower_wins = (found.effect or 0.0) > 0
        if isinstance(arms, Arms) and found.rule == "sign":  # That judges each seed's distance.
            ideal, subject = (_distances(arm, arms.b) for arm in (ideal, subject))
            lower_wins = True
    paired = not isinstance(arms, Arms) or ideal.is_one_number or criterion.paired
    # The subject is tested as a, so that a run which it lost counts against it.
    keeps_up = Criterion("no-worse", 0.0, 0.0, paired, criterion.looks, lower_wins)
    contest = replace(arms, a=subject, b=ideal, paired=paired)
    return measure(contest, keeps_up, look).verdict == "refuted"


def _distances(arm: Arm, rival: Arm) -> Arm:
    pairs = zip(arm.values, rival.values, strict=True)
    values = tuple(None if x is None or y is None else abs(x - y) for x, y in pairs)
    return replace(arm, values=values)


def _falls_short(best_case: Outcome, margin: float) -> str:
    scores = [score for score in best_case.ideal if score is not None]
    score = math.fsum(scores) / len(scores) if best_case.items else statistics.median(scores)
    score = 0.0 if abs(score) < 1e-6 * margin else score  # Rounding would read as a finding.
    text = f"even the ideal, of which the claim is true, misses the bar: it scores {score:.3g}"
    if best_case.agreeing is None:
        return text
    return f"{text}, and meets the margin on {best_case.agreeing} of {len(best_case.ideal)}"
