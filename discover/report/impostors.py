"""A claim's impostors, each with what it scored in all the cases that it was run in."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from discover.report.contrasts import average, contrasts, typical
from discover.report.text import number_range, sentence
from discover.stats.cases import Case, ImpostorResult

MOST_IMPOSTORS = 6  # Of one claim, on a page


def score(case: Case, impostor: ImpostorResult, arm: str = "a") -> float | None:
    """Return an impostor's `a` or `b`, taken as the case's own is."""
    return (average if case.items else typical)(getattr(impostor, arm))


@dataclass(frozen=True)
class ImpostorRuns:
    name: str
    admitted: bool
    runs: list[tuple[Case, ImpostorResult]] = field(default_factory=list)

    @property
    def passes(self) -> int:
        return sum(impostor.passes for _, impostor in self.runs)

    def scores(self, arm: str = "a") -> list[float | None]:
        return [score(case, impostor, arm) for case, impostor in self.runs]

    def of(self, case: Case) -> ImpostorResult | None:
        return next((impostor for its_case, impostor in self.runs if its_case is case), None)

    @property
    def outcome(self) -> str:
        if not self.passes:
            return "fails"
        is_too = any(case.verdict == "supported" for case, _ in self.runs)
        passes = "passes too" if is_too else "passes"
        if self.passes == len(self.runs):
            return passes
        return f"{passes} in {self.passes:,} of {len(self.runs):,} cases"

    @property
    def in_words(self) -> str:
        """Give its scores one measure at a time."""
        scores = []
        for contrast in (measures := contrasts([case for case, _ in self.runs])):
            its = [run for run in self.runs if any(run[0] is case for case in contrast.cases)]
            arms = ["a", "b"] if contrast.has_a_rival else ["a"]
            said = " against ".join(number_range(score(*run, arm) for run in its) for arm in arms)
            scores.append(f"{said} ({contrast.first.scale})" if measures[1:] else said)
        text = ", with ".join(filter(None, [f"{self.name} {self.outcome}", "; ".join(scores)]))
        stops = [impostor.stopped_by for _, impostor in self.runs]
        return sentence(f"{text}: {stops[0]}" if all(stops) else text)


def records(cases: Sequence[Case]) -> list[ImpostorRuns]:
    found: dict[tuple[str, bool], ImpostorRuns] = {}
    for case in cases:
        for impostor in case.impostors:
            key = impostor.name, impostor.admitted
            found.setdefault(key, ImpostorRuns(*key)).runs.append((case, impostor))
    return list(found.values())[:MOST_IMPOSTORS]


def passing(cases: Sequence[Case]) -> list[str]:
    """Name the impostors that pass, which must be said wherever the claim's own score is."""
    found = [record for record in records(cases) if record.passes]
    return [sentence(f"{record.name} {record.outcome}") for record in found]


def always_passing(cases: Sequence[Case]) -> list[str]:
    return [record.name for record in records(cases) if record.passes == len(record.runs)]
