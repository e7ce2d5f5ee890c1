"""The tables and pictures that go with the audit's verdicts."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from discover.auditing.case import Case
from discover.auditing.contests import Contest, cut_in_rank
from discover.probes.descriptions import RoleFiller
from discover.probes.labels import label, labelled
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


def scheme_scores(case: Case) -> list[SchemeScore]:
    """R² at full rank, best first."""
    ranked = sorted(case.r2_when_choosing.items(), key=lambda entry: -entry[1])
    return [
        SchemeScore(
            network=case.vectors.name,
            scheme=scheme,
            roles=len(case.study.fitted(RoleFiller(scheme)).tpr.roles),
            when_choosing=score,
            on_test_rows=case.r2_on_test_rows(scheme),
        )
        for scheme, score in ranked
    ]


def show_scores(evidence: Evidence, cases: Sequence[Case], contest: Contest) -> None:
    name = cases[0].vectors.name
    scores = labelled(contest)
    scores.pop(label("held_out"), None)
    row = name if len(cases) == 1 else "all networks"
    evidence.heatmap("Median scores", {row: scores | contest.rivals})
    if contest.dims:
        role_dim, filler_dim = (np.ravel(dims)[0] for dims in contest.dims.values())
        evidence.note(f"{name}: {role_dim} role dimensions and {filler_dim} filler dimensions.")


def show_schemes_and_rows(evidence: Evidence, cases: Sequence[Case]) -> None:
    for case in cases:
        schemes = [
            {
                "Network": score.network,
                "Scheme": score.scheme,
                "Roles": score.roles,
                "R² when choosing": score.when_choosing,
                "R² on test rows": score.on_test_rows,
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
        for note in case.vectors.notes[:MAX_NOTES]:
            evidence.note(note)
        if not case.study.fitted(case.best).tpr.converged:
            evidence.note(f"The fit of {case.vectors.name} had not converged when it stopped.")


def show_geometry(evidence: Evidence, cases: Sequence[Case]) -> None:
    """Embeddings are defined only up to a linear map, so each is drawn by its effect on states."""
    case = cases[0]
    fitted = case.study.fitted(cut_in_rank(case))
    roles = fitted.tpr.roles[:MAX_POINTS]
    fillers = fitted.tpr.fillers[:MAX_POINTS]
    grid = fitted.grid(roles, fillers)
    title = f"of {case.vectors.name}, on two principal components of what they add to states"
    evidence.points(f"Roles {title}", _in_a_plane(roles, grid))
    evidence.points(f"Fillers {title}", _in_a_plane(fillers, grid.swapaxes(0, 1)))


def _in_a_plane(names: Sequence[Hashable], effects: Array) -> dict[str, Array]:
    vectors = effects.reshape(len(names), -1)
    left, sizes, _ = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
    places = np.pad(left * sizes, ((0, 0), (0, 2)))[:, :2]
    return dict(zip(map(str, names), places, strict=True))
