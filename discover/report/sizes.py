"""Say how large a claim's effects are, and what its worst case lost."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from discover.report.cases import case_name, where, worst_first
from discover.report.contrasts import Contrast, demand_of_a_bar, score
from discover.report.text import counted, exact, number_range, sentence, with_bounds
from discover.stats.cases import Case
from discover.stats.results import Claim

FEW_CASES = 3  # So many are named, each with its scores. More get one range.
MOST_IDS = 5  # In a claim's finding. Its card has all that are stored.


@dataclass(frozen=True)
class Size:
    contrast: Contrast
    phrase: str  # Empty where no case is sound


def sound(cases: Sequence[Case]) -> list[Case]:
    """Leave out the cases that broke or failed a control, whose numbers mean nothing."""
    unbroken = (case for case in cases if case.verdict != "error")
    return [case for case in unbroken if all(control.held for control in case.controls)]


def size_of(claim: Claim, contrast: Contrast) -> Size:
    """Write "Accuracy, ours against theirs: 0.900 against 0.250. Needed: a lead over 0.1"."""
    cases = sound(contrast.cases)
    if not cases:
        return Size(contrast, "")
    if len(cases) <= FEW_CASES and len({case.verdict for case in cases}) > 1:
        scores = "; ".join(f"{_scores([case])} ({case_name(claim, case)})" for case in cases)
    else:
        place = f" ({where(claim, cases, 2)})" if len(cases) < len(claim.cases) else ""
        scores = _scores(cases) + place
    if len(cases) == 1 and contrast.has_a_rival and cases[0].effect is not None:
        scores += f", a {_difference(cases[0], cases[0].effect)}"
    if missing := sum((*case.a, *case.b).count(None) for case in cases):
        scores += f", with {counted(missing, 'run')} missing"
    demands = list(dict.fromkeys(map(_needed, cases)))
    needed = " or ".join(demands) if len(demands) < 3 else "each case's own bar"
    said = f"{sentence(f'{_heading(contrast)}: {scores}')} Needed: {needed}."
    if any(case.shortfall == "too spread out" for case in cases):
        return Size(contrast, f"{said} Single differences are too large, both ways.")
    return Size(contrast, said)


def _heading(contrast: Contrast) -> str:
    scale = contrast.first.scale
    if contrast.has_a_rival:
        return ", ".join(filter(None, [scale, f"{contrast.method} against {contrast.rival}"]))
    return scale or f"the score of {contrast.method}"


def _scores(cases: Sequence[Case]) -> str:
    contrast = Contrast(cases)
    arms = ["a", "b"] if contrast.has_a_rival else ["a"]
    return " against ".join(number_range(contrast.scores(arm), contrast.show) for arm in arms)


def _difference(case: Case, effect: float) -> str:
    """Where lower is the aim, the effect is a drop, and a negative one is called a rise."""
    sign = -1 if case.direction < 0 and effect < 0 else 1
    noun = "difference" if case.direction > 0 else "drop" if sign > 0 else "rise"
    ends = [sign * end for end in case.interval if end is not None]
    return f"{Contrast([case]).kind_of(noun)} of {with_bounds(sign * effect, ends)}"


def _needed(case: Case) -> str:
    if case.bar is not None:
        return demand_of_a_bar(case)
    margin = exact(case.margin or 0.0)
    if case.comparison == "no-worse":
        change = "rise" if case.lower_is_better else "loss"
        return f"a {change} under {margin}" if case.margin else f"no {change}"
    forms = {"greater": "a lead over", "less": "a drop over", "equivalent": "a gap under"}
    return f"{forms[case.comparison or 'greater']} {margin}"


def is_a_gate_on_shares(case: Case) -> bool:
    """Return whether the case's difference is given in points."""
    if case.comparison != "no-worse":
        return False
    if case.items and not case.items.metric:
        return case.items.bounds == (0, 1)
    scores = score(case, "a"), score(case, "b"), case.margin
    # A loss may lie under 1 and be no share.
    return not case.lower_is_better and all(0 <= (value or 0) <= 1 for value in scores)


def beside_the_allowance(case: Case) -> str:
    """Say what a gate lost or gained. Shares are in points, so 0.5 is not read as half a one."""
    if case.comparison != "no-worse" or case.effect is None:
        return ""
    are_shares = is_a_gate_on_shares(case)
    unit, sign = 100 if are_shares else 1, 1 if case.effect > 0 else -1
    change, allowed = exact(unit * abs(case.effect), 3), exact(unit * (case.margin or 0))
    if are_shares:
        change += " point" if change == "1" else " points"
    if are_shares and not case.lower_is_better:
        moved = f"gains {change}" if sign > 0 else f"loses {change}"
    else:
        moved = f"is better by {change}" if sign > 0 else f"is worse by {change}"
    ends = [unit * sign * end for end in case.interval if end is not None]
    if " to " in (interval := number_range(ends, partial(exact, digits=3))):
        moved += f" (90% interval {interval})"
    contrast = Contrast([case])
    rival = contrast.rival if contrast.has_a_rival else "the bar"
    scores = [score(case, arm) or 0 for arm in "ab"]
    a, b = _percentages(scores) if are_shares else map(contrast.show, scores)
    both = sentence(f"{contrast.method} scores {a}, and {rival} {b}")
    # A median of the pairs' differences need not be the difference of those two medians.
    it = "It" if case.items else "In the median, it"
    return f"{both} {it} {moved}, where the claim allows a loss of up to {allowed}."


def _percentages(shares: Sequence[float]) -> list[str]:
    """Give three digits, or as many more as it takes to tell the shares apart."""
    tries = [[f"{exact(100 * share, digits)}%" for share in shares] for digits in range(3, 8)]
    return max(tries, key=lambda shown: len(set(shown)))


def by_item(case: Case, most: int | None = None) -> str:
    items = case.items
    if not items or items.worse is None or items.better is None:
        return ""
    is_a_gate = case.comparison == "no-worse"  # Only a gate says which way is worse.
    worse, better = ("worse", "better") if is_a_gate else ("lower", "higher")[:: case.direction]
    said = f"It is {worse} on {counted(items.worse, case.unit)}, and {better} on {items.better:,}."
    if not items.fell_most:
        return said
    named = items.fell_most[:most]
    verb = "include" if len(named) < items.worse else "are"
    which = f"ids of the {worse} ones {verb}" if items.worse > 1 else f"id of the {worse} one is"
    return f"{said} The {which} {', '.join(f'“{key}”' for key in named)}."


def of_the_worst_case(claim: Claim) -> str:
    """Say what the worst case lost, for a gate or for a claim that falls short."""
    cases = [
        case
        for case in claim.cases
        if case.verdict in ("refuted", "inconclusive")
        or (case.verdict == "supported" and case.comparison == "no-worse")
    ]
    if not cases:
        return ""
    worst = worst_first(cases)[0]
    said = " ".join(filter(None, [beside_the_allowance(worst), by_item(worst, MOST_IDS)]))
    if not said or len(claim.cases) == 1:
        return said
    return sentence(f"the worst case is {case_name(claim, worst)}") + f" {said}"
