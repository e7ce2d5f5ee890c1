"""Join the exhibits of one kind and title across cells. What cells repeat appears once."""

import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from msgspec.structs import replace

from discover.report.wording import cell_name
from discover.verdicts.cells import Cell
from discover.verdicts.exhibits import Curve, Exhibit, Heatmap, Json, Note, Points, Table, Values
from discover.verdicts.results import Claim

T = TypeVar("T")


@dataclass(frozen=True)
class Grid:
    """Named rows of medians: the values of each cell, or a heat map."""

    title: str
    rows: list[tuple[str, dict[str, float | None]]]
    shaded: bool

    @property
    def columns(self) -> list[str]:
        return columns(row for _, row in self.rows)

    @property
    def span(self) -> tuple[float, float]:
        """From 0 to 1 wherever the values allow, so that maps can be compared."""
        values = [0.0, 1.0, *(value or 0.0 for _, row in self.rows for value in row.values())]
        return min(values), max(values)


Joined = Note | Table | Curve | Points | Grid


def kind(exhibit: Joined) -> str:
    return type(exhibit).__name__.lower()


def columns(rows: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row))


def shade(value: float | None, span: tuple[float, float]) -> float:
    """A heat map's opacity."""
    low, high = span
    return 0.0 if value is None else round(0.55 * (value - low) / (high - low), 3)


def exhibits(claims: Sequence[Claim], appendix: bool = False) -> list[Joined]:
    alike: dict[object, list[tuple[Cell, Exhibit]]] = {}
    for cell in (cell for claim in claims for cell in claim.cells):
        for exhibit in cell.exhibits:
            if bool(isinstance(exhibit, Table) and exhibit.appendix) == appendix:
                alike.setdefault((type(exhibit), exhibit.title), []).append((cell, exhibit))
    return list(map(_joined, alike.values()))


def _joined(members: list[tuple[Cell, Exhibit]]) -> Joined:
    _, first = members[0]
    if isinstance(first, Note):
        return first
    pieces = _without_repeats(_pieces(cell, exhibit) for cell, exhibit in members)
    if isinstance(first, Table):
        return replace(first, rows=pieces)
    if isinstance(first, Curve):
        return replace(first, series=pieces)
    if isinstance(first, Points):
        return replace(first, points=pieces)
    rows = [(label, _medians(row)) for label, row in pieces]
    return Grid(first.title, rows, shaded=isinstance(first, Heatmap))


def _pieces(cell: Cell, exhibit: Exhibit) -> Sequence[Json]:
    match exhibit:
        case Values():
            return [(cell_name(cell), exhibit.named)]
        case Heatmap():
            return list(exhibit.rows.items())
        case Table():
            return exhibit.rows
        case Curve():
            return exhibit.series
        case Points():
            return exhibit.points
    return []


def _without_repeats(pieces_by_cell: Iterable[Sequence[T]]) -> list[T]:
    kept: dict[tuple[str, int], T] = {}
    for pieces in pieces_by_cell:
        copies: Counter[str] = Counter()  # Equal rows within one table are all meant.
        for piece in pieces:
            text = repr(piece)
            copies[text] += 1
            kept[text, copies[text]] = piece
    return list(kept.values())


def _medians(row: dict[str, Json]) -> dict[str, float | None]:
    """None where any value is missing: a median of the rest would look better than the run was."""
    medians = {}
    for column, values in row.items():
        listed = values if isinstance(values, list) else [values]
        whole = bool(listed) and all(isinstance(value, int | float) for value in listed)
        medians[column] = statistics.median(listed) if whole else None
    return medians
