"""The tables and pictures that go with the audit's verdicts."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from discover.auditor import leftover
from discover.auditor.analyses.estimators import PairTable
from discover.auditor.network import AuditedNetwork
from discover.auditor.which_roles import meaning
from discover.stats.evidence import Evidence
from discover.tpr.inputs import Array

SCHEMES_TITLE = "Role schemes, best first"
MAX_POINTS = 40
MAX_NOTES = 10


def scheme_scores(data: AuditedNetwork) -> list[dict[str, Any]]:
    """Give each scheme's R² in the states' own units."""
    fits = [PairTable(scheme, complete=True) for scheme in data.choice.tried]
    return [
        {
            "Network": data.vectors.name,
            "Scheme": str(fit.scheme),
            "A symbol's role is": meaning(fit.scheme),
            "Roles": len(data.holdout.fitted(fit).tpr.roles),
            "R² when choosing": data.r2_of(fit, data.choosing),
            "R² on test rows": data.r2_of(fit, data.holdout),
        }
        for fit in fits
    ]


def overview(data: AuditedNetwork, left: leftover.Leftover | None) -> Callable[[Evidence], None]:
    rows = {
        "Network": data.vectors.name,
        "Fitted on": len(data.holdout.fit.rows),
        "Chosen on": len(data.choosing.test.rows),
        "Tested on": len(data.holdout.test.rows),
        "Left out: unseen role or filler": data.unknown_rows,
        "Left out: repeats another file": data.split.repeats,
        "Left out: huge values": data.far_rows,
    }
    schemes = scheme_scores(data)

    def show(evidence: Evidence) -> None:
        evidence.table(SCHEMES_TITLE, schemes)
        evidence.table("Rows", [rows])
        for note in data.vectors.notes[-MAX_NOTES:]:
            evidence.note(note)
        if left:
            leftover.show(evidence, data, left)

    return show


def show_geometry(evidence: Evidence, networks: Sequence[AuditedNetwork]) -> None:
    """Embeddings are defined only up to a linear map, so each is drawn by its effect on states."""
    data = networks[0]
    fitted = data.holdout.fitted(data.tpr)
    roles, fillers = fitted.tpr.roles[:MAX_POINTS], fitted.tpr.fillers[:MAX_POINTS]
    grid = fitted.grid(roles, fillers)
    title = f"of {data.vectors.name}, on two principal components of what they add to states"
    evidence.points(f"Roles {title}", _in_a_plane(roles, grid))
    evidence.points(f"Fillers {title}", _in_a_plane(fillers, grid.swapaxes(0, 1)))


def _in_a_plane(names: Sequence[Hashable], effects: Array) -> dict[str, Array]:
    vectors = effects.reshape(len(names), -1)
    left, sizes, _ = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
    places = np.pad(left * sizes, ((0, 0), (0, 2)))[:, :2]
    return dict(zip(map(str, names), places, strict=True))
