"""The two arms that cases compare. Cases on one scale share a sentence and a figure."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

from discover.report.cases import RIVAL
from discover.report.text import exact, number, number_range, telling_apart
from discover.stats.cases import Case
from discover.stats.outcome import PerSeed


def typical(values: PerSeed) -> float | None:
    """Return the median of the runs that finished. The page counts the missing ones beside it."""
    known = [value for value in values if value is not None]
    return statistics.median(known) if known else None


def score(case: Case, arm: str) -> float | None:
    """Return `a`, `b` or `ideal` as the verdict took it: a mean over items, or else a median."""
    return average(getattr(case, arm)) if case.items else typical(getattr(case, arm))


def average(values: PerSeed) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None


def pass_marks(case: Case) -> list[float]:
    """Return where the first arm must get to, on its own scale. An equivalence has two marks."""
    rival = score(case, "b") or 0.0
    if case.comparison == "equivalent":
        return [rival - case.threshold, rival + case.threshold]
    return [rival + case.direction * case.threshold]


def demand(case: Case) -> str:
    """Say what the claim needs of the difference, as in "over 0.05"."""
    bound = exact(case.threshold)
    return f"under {bound} either way" if case.comparison == "equivalent" else f"over {bound}"


def demand_of_a_bar(case: Case) -> str:
    """Say what the claim needs of the first arm itself."""
    marks = list(map(exact, pass_marks(case)))
    if case.comparison == "equivalent":
        return f"between {marks[0]} and {marks[1]}"
    return f"under {marks[0]}" if case.direction < 0 else f"over {marks[0]}"


def bounds(case: Case, of_the_first_arm: bool, show: Callable[[float], str] = number) -> str:
    """Write the bounds of the effect or, against a bar, of the arm itself."""
    if None in case.interval:
        return "unbounded"
    ends = interval_of_the_first_arm(case) if of_the_first_arm else case.interval
    return number_range([without_rounding(case, end) for end in ends], show)


def chance(case: Case) -> str:
    """Write the p-value of a refutation where there is one, and else that of support."""
    if case.verdict == "refuted" or (case.p_refute or 0.0) <= (case.alpha or 0.05):
        return f"test that it fails: p = {case.p_refute:.2g}"
    return f"test that it holds: p = {case.p_value:.2g}"


def without_rounding(case: Case, value: float | None) -> float | None:
    """Return 0 for a difference that is only the rounding of far larger scores."""
    scores = (abs(score(case, arm) or 0.0) for arm in ("a", "b"))
    return 0.0 if value and abs(value) < 1e-7 * max(case.margin or 0.0, *scores) else value


def interval_of_the_first_arm(case: Case) -> list[float]:
    """Return the effect's interval, laid off from the rival's score."""
    rival = score(case, "b") or 0.0
    return [rival + case.direction * end for end in case.interval if end is not None]


@dataclass(frozen=True)
class Contrast:
    cases: Sequence[Case]

    @property
    def first(self) -> Case:
        return self.cases[0]

    @property
    def has_a_rival(self) -> bool:
        return self.first.bar is None

    @property
    def has_replicates(self) -> bool:
        """Of items only the means are stored: one for each seed, if there were several."""
        return any(not case.items or case.seeds or case.b_seeds for case in self.cases)

    @property
    def has_an_ideal(self) -> bool:
        return any(case.ideal for case in self.cases)

    @property
    def method(self) -> str:
        return self._name(0) or "the method"

    @property
    def rival(self) -> str:
        return self._name(1) or "the baseline"

    def _name(self, arm: int) -> str:
        """Return an arm's name, if all the cases agree on one."""
        names = set()
        for case in self.cases:
            defaults = "", str(case.params.get(RIVAL, ""))
            names.add(case.names[arm] if arm < len(case.names) else defaults[arm])
        return names.pop() if len(names) == 1 else ""

    @property
    def _other_arm(self) -> str:
        """One number is the bar, unless a margin lies beyond it."""
        if self.has_a_rival:
            return self.rival
        return "the baseline" if any(case.margin for case in self.cases) else "the bar"

    @cached_property
    def show(self) -> Callable[[object], str]:
        """Return a format with enough digits to see on which side of its bar each score lies."""
        return telling_apart(
            (score(case, "a"), mark) for case in self.cases for mark in pass_marks(case)
        )

    @property
    def difference(self) -> str:
        """Say in words what the effect is."""
        arms = [self.method, self._other_arm]
        order = self.first.direction
        return self.first.what or " minus ".join(arms[::order])

    @property
    def columns(self) -> dict[str, str]:
        """Name the fields of a replicate that these cases have."""
        names = {
            "a": self.method,
            "b": self._other_arm,
            "ideal": "the ideal",
            "effect": "difference",
        }
        has = True, True, self.has_an_ideal, bool(self.first.per_seed)
        return dict(compress(names.items(), has))

    def scores(self, arm: str) -> list[float | None]:
        """Return each case's `a`, `b`, `ideal` or `effect`."""
        if arm == "effect":
            return [case.effect for case in self.cases]
        return [score(case, arm) for case in self.cases]

    def kind_of(self, difference: str) -> str:
        """Say what kind of difference it is. Only a mean's follows from the two scores."""
        if self.first.items:
            return difference if self.first.items.metric else f"mean {difference}"
        if self.first.is_unpaired:
            return f"median {difference} between runs"
        return f"median paired {difference}"


def contrasts(cases: Sequence[Case]) -> list[Contrast]:
    alike: dict[object, list[Case]] = {}
    for case in cases:
        if case.is_weighed:
            scale = case.scale, case.what, case.unit, case.items and case.items.metric
            test = case.comparison, case.direction, case.bar is None, case.is_unpaired
            alike.setdefault((scale, test), []).append(case)
    return list(map(Contrast, alike.values()))
