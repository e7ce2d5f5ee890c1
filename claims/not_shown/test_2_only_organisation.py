import numpy as np
import pytest

from claims import standards
from claims.standards import ARCHITECTURES, CONVERGED_NETWORKS, LABELS, R2, TASKS, name_of
from discover.experiments.alternatives import organisations
from discover.experiments.labels import label
from discover.experiments.studies import task_accuracy
from discover.networks.catalogue import converged


def by_label(rivals):
    return {label(name): contender for name, contender in vars(rivals).items()}


@pytest.mark.claim(
    "not-shown-2",
    "On sequences with three pairs that no fit saw, a low-rank TPR explains over 0.02 more of the "
    "variance than n-gram counts, a small MLP or a pair table does.",
    title="With withheld pairs, role × filler fits better than three rivals",
    group="What the notebook said it had not shown",
    disclaimed_by="the notebook",
    source="It did not show that role × filler is the only organisation that fits the states.",
    scope=f"{CONVERGED_NETWORKS} Three rivals are not all that there could be. On pairs that the "
    "fit saw, a pair table contains every TPR and an MLP can fit better: that is shown, and not "
    "judged. The ideal is the rival's R² plus the lead that a true TPR has over it, up to 1.",
    value_labels=LABELS,
    recorded="supported",
)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("rival", ["n-grams", "MLP", "pair table"])
@pytest.mark.network(spec=converged, measure=[organisations, task_accuracy])
def test_only_organisation(rival, architecture, task, network, lab, evidence):
    found = lab.measure(organisations, network)
    withheld, ideal = by_label(found.withheld), by_label(found.ideal)
    standards.require_learnt(evidence, lab, network)
    standards.require_shuffled_fit_fails(evidence, found.shuffled_symbols)
    ideal_lead = found.ideal.tpr.r2 - ideal[rival].r2
    evidence.greater(
        found.withheld.tpr.r2,
        withheld[rival].r2,
        0.02,
        ideal=np.minimum(withheld[rival].r2 + ideal_lead, 1),
        scale=R2,
        names=("the TPR", "its rival"),
        why="on pilot seeds the TPR left 0.01 to 0.05 of seen pairs' variance, so this is clear.",
    )

    maps = {"R² with three withheld pairs": found.withheld, "R² on seen pairs": found.seen}
    for title, rivals in maps.items():
        row = {name: contender.r2 for name, contender in by_label(rivals).items()}
        evidence.heatmap(title, {name_of(architecture, task): row})
    parameters = {"TPR": found.withheld.tpr.parameters, "rival": withheld[rival].parameters}
    evidence.values("Parameters", parameters)
