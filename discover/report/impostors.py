"""A claim's impostors, each with what it scored in all the cases that it was run in."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from discover.report.contrasts import average, typical
from discover.report.numbers import number_range, sentence
from discover.verdicts.cells import Cell, Impostor

MOST_IMPOSTORS = 6  # Of one claim, on a page


def score(cell: Cell, impostor: Impostor, arm: str = "a") -> float | None:
    """Of `a` or `b`, taken as the case's own is."""
    return (average if cell.items else typical)(getattr(impostor, arm))


@dataclass(frozen=True)
class Record:
    name: str
    admitted: bool
    runs: list[tuple[Cell, Impostor]] = field(default_factory=list)

    @property
    def passes(self) -> int:
        return sum(impostor.passes for _, impostor in self.runs)

    def scores(self, arm: str = "a") -> list[float | None]:
        return [score(cell, impostor, arm) for cell, impostor in self.runs]

    def of(self, cell: Cell) -> Impostor | None:
        return next((impostor for case, impostor in self.runs if case is cell), None)

    @property
    def outcome(self) -> str:
        if not self.passes:
            return "fails"
        cases = f" in {self.passes:,} of {len(self.runs):,} cases" * (self.passes < len(self.runs))
        too = " too" * any(cell.verdict == "supported" for cell, _ in self.runs)
        return f"passes{too}{cases}"

    @property
    def in_words(self) -> str:
        text = f"{self.name} {self.outcome}, with {number_range(self.scores())}"
        if all(cell.bar is None for cell, _ in self.runs):
            text += f" against {number_range(self.scores('b'))}"
        stops = [impostor.stopped_by for _, impostor in self.runs]
        return sentence(f"{text}: {stops[0]}" if all(stops) else text)


def records(cells: Sequence[Cell]) -> list[Record]:
    found: dict[tuple[str, bool], Record] = {}
    for cell in cells:
        for impostor in cell.impostors:
            key = impostor.name, impostor.admitted
            found.setdefault(key, Record(*key)).runs.append((cell, impostor))
    return list(found.values())[:MOST_IMPOSTORS]


def passing(cells: Sequence[Cell]) -> list[str]:
    """What must be said wherever the claim's own score is."""
    found = [record for record in records(cells) if record.passes]
    return [sentence(f"{record.name} {record.outcome}") for record in found]
