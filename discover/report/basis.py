"""What a verdict rests on: its unit, how many there were, and what was estimated."""

from collections import defaultdict
from collections.abc import Sequence

from discover.report.contrasts import Contrast
from discover.report.replicates import has_its_own
from discover.report.text import counted, first_of, listed, number_range
from discover.stats.cases import Case
from discover.stats.keys import plural
from discover.stats.results import Claim, Results

MOST_KINDS = 3


def unit(case: Case, results: Results) -> str:
    if case.unit:
        return case.unit
    return results.replicate if not case.a or (case.seeds and not case.is_unpaired) else "run"


def estimates(case: Case) -> str:
    """Say what kind of number a case's scores are, in the plural."""
    if not case.items:
        return "medians"
    return "scores" if case.items.metric else "means"


def weighed(claims: Sequence[Claim]) -> list[Case]:
    return [case for claim in claims for case in claim.cases if case.is_weighed]


def uses_the_runs_seeds(results: Results) -> bool:
    cases = weighed(results.claims)
    return not cases or not all(has_its_own(case, results) and not case.looks for case in cases)


def _count(case: Case) -> int:
    return case.items.count if case.items else len(case.a)


def size(case: Case, results: Results) -> str:
    """Say what a case rests on, as in "15 seeds, 1 missing" or "500 items in 60 passages"."""
    name = unit(case, results)
    text = counted(_count(case), name)
    if case.is_unpaired and case.bar is None:
        others = case.items.b_count if case.items else len(case.b)
        text = f"{_count(case):,} and {others:,} independent {plural(name)}"
    if not case.items:
        missing = (*case.a, *case.b).count(None)
        return text + (f", {missing} missing" if missing else "")
    if case.items.clusters:
        text += f" in {counted(case.items.clusters, case.items.cluster_unit)}"
    if case.items.repeats > 1:
        text += f", each the mean of up to {case.items.repeats:,} rows"
    if counts := sorted({len(seeds) for seeds in (case.seeds, case.b_seeds) if seeds}):
        text += f", on {listed(list(map(str, counts)))} seeds"
    return text


def amounts(cases: Sequence[Case], results: Results) -> str:
    """Say what several cases rest on, as in "5 to 20 seeds or 198 items"."""
    by_unit: dict[str, list[int]] = {}
    for case in cases:
        by_unit.setdefault(unit(case, results), []).append(_count(case))
    kinds = [f"{number_range(counts)} {plural(name)}" for name, counts in by_unit.items()]
    return " or ".join(first_of(kinds, MOST_KINDS))


def in_words(claim: Claim, results: Results) -> str:
    """Say how a claim was judged, unless that was on the typical one of the run's own seeds."""
    cases = weighed([claim])
    if not any(has_its_own(case, results) or case.best_of > 1 for case in cases):
        return ""
    parts, by_estimate = [], defaultdict(list)
    for case in cases:
        estimate = f"{case.items.metric or 'the mean'} over" if case.items else "the typical one of"
        by_estimate[estimate].append(case)
    for estimate, chosen in list(by_estimate.items())[:MOST_KINDS]:
        if len(sizes := {size(case, results) for case in chosen}) == 1:
            parts.append(f"{estimate} {sizes.pop()}")
        else:
            parts.append(f"{estimate} {amounts(chosen, results)} a case")
    text = f"judged on {', or '.join(parts)}"
    if any(case.rule in ("approximate mean", "bootstrap") for case in cases):
        text += ", by an approximate test"
    if methods := [case.best_of for case in cases if case.best_of > 1]:
        text += f", and corrected for picking the best of {number_range(methods)}"
    return text


def heading(contrast: Contrast, results: Results) -> str:
    """Say what a table's numbers are, as in "Medians over the seeds, of accuracy"."""
    first = contrast.first
    over = f"{estimates(first).capitalize()} over the {plural(unit(first, results))}"
    said = f"{over}, of {first.scale}." if first.scale else f"{over}."
    if not contrast.has_a_rival:
        return said
    if first.items:
        return f"{said} The difference is {contrast.difference}."
    return (
        f"{said} The difference is {contrast.difference}. It is the "
        f"{contrast.kind_of('difference')}, and need not be the difference of the two medians."
    )
