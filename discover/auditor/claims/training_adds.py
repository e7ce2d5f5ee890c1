"""Did training add structure? The impostors are an untrained network, and a trained set network."""

from dataclasses import replace

import numpy as np

from discover.auditor.analyses.fit import r2
from discover.auditor.analyses.holdout import Holdout, Score, sample_of
from discover.auditor.analyses.order_blind import OrderBlind
from discover.auditor.choice import MARGIN
from discover.auditor.claim import TWENTIETH, AuditClaim, Scores, once_weighed
from discover.auditor.network import AuditedNetwork
from discover.auditor.questions import Question
from discover.auditor.subject import Subject
from discover.stats.evidence import Evidence
from discover.stats.results import Proposition


def _gain(data: AuditedNetwork, holdout: Holdout[Subject]) -> Score:
    rivals = r2(holdout, data.weighted_bag), r2(holdout, OrderBlind(data.tpr))
    return np.asarray(r2(holdout, data.tpr) - np.maximum(*rivals))


def measure(data: AuditedNetwork) -> Scores:
    assert data.untrained is not None
    name = f"the untrained counterpart of {data.vectors.name}"
    before = replace(data, subject=replace(data.vectors, name=name, array=data.untrained))
    same_rows = before.projected(sample_of(before.subject, data.holdout.test.rows))
    untrained = _gain(before, before.holdout.scoring(same_rows))
    return Scores(_gain(data, data.holdout), untrained, _gain(data, data.ideal))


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
