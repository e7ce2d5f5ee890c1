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
    """A control that is not by seed fails on every row."""
    failed = [control for control in cell.controls if not control.held]
    rows = []
    for number, row in enumerate(_values(cell, results)):
        its_own = [c.why for c in failed if not is_by_seed(c, cell) or not c.per_seed[number]]
        rows.append(replace(row, failed=tuple(its_own)))
    return rows


def is_by_seed(control: Control, cell: Cell) -> bool:
    """Whether it has a flag for each row. Of independent runs, it does not say which arm's."""
    return not cell.items and 0 < len(control.per_seed) == len(cell.per_seed)


def _values(cell: Cell, results: Results) -> list[Replicate]:
    if cell.items and not cell.seeds and not cell.b_seeds:  # Only the means are stored.
        ideal = average(cell.ideal)
        return [Replicate(f"mean of {cell.items.count}", cell.a[0], cell.b[0], ideal, cell.effect)]
    if cell.per_seed:
        names: Sequence[int | str] = cell.seeds if cell.rule else results.seeds
        columns = map(_shown, (cell.a, cell.b, cell.ideal, cell.per_seed))
        rows = zip_longest(names[: len(cell.per_seed)], *columns)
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
    found = [(cell, _alike(cell, results)) for cell in claim.cells if not (cell.unit or cell.items)]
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


def _alike(cell: Cell, results: Results) -> list[str]:
    """Name the largest group of replicates that have the same values."""
    groups = defaultdict(list)
    for row in _values(cell, results):
        if row.name is not None and isinstance(row.a, float | int):
            groups[row.a, row.b].append(str(row.name))
    return max(groups.values(), key=len, default=[])
