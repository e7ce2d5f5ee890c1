"""How a claim's controls went: where each failed, on which seeds, at what value and bar."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from discover.report import basis
from discover.report.cases import where
from discover.report.numbers import counted, listed, number_range
from discover.report.replicates import MOST_NAMED, is_by_seed, replicates
from discover.verdicts.cells import Cell, Control
from discover.verdicts.exhibits import Json
from discover.verdicts.keys import plural
from discover.verdicts.results import Claim, Results

MOST_CONTROLS = 8
STATES = {"failed": "✗ Failed", "held": "✓ Met", "muted": "Did not apply"}


@dataclass(frozen=True)
class _Reading:
    """Of one seed, or of a whole case."""

    cell: Cell
    seed: str
    state: str
    values: list[float]
    bars: list[float]


@dataclass(frozen=True)
class Outcome:
    state: str  # A class of the style sheet
    text: str


@dataclass(frozen=True)
class Check:
    """One control, in all the cases that have it."""

    why: str
    outcome: Outcome
    by_case: dict[int, Outcome]  # By the case's identity

    def of(self, cell: Cell) -> Outcome | None:
        return self.by_case.get(id(cell))


def _numbers(values: Json) -> list[float]:
    values = list(values.values()) if isinstance(values, dict) else values
    values = values if isinstance(values, list) else [values]
    return [value for value in values if isinstance(value, int | float)]


def _of_a_seed(values: Json, seeds: Sequence[str], number: int) -> list[float]:
    if isinstance(values, dict) and values.keys() == set(seeds):
        return _numbers(values[seeds[number]])
    is_aligned = isinstance(values, list) and len(values) == len(seeds)
    return _numbers(values[number] if is_aligned else values)


def _state(held: bool, applies: bool) -> str:
    return "muted" if not applies else "held" if held else "failed"


def _readings(cell: Cell, control: Control, results: Results) -> Iterator[_Reading]:
    if not is_by_seed(control, cell):
        state = _state(control.held, any(control.applies or [True]))
        yield _Reading(cell, "", state, _numbers(control.values), _numbers(control.bar))
        return
    seeds = [str(row.name) for row in replicates(cell, results)]
    applies = control.applies or [True] * len(seeds)
    for n, (seed, held) in enumerate(zip(seeds, control.per_seed, strict=True)):
        values, bars = (_of_a_seed(given, seeds, n) for given in (control.values, control.bar))
        yield _Reading(cell, seed, _state(held, applies[n]), values, bars)


def _cells(readings: Sequence[_Reading]) -> list[Cell]:
    return list({id(reading.cell): reading.cell for reading in readings}.values())


def _outcome(claim: Claim, readings: Sequence[_Reading], results: Results) -> Outcome:
    """The worst state, with the values of the readings that have it."""
    state = next(state for state in STATES if any(one.state == state for one in readings))
    chosen = [reading for reading in readings if reading.state == state]
    cells, every_cell = _cells(chosen), _cells(readings)
    parts = [STATES[state]]
    if len(cells) < len(every_cell):
        parts[0] += (
            f" in {len(cells)} of {counted(len(every_cell), 'case')} ({where(claim, cells)})"
        )
    elif len(cells) > 1 and state == "failed":
        parts[0] += f" in all {len(cells):,} cases"
    ids = set(map(id, cells))
    if len(chosen) < sum(id(reading.cell) in ids for reading in readings):
        seeds = list(dict.fromkeys(reading.seed for reading in chosen))
        unit = basis.unit(cells[0], results)
        names = [*seeds[:MOST_NAMED], *["others"] * (len(seeds) > MOST_NAMED)]
        if len(cells) == 1 or state == "failed":
            parts.append(f"on {unit if len(seeds) == 1 else plural(unit)} {listed(names)}")
    if state != "muted" and (values := [x for reading in chosen for x in reading.values]):
        parts.append(f"at {number_range(values)}")
    if state != "muted" and (bars := [x for reading in chosen for x in reading.bars]):
        parts.append(f"with the bar at {number_range(bars)}")
    elsewhere = " Elsewhere it did not apply." * (state == "held" and len(chosen) < len(readings))
    return Outcome(state, f"{', '.join(parts)}.{elsewhere}")


def checks(claim: Claim, shown: Sequence[Cell], results: Results) -> list[Check]:
    """Each control once. Of very many, those that failed."""
    uses: dict[str, list[_Reading]] = defaultdict(list)
    for cell in claim.cells:
        for control in cell.controls:
            uses[control.why] += _readings(cell, control, results)
    names = list(uses)
    if len(names) > MOST_CONTROLS:
        names.sort(key=lambda why: all(reading.state != "failed" for reading in uses[why]))
    found = []
    for why in names[:MOST_CONTROLS]:
        own = {id(cell): [one for one in uses[why] if one.cell is cell] for cell in shown}
        by_case = {key: _outcome(claim, its, results) for key, its in own.items() if its}
        found.append(Check(why, _outcome(claim, uses[why], results), by_case))
    return found


def count(claim: Claim) -> int:
    return len({control.why for cell in claim.cells for control in cell.controls})
