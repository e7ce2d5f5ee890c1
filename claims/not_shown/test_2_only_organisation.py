import numpy as np
import pytest

from claims import standards
from claims.standards import ARCHITECTURES, CONVERGED_NETWORKS, LABELS, R2, TASKS, name_of
from discover.experiments.alternatives import organisations, withheld_fit
from discover.experiments.impostors import PLACE_TABLE, with_impostors
from discover.experiments.labels import label, labelled
from discover.experiments.studies import task_accuracy
from discover.networks.catalogue import converged

GROUP = "What the notebook said it had not shown"
MARGIN = 0.02
WORDS = {
    "scale": R2,
    "names": ("the TPR", "its best rival"),
    "why": "on pilot seeds the TPR left 0.01 to 0.05 of seen pairs' variance, so this is clear.",
}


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
    evidence.greater(r2["TPR"], np.max(rivals, axis=0), MARGIN, **WORDS)

    evidence.heatmap("Held-out R²", {name_of(architecture, task): r2})
    evidence.values("Parameters", {name: found.parameters for name, found in contenders.items()})


def best_rival(scores):
    return np.maximum(scores.ngrams, scores.pair_table)


@pytest.mark.claim(
    "not-shown-2-withheld",
    "On sequences with three pairs that no fit saw, a low-rank TPR explains over 0.02 more of the "
    "variance than n-gram counts and a pair table.",
    title="With withheld pairs, role × filler fits better than n-grams or a table",
    group=GROUP,
    beside="not-shown-2",
    label="our follow-up",
    scope=f"{CONVERGED_NETWORKS} Two rivals are not all that there could be. An MLP is none: one "
    "that has never had a pair as its input can say nothing of it.",
    revised="It was first judged under the id not-shown-2, with an MLP among the rivals, and with "
    "pairs that were withheld from one end only.",
    value_labels=LABELS,
    recorded="supported",
)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.network(spec=converged, measure=[withheld_fit, task_accuracy])
@with_impostors(PLACE_TABLE)
def test_organisation_of_withheld_pairs(architecture, task, network, lab, evidence):
    found = lab.measure(withheld_fit, network)
    standards.require_learnt(evidence, lab, network)
    rival = best_rival(found.network)
    ideal = standards.as_far_ahead(rival, found.ideal.tpr - best_rival(found.ideal))
    evidence.greater(found.network.tpr, rival, MARGIN, ideal=ideal, **WORDS)

    row = {name_of(architecture, task): labelled(found.network)}
    evidence.heatmap("R² with three withheld pairs", row)
