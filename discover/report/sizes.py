"""How large a claim's effects are on one scale, in a short phrase."""

from collections.abc import Sequence
from dataclasses import dataclass

from discover.report.cases import case_name, where
from discover.report.contrasts import Contrast, demand_of_a_bar
from discover.report.text import counted, exact, number_range, sentence, with_bounds
from discover.stats.cases import Case
from discover.stats.results import Claim

FEW_CASES = 3  # So many are named, each with its scores. More get one range.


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
