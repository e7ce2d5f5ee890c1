import numpy as np
import pytest

from claims import standards
from claims.standards import ARCHITECTURES, CONVERGED_NETWORKS, LABELS, R2, TASKS, name_of
from discover.study.experiments.alternatives import organisations, withheld_fit
from discover.study.experiments.holdouts import task_accuracy
from discover.study.experiments.impostors import FADING_BAG, PLACE_TABLE, with_impostors
from discover.study.experiments.labels import label, labelled
from discover.study.networks.catalogue import converged
from discover.tpr.errors import LEAST_LEFT

GROUP = "What the notebook said it had not shown"


@pytest.mark.claim(
    "not-shown-2",
    "Role × filler is the only organisation that fits: on unseen sequences, a low-rank TPR "
    "explains over 0.02 more of the variance than n-gram counts, a small MLP and a pair table.",
    title="Role × filler is the only organisation that fits",
    group=GROUP,
    disclaimed_by="the notebook",
    source="It did not show that role × filler is the only organisation that fits the states.",
    scope=f"{CONVERGED_NETWORKS} A pair table or an MLP can imitate any TPR, given rows enough. "
    "So this says that a fit singles nothing out here, and not that the states are no TPR.",
    revised="For a time it was judged on withheld pairs, and held. That is now its follow-up.",
    value_labels=LABELS,
    recorded="refuted",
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


def share_of_what_rivals_leave(scores):
    """Not a lead in R²: a weighted bag leaves a Transformer too little for any TPR to lead by."""
    best = np.max([r2 for name, r2 in vars(scores).items() if name != "tpr"], axis=0)
    return (scores.tpr - best) / np.maximum(1 - best, LEAST_LEFT)


@pytest.mark.claim(
    "not-shown-2-withheld",
    "On sequences with three pairs that no fit saw, a low-rank TPR removes over a tenth of the "
    "error that is left by the best of n-gram counts, a weighted bag of words and a pair table.",
    title="With withheld pairs, role × filler fits better than n-grams, a bag or a table",
    group=GROUP,
    beside="not-shown-2",
    label="our follow-up",
    scope=f"{CONVERGED_NETWORKS} These rivals are not all that there could be. An MLP is none: one "
    "that has never had a pair as its input can say nothing of it.",
    revised="It was first judged under the id not-shown-2, with an MLP among the rivals and a "
    "margin of 0.02 in R². A lookup table by place passed that, so it has stronger rivals now. "
    f"{standards.FROM_EVERY_END}",
    value_labels=LABELS,
    recorded="supported",
    max_seeds=10,  # The reversing Transformer came near the bar on one pilot seed of five.
)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.network(spec=converged, measure=[withheld_fit, task_accuracy])
@with_impostors(PLACE_TABLE, FADING_BAG)
def test_organisation_of_withheld_pairs(architecture, task, network, lab, evidence):
    found = lab.measure(withheld_fit, network)
    standards.require_learnt(evidence, lab, network)
    evidence.greater(
        share_of_what_rivals_leave(found.network),
        0.1,
        ideal=share_of_what_rivals_leave(found.ideal),
        scale="the share of its best rival's error that is removed",
        names=["the TPR"],
        why="on pilot seeds a lookup table by place got up to a tenth, by luck alone.",
    )

    row = {name_of(architecture, task): labelled(found.network)}
    evidence.heatmap("R² with three withheld pairs", row)
