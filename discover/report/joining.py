"""Join the exhibits of one kind and title across cases. What cases repeat appears once."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, starmap
from typing import TypeVar

from msgspec.structs import replace

from discover.report.cases import case_name, where
from discover.stats.cases import (
    Case,
    Colours,
    Curve,
    Exhibit,
    Heatmap,
    Json,
    Note,
    Points,
    Table,
    Values,
)
from discover.stats.results import Claim

T = TypeVar("T")
MOST_EXHIBITS = 20  # Of a claim
MOST_ROWS = 1000  # Of a table
MOST_BARS = 30
PARTS = ["words", "weights", "binding", "table", "rest"]


@dataclass(frozen=True)
class Grid:
    """Named rows of medians: the values of each case, or a heat map."""

    title: str
    rows: list[tuple[str, dict[str, float | None]]]
    shaded: bool
    colours: Colours | None = None  # It is then a figure too.

    @property
    def span(self) -> tuple[float, float]:
        """Run from 0 to 1 wherever the values allow, so that maps can be compared."""
        values = [0.0, 1.0, *(value or 0.0 for _, row in self.rows for value in row.values())]
        return min(values), max(values)


Joined = Note | Table | Curve | Points | Grid


def kind(exhibit: Joined) -> str:
    return type(exhibit).__name__.lower()


def columns(rows: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row))


def has_roles(value: Json) -> bool:
    """Return whether a table's entry is a sequence with a numbered role for each symbol."""
    if not isinstance(value, dict) or value.keys() != {"symbols", "roles"}:
        return False
    symbols, roles = value["symbols"], value["roles"]
    are_lists = isinstance(symbols, list) and isinstance(roles, list)
    return are_lists and len(symbols) == len(roles) and all(type(role) is int for role in roles)


def unlabelled(rows: Sequence[T]) -> list[tuple[str, T]]:
    return [("", row) for row in rows]


def whole_columns(rows: Iterable[dict[str, Json]]) -> set[str]:
    """Find the columns of counts or ranks: whole numbers that are not all 0 or 1."""
    by_column = defaultdict(list)
    for row in rows:
        for column, value in row.items():
            if isinstance(value, int | float):
                by_column[column].append(value)
    return {
        column
        for column, values in by_column.items()
        if 1 < max(values) < 1e15 and not any(value % 1 for value in values)
    }


def shade(value: float | None, span: tuple[float, float]) -> float:
    """Return a value's opacity in a heat map."""
    low, high = span
    return 0.0 if value is None else round(0.55 * (value - low) / (high - low), 3)


def exhibits(
    claims: Sequence[Claim],
    shown: Sequence[Case] = (),
    appendix: bool = False,
    most: int | None = MOST_EXHIBITS + 1,
) -> list[Joined]:
    """Join the claims' exhibits. Cases that are not `shown` add only their notes."""
    shown_ids = set(map(id, shown))
    alike: dict[object, list[tuple[Claim, Case, Exhibit]]] = {}
    for claim in claims:
        for case in claim.cases:
            for exhibit in case.exhibits:
                is_shown = not shown or id(case) in shown_ids or isinstance(exhibit, Note)
                if is_shown and bool(isinstance(exhibit, Table) and exhibit.appendix) == appendix:
                    key = type(exhibit), exhibit.title
                    alike.setdefault(key, []).append((claim, case, exhibit))
    return list(map(_joined, islice(alike.values(), most)))


def where_it_looked(claims: Sequence[Claim]) -> tuple[Claim, Curve | Grid] | None:
    """Find an audit's map of binding over its sites, or else the curve that marks its layer."""
    every = [(claim, one) for claim in claims for one in exhibits([claim])]
    maps = ((c, e) for c, e in every if c.id == "binding" and isinstance(e, Grid) and e.colours)
    curves = ((c, e) for c, e in every if isinstance(e, Curve) and e.marked)
    return next(maps, None) or next(curves, None)


def made_of(claims: Sequence[Claim]) -> Grid | None:
    """Join the leading claims' heat maps whose columns are the parts of a state."""
    grids = [
        one
        for one in exhibits([claim for claim in claims if claim.lead], most=None)
        if isinstance(one, Grid) and columns(row for _, row in one.rows) == PARTS
    ]
    small = (grid for grid in grids if len(grid.rows) <= MOST_BARS)
    return max(small, key=lambda grid: len(grid.rows), default=None)


def _with_its_cases(note: Note, claim: Claim, cases: list[Case]) -> Note:
    weighed = sum(case.is_weighed for case in claim.cases)
    if len(cases) >= weighed:
        return note
    return Note(f"In {len(cases)} of {weighed} cases ({where(claim, cases)}): {note.title}")


def _joined(members: list[tuple[Claim, Case, Exhibit]]) -> Joined:
    claim, _, first = members[0]
    if isinstance(first, Note):
        cases = {id(case): case for _, case, _ in members}
        return _with_its_cases(first, claim, list(cases.values()))
    pieces = _without_repeats(starmap(_pieces, members))
    if isinstance(first, Table):
        return replace(first, rows=pieces)
    if isinstance(first, Curve):
        return replace(first, series=pieces)
    if isinstance(first, Points):
        return replace(first, points=pieces)
    rows = [(label, _medians(row)) for label, row in pieces]
    if isinstance(first, Heatmap):
        return Grid(first.title, rows, shaded=True, colours=first.colours)
    return Grid(first.title, rows, shaded=False)


def _pieces(claim: Claim, case: Case, exhibit: Exhibit) -> Sequence[Json]:
    match exhibit:
        case Values():
            return [(case_name(claim, case), exhibit.named)]
        case Heatmap():
            return list(exhibit.rows.items())
        case Table():
            return exhibit.rows
        case Curve():
            return exhibit.series
        case Points():
            return exhibit.points
    return []


def _without_repeats(pieces_by_case: Iterable[Sequence[T]]) -> list[T]:
    kept: dict[tuple[str, int], T] = {}
    for pieces in pieces_by_case:
        copies: Counter[str] = Counter()  # Equal rows within one table are all meant.
        for piece in pieces:
            text = repr(piece)
            copies[text] += 1
            kept[text, copies[text]] = piece
    return list(kept.values())


def _medians(row: dict[str, Json]) -> dict[str, float | None]:
    """Take each column's median. Where a value is missing, that of the rest would flatter."""
    medians = {}
    for column, values in row.items():
        listed = values if isinstance(values, list) else [values]
        whole = bool(listed) and all(isinstance(value, int | float) for value in listed)
        median = statistics.median(listed) if whole else None
        is_a_count = whole and all(isinstance(value, int) for value in listed)
        medians[column] = int(median) if median and is_a_count and not median % 1 else median
    return medians
