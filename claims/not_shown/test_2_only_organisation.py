import numpy as np
import pytest

from claims import standards
from claims.standards import (
    ARCHITECTURES,
    CONVERGED_NETWORKS,
    LABELS,
    MOST_SEEDS_IF_REFUTED,
    R2,
    TASKS,
    name_of,
)
from discover.study.experiments.alternatives import organisations
from discover.study.experiments.holdouts import task_accuracy
from discover.study.experiments.labels import label
from discover.study.networks.catalogue import converged

GROUP = "The notebook's open questions, on other networks"


@pytest.mark.claim(
    "not-shown-2",
    "Role × filler is the only organisation that fits: on unseen sequences, a low-rank TPR "
    "explains over 0.02 more of the variance than n-gram counts, a small MLP and a pair table.",
    title="Role × filler is the only organisation that fits",
    scorecard="Nothing else fits as well",
    wording={"fails": "The TPR's R² is {a}. Flexible models reach {b}."},
    group=GROUP,
    disclaimed_by="the notebook",
    source="It did not show that role × filler is the only organisation that fits the states.",
    scope=f"{CONVERGED_NETWORKS} A pair table or an MLP can imitate any TPR, given rows enough. "
    "So it is about what a fit can single out with 8 letters. new-symbols asks about binding.",
    revised="For a time it was judged on withheld pairs, and held.",
    value_labels=LABELS,
    recorded="refuted",
    max_seeds=MOST_SEEDS_IF_REFUTED,
)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.network(spec=converged, measure=[organisations, task_accuracy])
def test_only_organisation(architecture, task, network, lab, evidence):
    found = lab.measure(organisations, network)
    standards.require_learnt(evidence, lab, network)
    standards.require_shuffled_fit_fails(evidence, found.shuffled_symbols)
    contenders = {label(name): contender for name, contender in vars(found.rivals).items()}
    r2 = {name: contender.r2 for name, contender in contenders.items()}
    rivals = [scores for name, scores in r2.items() if name != "TPR"]
    evidence.greater(
        r2["TPR"],
        np.max(rivals, axis=0),
        0.02,
        scale=R2,
        names=("the TPR", "its best rival"),
        why="on pilot seeds the TPR left 0.01 to 0.05 of the variance, so this is clear.",
    )

    evidence.heatmap("Held-out R²", {name_of(architecture, task): r2})
    evidence.values("Parameters", {name: found.parameters for name, found in contenders.items()})
