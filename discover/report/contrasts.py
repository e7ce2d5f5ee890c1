"""The two arms that cases compare. Cases on one scale share a sentence and a figure."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

from discover.report.cases import RIVAL
from discover.report.numbers import counted, exact, number_range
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


def threshold(cell: Cell) -> float:
    """What the effect must be above, or for an equivalence what its size must be under."""
    margin = cell.margin or 0.0
    return 0.0 - margin if cell.comparison == "no-worse" else margin


def pass_marks(cell: Cell) -> list[float]:
    """Where the first arm must get to, on its own scale. An equivalence has two."""
    rival = score(cell, "b") or 0.0
    if cell.comparison == "equivalent":
        return [rival - threshold(cell), rival + threshold(cell)]
    return [rival + (cell.direction if cell.a else 1) * threshold(cell)]


def demand(cell: Cell) -> str:
    """What the claim needs of the difference, as in "over 0.05"."""
    bound = exact(threshold(cell))
    return f"under {bound} either way" if cell.comparison == "equivalent" else f"over {bound}"


def demand_of_a_bar(cell: Cell) -> str:
    """The same, on the scale of the first arm."""
    marks = list(map(exact, pass_marks(cell)))
    if cell.comparison == "equivalent":
        return f"between {marks[0]} and {marks[1]}"
    return f"{'under' if cell.direction < 0 else 'over'} {marks[0]}"


def bounds(cell: Cell, of_the_first_arm: bool) -> str:
    """Of the effect or, against a bar, of the arm itself."""
    if None in cell.interval:
        return "unbounded"
    return number_range(interval_of_the_first_arm(cell) if of_the_first_arm else cell.interval)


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
    def has_arms(self) -> bool:
        """A file from the first release has only their differences."""
        return bool(self.first.a)

    @property
    def has_a_rival(self) -> bool:
        return self.has_arms and self.first.bar is None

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
    def difference(self) -> str:
        """What the effect is, in words."""
        arms = [self.method, self.rival if self.has_a_rival else "the bar"]
        order = self.first.direction
        return self.first.what or (" − ".join(arms[::order]) if self.has_arms else "the effect")

    @property
    def columns(self) -> dict[str, str]:
        """The fields of a replicate that these cases have, with their names."""
        names = {"a": self.method, "b": self.rival, "ideal": "the ideal", "effect": "difference"}
        has = self.has_arms, self.has_a_rival, self.has_an_ideal, bool(self.first.per_seed)
        return dict(compress(names.items(), has))

    def scores(self, arm: str) -> list[float | None]:
        """One for each case, of `a`, `b`, `ideal` or `effect`."""
        if arm == "effect":
            return [cell.effect for cell in self.cells]
        return [score(cell, arm) for cell in self.cells]

    @property
    def needed(self) -> str:
        say = demand_of_a_bar if self.has_arms and not self.has_a_rival else demand
        demands = list(dict.fromkeys(map(say, self.cells)))
        return " or ".join(demands) if len(demands) < 3 else "each case's own margin"

    @property
    def in_words(self) -> str:
        if self.has_a_rival and self.first.lower_is_better:
            allowed = number_range((cell.margin for cell in self.cells), exact)
            return f"{self.measured}, where the claim allows a rise of under {allowed}"
        is_less = self.has_a_rival and self.first.comparison == "less"
        return f"{self.measured}, where the claim needs {'a drop of ' * is_less}{self.needed}"

    @property
    def measured(self) -> str:
        """Ranges are over the cases."""
        a, b, effect = (number_range(self.scores(arm)) for arm in ("a", "b", "effect"))
        scale = self.first.scale
        if not self.has_arms:
            what = f" ({self.first.what})" if self.first.what else ""
            text = f"the effect{what} is {effect}"
        elif not self.has_a_rival:
            text = f"{scale} is {a}" if scale else f"{self.method} scores {a}"
        else:
            if scale:
                text = f"{scale} is {a} for {self.method} and {b} for {self.rival}"
            else:
                text = f"{self.method} scores {a} and {self.rival} {b}"
            text += f", {self._gap}"
        missing = sum((*cell.a, *cell.b).count(None) for cell in self.cells)
        gaps = f" ({counted(missing, 'run')} missing)" if missing else ""
        return text + gaps

    @property
    def _gap(self) -> str:
        effects = [effect for effect in self.scores("effect") if effect is not None]
        if self.first.direction > 0:
            return f"a difference of {number_range(effects)}"
        if effects and max(effects) < 0:
            return f"so higher by {number_range(-effect for effect in effects)}"
        return f"so lower by {number_range(effects)}"


def contrasts(cells: Sequence[Cell]) -> list[Contrast]:
    alike: dict[object, list[Cell]] = {}
    for cell in cells:
        if cell.is_weighed:
            scale = cell.scale, cell.what, cell.unit, cell.items is None
            test = cell.comparison, cell.direction, cell.bar is None, cell.is_unpaired
            alike.setdefault((scale, test), []).append(cell)
    return list(map(Contrast, alike.values()))
