"""Every value that a cell compared, a row for each replicate."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import starmap, zip_longest

from discover.report.cases import case_name
from discover.report.contrasts import average
from discover.report.numbers import counted, listed
from discover.verdicts.cells import Cell, Control, Values
from discover.verdicts.keys import plural
from discover.verdicts.results import Claim, Results

MISSING = "missing"  # A run that diverged, or was not made
MOST_ROWS = 50  # Of a case, on the page
MOST_NAMED = 5
Entry = float | str | None  # None where the cell has no such value


@dataclass(frozen=True)
class Replicate:
    name: int | str | None
    a: Entry = None
    b: Entry = None
    ideal: Entry = None
    effect: Entry = None
    failed: tuple[str, ...] = ()  # Controls


def replicates(cell: Cell, results: Results) -> list[Replicate]:
    rows = _values(cell)
    failed = [
        _on_rows(control, cell, results, rows) for control in cell.controls if not control.held
    ]
    return [
        replace(row, failed=tuple(filter(None, (texts[number] for texts in failed))))
        for number, row in enumerate(rows)
    ]


def names_of_flags(control: Control, cell: Cell, results: Results) -> Sequence[int | str]:
    """Empty where it is unknown whose they are: a plain list may be of either arm, or of items."""
    names = control.keys or (() if cell.is_unpaired else cell.seeds if cell.rule else results.seeds)
    return names if len(names) == len(control.per_seed) else ()


def _on_rows(control: Control, cell: Cell, results: Results, rows: list[Replicate]) -> list[str]:
    """A failure that is no one row's is on them all, with its count."""
    flags = control.per_seed
    if not any(flags):
        return [control.why] * len(rows)
    names = names_of_flags(control, cell, results)
    failing = {name for name, held in zip(names, flags, strict=False) if not held}
    if not failing or sum(row.name in failing for row in rows) != len(failing):
        return [f"{control.why} (on {flags.count(False):,} of {len(flags):,})"] * len(rows)
    return [control.why * (row.name in failing) for row in rows]


def _values(cell: Cell) -> list[Replicate]:
    if cell.items and not cell.seeds and not cell.b_seeds:  # Only the means are stored.
        name, ideal = f"{cell.items.metric or 'mean'} of {cell.items.count}", average(cell.ideal)
        return [Replicate(name, cell.a[0], cell.b[0], ideal, cell.effect)]
    if cell.per_seed:
        columns = map(_shown, (cell.a, cell.b, cell.ideal, cell.per_seed))
        rows = zip_longest(cell.seeds, *columns)
        return list(starmap(Replicate, rows))
    # Independent runs are not paired, so no row has two of them.
    return [
        *(Replicate(name, a=a) for name, a in zip_longest(cell.seeds, _shown(cell.a))),
        *(Replicate(name, b=b) for name, b in zip_longest(cell.b_seeds, _shown(cell.b))),
        *(Replicate(None, ideal=ideal) for ideal in _shown(cell.ideal)),
    ]


def _shown(values: Values) -> list[float | str]:
    return [MISSING if value is None else value for value in values]


def has_its_own(cell: Cell, results: Results) -> bool:
    """Whether it was weighed on other replicates than the run's."""
    is_other = bool(cell.unit) or not cell.per_seed or list(cell.seeds) != results.seeds
    return bool(cell.rule) and is_other


def identical(claim: Claim, results: Results) -> str:
    """Point out the seeds whose values all equal another's. Only the reader can tell why."""
    found = [(cell, _alike(cell)) for cell in claim.cells if not (cell.unit or cell.items)]
    found = [(cell, names) for cell, names in found if len(names) > 1]
    if not found:
        return ""
    cell, names = max(found, key=lambda pair: len(pair[1]))
    shown = [*names[:MOST_NAMED], *["others"] * (len(names) > MOST_NAMED)]
    place = f" for {case_name(claim, cell)}" if cell.params else ""
    others = f", and some do in {counted(len(found) - 1, 'other case')}" if found[1:] else ""
    return (
        f"{plural(results.replicate).capitalize()} {listed(shown)} give identical values{place}"
        f"{others}. A perfect score or a small test set can do that, and so can one random draw "
        "that is counted several times."
    )


def _alike(cell: Cell) -> list[str]:
    """Name the largest group of replicates that have the same values."""
    groups = defaultdict(list)
    for row in _values(cell):
        if row.name is not None and isinstance(row.a, float | int):
            groups[row.a, row.b].append(str(row.name))
    return max(groups.values(), key=len, default=[])
