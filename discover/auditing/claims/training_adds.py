"""Did training add structure? The impostors are an untrained network, and a trained set network."""

from dataclasses import replace

import numpy as np

from discover.auditing.choice import MARGIN
from discover.auditing.claim import TWENTIETH, AuditClaim, Scores, once_weighed
from discover.auditing.data import Data
from discover.auditing.questions import Question
from discover.probes.fit import r2
from discover.probes.order_blind import OrderBlind
from discover.probes.study import Score, Study, sample_of
from discover.subjects.subject import Subject
from discover.verdicts.evidence import Evidence
from discover.verdicts.results import Proposition


def _gain(data: Data, study: Study[Subject]) -> Score:
    rivals = r2(study, data.weighted_bag), r2(study, OrderBlind(data.tpr))
    return np.asarray(r2(study, data.tpr) - np.maximum(*rivals))


def measure(data: Data) -> Scores:
    assert data.untrained is not None
    name = f"the untrained counterpart of {data.vectors.name}"
    before = replace(data, subject=replace(data.vectors, name=name, array=data.untrained))
    same_rows = before.projected(sample_of(before.subject, data.study.test.rows))
    untrained = _gain(before, before.study.scoring(same_rows))
    return Scores(_gain(data, data.study), untrained, _gain(data, data.ideal))


def weigh(evidence: Evidence, found: Scores) -> None:
    evidence.greater(
        found.tpr,
        found.rival,
        MARGIN,
        ideal=found.ideal,
        why=TWENTIETH,
        scale="the gain in held-out R² over a weighted bag and a fit that is blind to order",
        names=("the TPR", "the untrained network"),
    )


SAYS = Proposition(
    id="training-adds",
    title="Training added role structure",
    statement="The TPR's gain in held-out R² over a weighted bag of words and a fit that is blind "
    "to order is over 0.05 larger for this network than for an untrained one.",
    scope="Each network has the roles that fit it best. R² alone would not do: an untrained "
    "network is often nearly linear, and then fits better.",
    wording=once_weighed(
        "A TPR explains {a:%} of the variance beyond a weighted bag and a fit without order, "
        "against {b:%} in the untrained network."
    ),
)
CLAIM = AuditClaim(
    5,
    Question.TRAINING,
    SAYS,
    measure,
    weigh,
    "untrained network",
    applies=lambda data: data.untrained is not None,
)
