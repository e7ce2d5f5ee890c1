"""The two arms that cases compare. Cases on one scale share a sentence and a figure."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

from discover.report.cases import RIVAL
from discover.report.numbers import exact, number, number_range, telling_apart
from discover.verdicts.cells import Cell, Values


def typical(values: Values) -> float | None:
    """The median of the runs that finished. Wherever it is shown, the missing ones are counted."""
    known = [value for value in values if value is not None]
    return statistics.median(known) if known else None


def score(cell: Cell, arm: str) -> float | None:
    """Of `a`, `b` or `ideal`, as the verdict took it: the mean over items, or else the median."""
    return average(getattr(cell, arm)) if cell.items else typical(getattr(cell, arm))


def average(values: Values) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None


def pass_marks(cell: Cell) -> list[float]:
    """Where the first arm must get to, on its own scale. An equivalence has two."""
    rival = score(cell, "b") or 0.0
    if cell.comparison == "equivalent":
        return [rival - cell.threshold, rival + cell.threshold]
    return [rival + cell.direction * cell.threshold]


def demand(cell: Cell) -> str:
    """What the claim needs of the difference, as in "over 0.05"."""
    bound = exact(cell.threshold)
    return f"under {bound} either way" if cell.comparison == "equivalent" else f"over {bound}"


def demand_of_a_bar(cell: Cell) -> str:
    """The same, on the scale of the first arm."""
    marks = list(map(exact, pass_marks(cell)))
    if cell.comparison == "equivalent":
        return f"between {marks[0]} and {marks[1]}"
    return f"{'under' if cell.direction < 0 else 'over'} {marks[0]}"


def bounds(cell: Cell, of_the_first_arm: bool, show: Callable[[float], str] = number) -> str:
    """Of the effect or, against a bar, of the arm itself."""
    if None in cell.interval:
        return "unbounded"
    return number_range(
        interval_of_the_first_arm(cell) if of_the_first_arm else cell.interval, show
    )


def chance(cell: Cell) -> str:
    """The p-value of a refutation where there is one, and else that of support."""
    if cell.verdict == "refuted" or (cell.p_refute or 0.0) <= (cell.alpha or 0.05):
        return f"{'too few' if cell.per_seed else 'short'}, p = {cell.p_refute:.2g}"
    return f"p = {cell.p_value:.2g}"


def interval_of_the_first_arm(cell: Cell) -> list[float]:
    """The effect's, laid off from the rival's score."""
    rival = score(cell, "b") or 0.0
    return [rival + cell.direction * end for end in cell.interval if end is not None]


@dataclass(frozen=True)
class Contrast:
    cells: Sequence[Cell]

    @property
    def first(self) -> Cell:
        return self.cells[0]

    @property
    def has_a_rival(self) -> bool:
        return self.first.bar is None

    @property
    def has_replicates(self) -> bool:
        """Of items only the means are stored: one for each seed, if there were several."""
        return any(not cell.items or cell.seeds or cell.b_seeds for cell in self.cells)

    @property
    def has_an_ideal(self) -> bool:
        return any(cell.ideal for cell in self.cells)

    @property
    def method(self) -> str:
        return self._name(0) or "the method"

    @property
    def rival(self) -> str:
        return self._name(1) or "its rival"

    def _name(self, arm: int) -> str:
        """If all the cases agree on one."""
        names = {
            cell.names[arm] if arm < len(cell.names) else str(cell.params.get(RIVAL, "")) * arm
            for cell in self.cells
        }
        return names.pop() if len(names) == 1 else ""

    @property
    def _other_arm(self) -> str:
        """One number is the bar, unless a margin lies beyond it."""
        if self.has_a_rival:
            return self.rival
        return "the baseline" if any(cell.margin for cell in self.cells) else "the bar"

    @cached_property
    def show(self) -> Callable[[object], str]:
        """With the digits to see on which side of its bar each score lies."""
        return telling_apart(
            (score(cell, "a"), mark) for cell in self.cells for mark in pass_marks(cell)
        )

    @property
    def difference(self) -> str:
        """What the effect is, in words."""
        arms = [self.method, self._other_arm]
        order = self.first.direction
        return self.first.what or " − ".join(arms[::order])

    @property
    def columns(self) -> dict[str, str]:
        """The fields of a replicate that these cases have, with their names."""
        names = {
            "a": self.method,
            "b": self._other_arm,
            "ideal": "the ideal",
            "effect": "difference",
        }
        has = True, True, self.has_an_ideal, bool(self.first.per_seed)
        return dict(compress(names.items(), has))

    def scores(self, arm: str) -> list[float | None]:
        """One for each case, of `a`, `b`, `ideal` or `effect`."""
        if arm == "effect":
            return [cell.effect for cell in self.cells]
        return [score(cell, arm) for cell in self.cells]

    def kind_of(self, difference: str) -> str:
        """Only a mean can be worked out from the two scores."""
        if self.first.items:
            return difference if self.first.items.metric else f"mean {difference}"
        if self.first.is_unpaired:
            return f"median {difference} between runs"
        return f"median paired {difference}"


def contrasts(cells: Sequence[Cell]) -> list[Contrast]:
    alike: dict[object, list[Cell]] = {}
    for cell in cells:
        if cell.is_weighed:
            scale = cell.scale, cell.what, cell.unit, cell.items and cell.items.metric
            test = cell.comparison, cell.direction, cell.bar is None, cell.is_unpaired
            alike.setdefault((scale, test), []).append(cell)
    return list(map(Contrast, alike.values()))
