"""The tables and maps that go with the claims about filled rows."""

from collections.abc import Mapping

import numpy as np

from discover.lm.attachments import NAMES, attach_edit_map, attach_map
from discover.lm.filling.judged import Judged
from discover.runs.arrays import Array
from discover.stats.cases import Curve, Series
from discover.stats.evidence import Evidence, attach

GAIN = "binding's score: its share of the variance, scaled up where word order matters little"


def attach_rows(evidence: Evidence, judged: Judged) -> None:
    filling = judged.filling
    row = {
        "Roles that are filled": ", ".join(filling.frames.roles),
        "Frames": len(filling.frames.frames),
        "Rows to fit on": len(filling.fit_rows),
        "Their words": len(filling.vocabulary.fit),
        "New words": len(filling.vocabulary.new),
        "Dimensions of a word": filling.survey.fit.vectors.coordinates.shape[1],
    }
    evidence.table("The filled rows", [row])


def attach_maps(evidence: Evidence, judged: Judged) -> None:
    surveys = {"the model's own weights": judged.filling.survey}
    surveys |= {"random weights": judged.random} if judged.random else {}
    place, layer = judged.site
    curves = {name: np.median(one.gains(place), 1).tolist() for name, one in surveys.items()}
    series = [Series(name, [*range(len(values))], [values]) for name, values in curves.items()]
    title = f"Binding by layer. It is judged {judged.name_of(judged.site)}"
    attach(evidence, Curve(title, series, "layer", GAIN, marked=(layer, "the judged layer")))
    if not judged.tokens:
        return
    maps = {name: judged.binding_map(survey) for name, survey in surveys.items()}
    most = max(0.05, float(np.max([[*one.values()] for one in maps.values()])))
    for name, values in maps.items():
        attach_map(
            evidence, f"Binding at each token and layer, with {name}", values, GAIN, high=most
        )
    if judged.has_its_own_map:
        attach_edit_map(evidence, judged.edit_map, " on new words")


def attach_answers(evidence: Evidence, test: str, right: Mapping[str, Array]) -> None:
    shown = {NAMES[arm]: scores for arm, scores in right.items() if arm in NAMES}
    evidence.values(f"Answers right on new words: {test}", shown)
