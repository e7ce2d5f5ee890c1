import pytest

from claims import standards
from claims.standards import (
    CONVERGED_NETWORKS,
    LABELS,
    MOST_SEEDS,
    OUTPUTS_RIGHT,
    R2,
    SMALL_TRANSFORMER,
    TASKS,
)
from discover.study.experiments.fits import fit_within_budget
from discover.study.experiments.holdouts import task_accuracy
from discover.study.experiments.impostors import DECOY, MEMORISER, TABLE, with_impostors
from discover.study.experiments.injections import injection
from discover.study.experiments.labels import labelled
from discover.study.experiments.operations import swap_damage
from discover.study.networks.catalogue import converged

MARGIN = 0.1
WHY = "one whole output in ten, far above the sampling error on 3,000 test rows."


def weigh_fit(network, lab, evidence):
    found = lab.measure(fit_within_budget, network)
    standards.require_shuffled_fit_fails(evidence, found.shuffled_symbols)
    why = "0.6 is the notebook's own."
    evidence.greater(found.tpr, 0.6, scale=R2, names=["the TPR"], why=why, ideal=found.ideal)
    evidence.values("Held-out R², and the dims chosen", labelled(found))


def weigh_reinjection(network, lab, evidence):
    found = lab.measure(injection, network)
    why = "a TPR fitted on shuffled symbols must get under 0.1 of outputs right"
    evidence.require(found.shuffled_symbols < MARGIN, why, values=found.shuffled_symbols)
    words = {"scale": OUTPUTS_RIGHT, "names": ("the TPR", "a sum of embeddings"), "why": WHY}
    evidence.greater(found.tpr, found.sum_of_embeddings, MARGIN, ideal=found.real_states, **words)
    evidence.values("Whole-output accuracy, by what is injected", labelled(found))


def weigh_surgery(network, lab, evidence):
    standards.weigh_damage(evidence, lab, network, OUTPUTS_RIGHT, MARGIN, WHY)


TESTS = {"fit": weigh_fit, "reinjection": weigh_reinjection, "surgery": weigh_surgery}
IMPOSTORS = (
    MEMORISER.where(test=("fit",)),
    DECOY.where(test=("reinjection", "surgery")),
    TABLE.admitted(),
)
MEASUREMENTS = [fit_within_budget, injection, swap_damage, task_accuracy]


@pytest.mark.claim(
    "transformer",
    "For a 2-layer Transformer of width 32 that has learnt its task, "
    "a TPR with role dim × filler dim ≤ d has held-out R² above 0.6, injecting a TPR keeps over "
    "0.1 more accuracy than injecting the sum of the embeddings, and swapping two roles loses "
    "over 0.1 more accuracy than noise does.",
    title="On a Transformer, the TPR fits and beats its controls, as a table of pairs would",
    group="What the notebook concluded",
    source="An equivalent 2-layer Transformer was tested too. (Its code runs none.)",
    scope=f"{CONVERGED_NETWORKS} The decoder sees one summary vector only. That a swap hurts more "
    "than noise does not say that it gives the swapped answer: an exercise tests that. "
    f"{SMALL_TRANSFORMER}",
    revised="Its sum of embeddings is the notebook's, and no longer a fitted one.",
    value_labels=LABELS,
    recorded="supported",
    max_seeds=MOST_SEEDS,
)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("test", TESTS)
@pytest.mark.network(spec=lambda task: converged("transformer", task), measure=MEASUREMENTS)
@with_impostors(*IMPOSTORS)
def test_transformer(test, task, network, lab, evidence):
    standards.require_learnt(evidence, lab, network)
    TESTS[test](network, lab, evidence)
