"""Sentences generated from results."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from discover.report.replicates import has_its_own
from discover.verdicts.cells import Cell
from discover.verdicts.kinds import recorded_verdicts
from discover.verdicts.results import Claim, Results

VERBS = {
    "error": "broke",
    "refuted": "fails",
    "void": "void",
    "not-run": "not run",
    "inconclusive": "undecided",
    "supported": "holds",
}


def number(value: object) -> str:
    """Three decimals where that shows the value, and text as it is."""
    if value is None:
        return "–"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if isinstance(value, int) or (abs(value) >= 2 and abs(value) < 1e9 and value == int(value)):
        text = f"{int(value):,}"
    else:
        text = f"{value:.3f}" if value == 0 or 0.001 <= abs(value) < 1e6 else f"{value:.2g}"
    return text.replace("-", "−")


def number_range(values: Sequence[float]) -> str:
    """As in "0.100 to 0.300", or one number where both ends print alike."""
    ends = (min(values), max(values)) if values else ()
    return " to ".join(dict.fromkeys(map(number, ends)))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


class Label(NamedTuple):
    """One parameter of a cell, in words."""

    text: str
    is_rival: bool  # It then begins with "against", and needs no "on" in front


def _labels(cell: Cell) -> list[Label]:
    """Words speak for themselves. A number needs its parameter's name, and so does a rival."""
    labels = []
    for name, value in cell.params.items():
        is_rival = name == "against"
        text = value if isinstance(value, str) and not is_rival else f"{name} {value}"
        labels.append(Label(text, is_rival))
    return labels


def cell_name(cell: Cell) -> str:
    return ", ".join(label.text for label in _labels(cell))


def _handles(cell: Cell) -> list[tuple[Label, ...]]:
    """Ways to name a cell, shortest first: one of its values, two of them, or all."""
    labels = _labels(cell)
    return [*combinations(labels, 1), *combinations(labels, 2), tuple(labels)]


def _shortest_handles(chosen: Sequence[Cell], cells: Sequence[Cell]) -> list[tuple[Label, ...]]:
    """A value or two stand for the chosen cells, where that covers no other cell."""
    chosen_ids = set(map(id, chosen))
    others = [cell for cell in cells if id(cell) not in chosen_ids]
    taken = {frozenset(handle) for cell in others for handle in _handles(cell)}
    shortest = []
    for cell in chosen:
        *short, whole = _handles(cell)
        shortest.append(next((way for way in short if frozenset(way) not in taken), whole))
    return list(dict.fromkeys(shortest))


def where(chosen: Sequence[Cell], cells: Sequence[Cell], most: int) -> str:
    """As in "on copy, sort" or "against noise", with at most `most` names."""
    handles = [handle for handle in _shortest_handles(chosen, cells) if handle]
    names = ["/".join(label.text for label in handle) for handle in handles]
    if not names:
        return ""
    if len(names) > most:
        return f"on {len(chosen)} cells, such as {', '.join(names[: max(1, most - 1)])}"
    return ("" if handles[0][0].is_rival else "on ") + ", ".join(names)


def finding(claim: Claim, most: int = 8) -> str:
    """As in "fails on interleave; holds on reverse"."""
    cells = claim.cells
    if len(cells) == 1 and not cells[0].params:
        return ""
    phrases = [tally(claim)] if tally(claim) else []
    for verdict, verb in VERBS.items():
        chosen = [cell for cell in cells if cell.verdict == verdict]
        if verdict == "supported" and tally(claim):
            continue
        if len(chosen) == len(cells) and any(len(cell.params) > 1 for cell in cells[1:]):
            phrases.append(f"{verb} on all {len(cells)} cells")
        elif chosen:
            phrases.append(f"{verb} {where(chosen, cells, most)}")
    return "; ".join(phrases)


def status(claim: Claim) -> str:
    """What its badge says: its standing, or in a file from the first release its verdict."""
    ran = any(cell.verdict != "not-run" for cell in claim.cells)
    return (ran and claim.standing) or claim.verdict


