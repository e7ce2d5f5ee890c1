"""What the claims about a decoder have in common."""

from typing import cast

import numpy as np

from discover.auditor.analyses.holdout import Holdout, Score
from discover.auditor.analyses.substitution import accuracy_from
from discover.auditor.analyses.synthetic import drawn_table, with_noise
from discover.auditor.claim import Scores
from discover.auditor.network import AuditedNetwork
from discover.auditor.stored import DecodedVectors
from discover.stats.evidence import Evidence
from discover.tpr.errors import Errors

MARGIN = 0.1
REAL = "real states"
DECODER_WORKS = (
    "the decoder must get most outputs right from the real states, in the same form as the target's"
)


def has_a_decoder(data: AuditedNetwork) -> bool:
    return isinstance(data.subject, DecodedVectors)


def with_decoder(data: AuditedNetwork) -> Holdout[DecodedVectors]:
    return cast(Holdout[DecodedVectors], data.as_given)


def ideal_accuracy(data: AuditedNetwork, encodings: int = 1) -> Score:
    """Decode the real states, moved towards other rows by as much as the ideal's fit is off."""
    clean = with_noise(data.holdout, drawn_table(data.holdout, data.tpr.scheme), 0).test.states
    errors = Errors.of(data.ideal.predicted(data.tpr), (1 - data.noise) ** 0.5 * clean)
    # Under half the way to a row with one swap. A decoder that minds that is not reading a TPR.
    harmless = 1 / np.array([len(row.symbols) or 1 for row in data.holdout.test.rows])
    off = (encodings * errors.by_row / errors.variance - harmless).clip(0)
    real = data.as_given.test.states
    others = data.holdout.rng("ideal accuracy").permutation(real)
    return accuracy_from(with_decoder(data), real + np.sqrt(off / 2)[:, None] * (others - real))


def weigh(
    evidence: Evidence,
    found: Scores,
    rival: str = "its rival",
    control: str = DECODER_WORKS,
) -> None:
    real = np.median(np.asarray(found.shown[REAL]))
    evidence.require(real > 0.5, control, values=real)
    evidence.greater(
        found.tpr,
        found.rival,
        MARGIN,
        ideal=found.ideal,
        why="one whole output in ten.",
        scale="the share of outputs right",
        names=("the TPR", rival),
    )
    evidence.values("Outputs right", found.shown)
