"""Did training add structure? The impostors are an untrained network, and a trained set network."""

from dataclasses import replace

import numpy as np

from discover.auditor.analyses.holdout import Holdout, Score, sample_of
from discover.auditor.analyses.order_blind import OrderBlind
from discover.auditor.analyses.scores import r2
from discover.auditor.choice import MARGIN
from discover.auditor.claim import WHY_THE_MARGIN, Replicates, claim
from discover.auditor.network import AuditedNetwork
from discover.auditor.subjects import Subject
from discover.stats.evidence import Evidence


@claim(
    "training-adds",
    "The TPR's gain in held-out R² over a weighted bag of words and a fit that is blind to order "
    "is over 0.05 larger for this network than for an untrained one.",
    title="Training added role structure",
    scope="Each network has the roles that fit it best. R² alone would not do: an untrained "
    "network is often nearly linear, and then fits better.",
    wording=(
        "A TPR explains {a:%} of the variance beyond a weighted bag and a fit without order, "
        "against {b:%} in the untrained network."
    ),
    topic="training",
    order=5,
    against="untrained network",
    only_if=lambda data: data.first.untrained is not None,
)
def training_adds(data: Replicates, evidence: Evidence) -> None:
    evidence.greater(
        data.each(lambda one: _gain(one, one.holdout)),
        data.each(_gain_before_training),
        MARGIN,
        ideal=data.each(lambda one: _gain(one, one.ideal)),
        why=WHY_THE_MARGIN,
        scale="the gain in held-out R² over a weighted bag and a fit that is blind to order",
        names=("the TPR", "the untrained network"),
    )


def _gain(network: AuditedNetwork, holdout: Holdout[Subject]) -> Score:
    baselines = r2(holdout, network.weighted_bag), r2(holdout, OrderBlind(network.tpr))
    return np.asarray(r2(holdout, network.tpr) - np.maximum(*baselines))


def _gain_before_training(network: AuditedNetwork) -> Score:
    assert network.untrained is not None
    name = f"the untrained counterpart of {network.vectors.name}"
    before = replace(network, subject=replace(network.vectors, name=name, array=network.untrained))
    same_rows = before.projected(sample_of(before.subject, network.holdout.test.rows))
    return _gain(before, before.holdout.scoring(same_rows))
