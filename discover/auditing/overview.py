"""The tables and pictures that go with the audit's verdicts."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from discover.auditing.case import Case
from discover.auditing.contests import Contest
from discover.probes.regularised import Table
from discover.report.numbers import counted
from discover.tpr.inputs import Array
from discover.verdicts.evidence import Evidence

SCHEMES_TITLE = "Role schemes at full rank, best first"
MAX_POINTS = 40
MAX_NOTES = 10


@dataclass(frozen=True)
class SchemeScore:
    network: str
    scheme: str
    roles: int
    when_choosing: float
    on_test_rows: float | None  # None if too few are left to score
    is_regularised: bool


def scheme_scores(case: Case) -> list[SchemeScore]:
    """R² at full rank, of the states as they were given. The simplest of a tie comes first."""
    first = case.choice.tied[0] if case.choice.beats_a_bag else None
    fits = {scheme: case.description_to_show(scheme) for scheme in case.choice.tried}
    scores = {scheme: case.plain_r2(description) for scheme, description in fits.items()}
    ranked = sorted(scores, key=lambda scheme: (scheme != first, -scores[scheme][0]))
    return [
        SchemeScore(
            case.vectors.name,
            str(scheme),
            len(case.study.fitted(Table(scheme)).counts.roles),
            *scores[scheme],
            is_regularised=isinstance(fits[scheme], Table),
        )
        for scheme in ranked
    ]


def show_scores(
    evidence: Evidence, cases: Sequence[Case], contest: Contest, is_accuracy: bool
) -> None:
    if contest.shown:
        title = "Outputs right" if is_accuracy else "Held-out R², with the dimensions evened out"
        row = cases[0].vectors.name if len(cases) == 1 else "all networks"
        evidence.heatmap(title, {row: contest.shown})


def show_schemes_and_rows(evidence: Evidence, cases: Sequence[Case]) -> None:
    for case in cases:
        schemes = [
            {
                "Network": score.network,
                "Scheme": score.scheme,
                "Roles": score.roles,
                "R² when choosing": score.when_choosing,
                "R² on test rows": score.on_test_rows,
                "Fit": "regularised" if score.is_regularised else "least squares",
            }
            for score in scheme_scores(case)
        ]
        rows = {
            "Network": case.vectors.name,
            "Fitted on": len(case.study.fit.rows),
            "Chosen on": len(case.choose.rows),
            "Tested on": len(case.study.test.rows),
            "Left out: unseen role or filler": case.unknown,
            "Left out: repeats another file": case.repeats,
        }
        evidence.table(SCHEMES_TITLE, schemes)
        evidence.table("Rows", [rows])
        for note in (*case.vectors.notes[-MAX_NOTES:], *_notes_on_the_view(case)):
            evidence.note(note)


def _notes_on_the_view(case: Case) -> Iterator[str]:
    name = case.vectors.name
    if rogues := case.view.rogue_dimensions:
        yield (
            f"{name} has {counted(rogues, 'dimension')} over ten times as large as most. "
            "For the verdicts, such dimensions were scaled down."
        )
    samples = case.as_given.fit, case.as_given.test
    if clipped := sum(case.view.count_clipped(sample.states) for sample in samples):
        yield (
            f"{name} has {counted(clipped, 'huge value')}, far outside the rest. For the verdicts, "
            "such values were clipped."
        )
    if case.is_large:
        yield f"For speed, the schemes' R² of {name} is that of a random projection of its states."


def show_geometry(evidence: Evidence, cases: Sequence[Case]) -> None:
    """Embeddings are defined only up to a linear map, so each is drawn by its effect on states."""
    for case in cases[:MAX_NOTES]:
        evidence.note(
            f"In {case.vectors.name}, the {case.cut.side}s were cut to {case.cut.rank} dimensions."
        )
    case = cases[0]
    fitted = case.study.fitted(case.cut)
    roles, fillers = fitted.counts.roles[:MAX_POINTS], fitted.counts.fillers[:MAX_POINTS]
    ids = np.divmod(np.arange(len(roles) * len(fillers)), len(fillers))
    grid = fitted.vectors(*ids).reshape(len(roles), len(fillers), -1)
    grid = grid - grid.mean(1, keepdims=True)
    title = f"of {case.vectors.name}, on two principal components of what they add to states"
    evidence.points(f"Roles {title}", _in_a_plane(roles, grid))
    evidence.points(f"Fillers {title}", _in_a_plane(fillers, grid.swapaxes(0, 1)))


def _in_a_plane(names: Sequence[Hashable], effects: Array) -> dict[str, Array]:
    vectors = effects.reshape(len(names), -1)
    left, sizes, _ = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
    places = np.pad(left * sizes, ((0, 0), (0, 2)))[:, :2]
    return dict(zip(map(str, names), places, strict=True))
