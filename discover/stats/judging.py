"""The verdict of one case, from its comparison, its controls and its impostors."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

from discover.stats.cases import Case, Exhibit, ImpostorResult, Json
from discover.stats.requirement import Requirement


@dataclass
class Record:
    """All that a test told its `Evidence`."""

    seeds: tuple[Any, ...]
    comparisons: list[Case] = field(default_factory=list)
    requirements: list[Requirement] = field(default_factory=list)
    covers: list[str] = field(default_factory=list)
    exhibits: list[Exhibit] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    impostors: list[tuple[str, bool, "Record"]] = field(default_factory=list)  # Name, admitted
    meets_the_margin: bool = False  # Typically, be it significant or not


def judged(record: Record, params: Mapping[str, Json] | None = None) -> Case:
    problems = list(record.problems)
    comparisons = record.comparisons
    if len(comparisons) > 1:
        problems.append(f"a case makes one comparison, and this made {len(comparisons)}")
    case = comparisons[0] if len(comparisons) == 1 else Case(verdict="error")
    controls = []
    for requirement in record.requirements:
        try:
            controls.append(requirement.control(case, record.seeds))
        except ValueError as error:
            problems.append(str(error))
    if not comparisons and all(control.held for control in controls):
        problems.append("the test weighed no evidence: call greater, less, no_worse or equivalent")
    impostors = []
    for name, admitted, of_impostor in record.impostors:
        try:
            impostors.append(_judged_impostor(name, admitted, of_impostor, case))
        except ValueError as error:
            problems.append(f"impostor({name!r}): {error}")
    case = replace(case, params=dict(params or {}), exhibits=record.exhibits)
    case = replace(case, controls=controls, impostors=impostors, covers=record.covers)
    failed = [control.why for control in controls if not control.held]
    if case.verdict == "supported":  # A test that is too easy excuses no failure.
        failed += [
            f"an impostor passes this test too ({impostor.name})"
            for impostor in impostors
            if impostor.passes and not impostor.admitted
        ]
    if not problems and not failed:
        return case
    return replace(
        case,
        verdict="error" if problems else "void",
        reason="; ".join(problems or failed),
        shortfall=None,
        seeds_to_decide=None,
    )


def _judged_impostor(name: str, admitted: bool, record: Record, subject: Case) -> ImpostorResult:
    """Judge an impostor on its typical score, so that too few seeds cannot make it fail."""
    case = judged(record)
    if case.verdict == "error":
        raise ValueError(case.reason)
    terms = attrgetter("comparison", "margin", "bar", "lower_is_better")
    if subject.is_weighed and terms(case) != terms(subject):
        raise ValueError("it must take the case's own test, with the same comparison and margin")
    failed = [control.why for control in case.controls if not control.held]
    return ImpostorResult(
        name=name,
        admitted=admitted,
        passes=record.meets_the_margin and not failed,
        stopped_by=failed[0] if failed else "",
        effect=case.effect,
        a=case.a,
        b=case.b,
    )
