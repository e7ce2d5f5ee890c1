"""Every value that a case compared, a row for each replicate."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import starmap, zip_longest

from discover.report.cases import case_name
from discover.report.contrasts import average
from discover.report.text import counted, first_of, listed
from discover.stats.cases import Case, Control
from discover.stats.keys import plural
from discover.stats.outcome import PerSeed
from discover.stats.results import Claim, Results

MISSING = "missing"  # A run that diverged, or was not made
MOST_ROWS = 50  # Of a case, on the page
MOST_NAMED = 5
Shown = float | str | None  # None where the case has no such value


@dataclass(frozen=True)
class Replicate:
    name: int | str | None
    a: Shown = None
    b: Shown = None
    ideal: Shown = None
    effect: Shown = None
    failed: tuple[str, ...] = ()  # Controls


def replicates(case: Case, results: Results) -> list[Replicate]:
    rows = _values(case)
    failed = [
        _on_rows(control, case, results, rows) for control in case.controls if not control.held
    ]
    return [
        replace(row, failed=tuple(filter(None, (texts[number] for texts in failed))))
        for number, row in enumerate(rows)
    ]


def names_of_flags(control: Control, case: Case, results: Results) -> Sequence[int | str]:
    """Name a control's flags, if that is known. A plain list may be of either arm, or of items."""
    names = control.keys or (() if case.is_unpaired else case.seeds if case.rule else results.seeds)
    return names if len(names) == len(control.per_seed) else ()


def _on_rows(control: Control, case: Case, results: Results, rows: list[Replicate]) -> list[str]:
    """A failure that is no one row's is on them all, with its count."""
    flags = control.per_seed
    if not any(flags):
        return [control.why] * len(rows)
    names = names_of_flags(control, case, results)
    failing = {name for name, held in zip(names, flags, strict=False) if not held}
    if not failing or sum(row.name in failing for row in rows) != len(failing):
        return [f"{control.why} (on {flags.count(False):,} of {len(flags):,})"] * len(rows)
    return [control.why if row.name in failing else "" for row in rows]


def _values(case: Case) -> list[Replicate]:
    if case.items and not case.seeds and not case.b_seeds:  # Only the means are stored.
        name, ideal = f"{case.items.metric or 'mean'} of {case.items.count}", average(case.ideal)
        return [Replicate(name, case.a[0], case.b[0], ideal, case.effect)]
    if case.per_seed:
        columns = map(_shown, (case.a, case.b, case.ideal, case.per_seed))
        rows = zip_longest(case.seeds, *columns)
        return list(starmap(Replicate, rows))
    # Independent runs are not paired, so no row has two of them.
    return [
        *(Replicate(name, a=a) for name, a in zip_longest(case.seeds, _shown(case.a))),
        *(Replicate(name, b=b) for name, b in zip_longest(case.b_seeds, _shown(case.b))),
        *(Replicate(None, ideal=ideal) for ideal in _shown(case.ideal)),
    ]


def _shown(values: PerSeed) -> list[float | str]:
    return [MISSING if value is None else value for value in values]


def has_its_own(case: Case, results: Results) -> bool:
    """Return whether the case was weighed on other replicates than the run's."""
    is_other = bool(case.unit) or not case.per_seed or list(case.seeds) != results.seeds
    return bool(case.rule) and is_other


def identical(claim: Claim, results: Results) -> str:
    """Point out the seeds whose values all equal another's. Only the reader can tell why."""
    found = [(case, _alike(case)) for case in claim.cases if not (case.unit or case.items)]
    found = [(case, names) for case, names in found if len(names) > 1]
    if not found:
        return ""
    case, names = max(found, key=lambda pair: len(pair[1]))
    shown = first_of(names, MOST_NAMED)
    place = f" for {case_name(claim, case)}" if case.params else ""
    others = f", and some do in {counted(len(found) - 1, 'other case')}" if found[1:] else ""
    return (
        f"{plural(results.replicate).capitalize()} {listed(shown)} give identical values{place}"
        f"{others}. A perfect score or a small test set can do that, and so can one random draw "
        "that is counted several times."
    )


def _alike(case: Case) -> list[str]:
    """Name the largest group of replicates that have the same values."""
    groups = defaultdict(list)
    for row in _values(case):
        if row.name is not None and isinstance(row.a, float | int):
            groups[row.a, row.b].append(str(row.name))
    return max(groups.values(), key=len, default=[])