def tally(claim: Claim) -> str:
    """As in "holds in 10 of 12", where the standing alone would hide that."""
    supported = sum(cell.verdict == "supported" for cell in claim.cells)
    if not claim.standing or not 0 < supported < len(claim.cells):
        return ""
    claimed = f", and {claim.at_least} were claimed" if claim.at_least else ""
    return f"holds in {supported} of {len(claim.cells)}{claimed}"


def standing_with_counts(claim: Claim) -> str:
    if not tally(claim):
        return str(claim.standing)
    return tally(claim) if claim.standing == "holds" else f"{claim.standing}: {tally(claim)}"


def advice(claim: Claim) -> str:
    """How many seeds would decide its undecided cells."""
    undecided = [cell for cell in claim.cells if cell.verdict == "inconclusive" and cell.rule]
    if not undecided:
        return ""
    hardest = max(undecided, key=lambda cell: cell.seeds_to_decide or math.inf)
    if len(claim.cells) == 1:
        return f"Undecided: {hardest.reason}."
    which = "The one undecided cell" if len(undecided) == 1 else "The hardest undecided cell"
    return f"{which} ({cell_name(hardest)}): {hardest.reason}."


def replicates_used(claim: Claim, results: Results) -> str:
    """As in "on 5 to 20 seeds", where its cells did not all have the run's own."""
    cells = [cell for cell in claim.cells if cell.rule]
    if not any(has_its_own(cell, results) for cell in cells):
        return ""
    if len(cells) == 1:
        return f"on {runs_of(cells[0], results.replicate)}"
    return f"on {number_range([len(cell.a) for cell in cells])} {results.replicate}s a cell"


def runs_of(cell: Cell, replicate: str) -> str:
    """As in "15 seeds, 1 missing"."""
    if cell.is_unpaired and cell.bar is None:
        runs = f"{len(cell.a)} and {len(cell.b)} independent runs"
    else:
        runs = counted(len(cell.per_seed), replicate if cell.seeds or not cell.a else "run")
    missing = (*cell.a, *cell.b).count(None)
    return runs + (f", {missing} missing" if missing else "")


def record_remark(claim: Claim) -> str:
    """What a reader should know about the recorded verdict, if anything."""
    records = recorded_verdicts(claim.recorded)
    if claim.verdict == "not-run" or records in ((), (claim.verdict,)):
        return ""
    varies = ": it varies with the seeds" if "inconclusive" in records else ""
    return f"recorded as {' or '.join(records)}{varies}"


@dataclass(frozen=True)
class Refutation:
    where: str
    text: str
    why: str


def refutations(claim: Claim, replicate: str) -> list[Refutation]:
    """What would refute the claim: one entry for each kind of comparison that its cells make."""
    kinds: dict[object, list[Cell]] = {}
    for cell in claim.cells:
        if cell.margin is not None:
            terms = cell.what, cell.comparison, cell.margin, cell.why, cell.is_unpaired
            kinds.setdefault(terms, []).append(cell)
    entries = []
    for cells in kinds.values():
        place = where(cells, claim.cells, 4) if len(kinds) > 1 else ""
        entries.append(Refutation(place, _refuted_if(cells[0], replicate), cells[0].why))
    return entries


def _refuted_if(cell: Cell, replicate: str) -> str:
    effect = f"the effect ({cell.what})" if cell.what else "the effect"
    side = "or more in size" if cell.comparison == "equivalent" else "or less"
    bound = f"{threshold(cell):g}".replace("-", "−")
    if cell.is_unpaired:
        return f"the runs show, significantly, that {effect} is {bound} {side}."
    return f"{effect} is {bound} {side} on significantly many {replicate}s."


def threshold(cell: Cell) -> float:
    """What the effect must be above, or for an equivalence what its size must be under."""
    margin = cell.margin or 0.0
    return 0.0 - margin if cell.comparison == "no-worse" else margin
