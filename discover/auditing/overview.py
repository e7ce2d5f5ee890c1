"""The tables and pictures that go with the audit's verdicts."""

from typing import Any

import numpy as np

from discover.auditing.study import Study
from discover.experiments.controls import r2
from discover.falsify.evidence import Evidence

SCHEMES_TITLE = "Role schemes at full rank, best first"


def _scheme_rows(study: Study) -> list[dict[str, Any]]:
    real = study.states(study.split.test)
    return [
        {
            "Network": study.vectors.name,
            "Scheme": scheme,
            "Roles": len(study.fits[scheme].roles),
            "R² when choosing": study.choice[scheme],
            "R² on test rows": r2(study.predicted(scheme), real),
        }
        for scheme in sorted(study.choice, key=lambda scheme: -study.choice[scheme])
    ]


def _row_counts(study: Study) -> dict[str, Any]:
    split = study.split
    return {
        "Network": study.vectors.name,
        "Fitted on": len(split.fit),
        "Chosen on": len(split.choose),
        "Tested on": len(split.test),
        "Left out: unseen role or filler": study.unknown,
        "Left out: repeats another file": split.repeats,
    }


def describe(
    evidence: Evidence, studies: list[Study], found: dict[str, Any], with_schemes: bool
) -> None:
    name = studies[0].vectors.name
    scores = {key: value for key, value in found.items() if isinstance(value, np.ndarray)}
    evidence.heatmap("Median scores", {name if len(studies) == 1 else "all networks": scores})
    if "dims" in found:
        evidence.note(
            "{}: {} role dimensions and {} filler dimensions.".format(name, *found["dims"])
        )
    for kind, places in found.get("geometry", {}).items():
        evidence.points(
            f"{kind} of {name}, on two principal components of what they add to states", places
        )
    for study in studies:
        if with_schemes:
            evidence.table(SCHEMES_TITLE, _scheme_rows(study))
            evidence.table("Rows", [_row_counts(study)])
            for note in study.vectors.notes[:10]:
                evidence.note(note)
            if not study.tpr.converged:
                evidence.note(f"The fit of {study.vectors.name} had not converged when it stopped.")
