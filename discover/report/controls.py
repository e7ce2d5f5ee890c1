"""How a claim's controls went: where each failed, on which seeds, at what value and bar."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle

from discover.report import basis
from discover.report.cases import where
from discover.report.replicates import MOST_NAMED, names_of_flags
from discover.report.text import counted, listed, number_range, sentence, telling_apart
from discover.stats.cases import Case, Control, Json
from discover.stats.keys import plural
from discover.stats.results import Claim, Results

MOST_CONTROLS = 8
STATES = {"failed": "✗ Failed", "held": "✓ Met", "muted": "Did not apply"}


@dataclass(frozen=True)
class _Reading:
    """Of one seed, or of a whole case."""

    case: Case
    seed: str
    state: str
    values: list[float]
    bars: list[float]


@dataclass(frozen=True)
class Status:
    state: str  # A class of the style sheet
    text: str


@dataclass(frozen=True)
class Check:
    """One control, in all the cases that have it."""

    why: str
    outcome: Status
    by_case: dict[int, Status]  # By the case's identity

    def of(self, case: Case) -> Status | None:
        return self.by_case.get(id(case))


def _numbers(values: Json) -> list[float]:
    """Pick out a control's numbers. The file has text for those that are not finite."""
    values = list(values.values()) if isinstance(values, dict) else values
    values = values if isinstance(values, list) else [values]
    values = [math.nan if value in ("nan", "inf", "-inf") else value for value in values]
    return [value for value in values if isinstance(value, int | float)]


def _by_flag(values: Json, seeds: Sequence[str], first: int) -> list[list[float]]:
    """Values that are not one for each flag go with the `first` alone."""
    if isinstance(values, dict) and values.keys() == set(seeds):
        values = [values[seed] for seed in seeds]
    if isinstance(values, list) and len(values) == len(seeds):
        return list(map(_numbers, values))
    return [_numbers(values) if number == first else [] for number in range(len(seeds))]


def _state(held: bool, applies: bool) -> str:
    return "muted" if not applies else "held" if held else "failed"


def _readings(case: Case, control: Control, results: Results) -> Iterator[_Reading]:
    flags = control.per_seed or [control.held]
    seeds = list(map(str, names_of_flags(control, case, results))) or [""] * len(flags)
    states = list(map(_state, flags, control.applies or [True] * len(flags)))
    if len(set(states)) == 1:  # Then one reading is enough.
        yield _Reading(case, "", states[0], _numbers(control.values), _numbers(control.bar))
        return
    worst = states.index(min(states, key=list(STATES).index))
    values, bars = (_by_flag(given, seeds, worst) for given in (control.values, control.bar))
    yield from map(partial(_Reading, case), seeds, states, values, bars)


def _cases(readings: Sequence[_Reading]) -> list[Case]:
    return list({id(reading.case): reading.case for reading in readings}.values())


def _which_seeds(chosen: Sequence[_Reading], every: Sequence[_Reading], results: Results) -> str:
    """Name the seeds of the chosen readings, unless those are all that their cases have."""
    ids = {id(reading.case) for reading in chosen}
    count = sum(id(reading.case) in ids for reading in every)
    seeds = list(dict.fromkeys(reading.seed for reading in chosen))
    if len(chosen) == count or ("" in seeds and len(ids) > 1):
        return ""
    if "" in seeds or len(seeds) > MOST_NAMED:
        return f"on {len(chosen):,} of {count:,} values"
    case = chosen[0].case
    is_of_seeds = case.items and set(seeds) <= set(map(str, (*case.seeds, *case.b_seeds)))
    unit = "seed" if is_of_seeds else basis.unit(case, results)
    return f"on {unit if len(seeds) == 1 else plural(unit)} {listed(seeds)}"


def _outcome(claim: Claim, readings: Sequence[_Reading], total: int, results: Results) -> Status:
    """Describe the worst state, with the values of the readings that have it."""
    state = next(state for state in STATES if any(one.state == state for one in readings))
    chosen = [reading for reading in readings if reading.state == state]
    cases, head = _cases(chosen), STATES[state]
    if len(cases) < total:
        head += f" in {len(cases):,} of {counted(total, 'case')} ({where(claim, cases)})"
    elif len(cases) > 1 and state == "failed":
        head += f" in all {len(cases):,} cases"
    values = [x for reading in chosen for x in reading.values if state != "muted"]
    bars = [x for reading in chosen for x in reading.bars if state != "muted"]
    finite, bars = [*filter(math.isfinite, values)], [*filter(math.isfinite, bars)]
    show = telling_apart(
        pair
        for one in chosen
        for pair in zip(one.values, cycle(one.bars))
        if math.isfinite(sum(pair))
    )
    parts = [
        head,
        _which_seeds(chosen, readings, results) if len(cases) == 1 or state == "failed" else "",
        f"at {number_range(finite, show)}" if finite else "",
        "with a value that is not finite" if len(finite) < len(values) else "",
        f"with the bar at {number_range(bars, show)}" if bars else "",
    ]
    has_gaps = len(chosen) < len(readings) or len(cases) < total
    text = sentence(", ".join(filter(None, parts)))
    if state == "held" and has_gaps:
        return Status(state, f"{text} Elsewhere it did not apply.")
    return Status(state, text)


def checks(claim: Claim, shown: Sequence[Case], results: Results) -> list[Check]:
    """List each control once. If there are very many, those that failed come first."""
    uses: dict[str, list[_Reading]] = defaultdict(list)
    for case in claim.cases:
        for control in case.controls:
            uses[control.why] += _readings(case, control, results)
    names = list(uses)
    if len(names) > MOST_CONTROLS:
        names.sort(key=lambda why: all(reading.state != "failed" for reading in uses[why]))
    found, total = [], sum(bool(case.is_weighed or case.controls) for case in claim.cases)
    for why in names[:MOST_CONTROLS]:
        own: dict[int, list[_Reading]] = {id(case): [] for case in shown}
        for reading in uses[why]:
            own.get(id(reading.case), []).append(reading)
        by_case = {key: _outcome(claim, its, 1, results) for key, its in own.items() if its}
        found.append(Check(why, _outcome(claim, uses[why], total, results), by_case))
    return found


def count(claim: Claim) -> int:
    return len({control.why for case in claim.cases for control in case.controls})
