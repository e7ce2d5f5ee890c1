import pytest

from claims import standards
from claims.standards import CONVERGED_NETWORKS, TASKS
from discover.experiments.fit_quality import fit_within_budget
from discover.experiments.reinjection import reinjection
from discover.experiments.surgery import damage
from discover.networks.catalogue import converged

GROUP = "Its acceptance criteria"
TESTS = ["fit", "reinjection", "surgery"]
PARTS = (
    "a TPR with role dim × filler dim ≤ d has held-out R² above 0.6, injecting a TPR beats "
    "injecting a fitted sum of embeddings, and swapping two roles hurts more than noise does."
)
MARGIN = 0.1
WHY = "one whole output in ten, far above the sampling error on 3,000 test rows."


def weigh_part(test, network, lab, evidence):
    standards.require_learnt(evidence, lab.measure(reinjection, network)["real states"])
    if test == "fit":
        found = lab.measure(fit_within_budget, network)
        standards.require_shuffled_fit_fails(evidence, found["shuffled symbols"])
        evidence.greater(found["TPR"], 0.6, what="R² − 0.6", why="0.6 is the notebook's own.")
        evidence.values("Held-out R², the split chosen, and the network's accuracy", found)
    elif test == "reinjection":
        found = lab.measure(reinjection, network)
        control = found["shuffled symbols"]
        why = "a TPR fitted on shuffled symbols must get under 0.1 of outputs right"
        evidence.require(control < MARGIN, why, values=control)
        what = "accuracy with the TPR − with a fitted sum"
        evidence.greater(found["TPR"], found["bag of words"], MARGIN, what=what, why=WHY)
        evidence.values("Whole-output accuracy, by what is injected", found)
    else:
        standards.weigh_damage(evidence, lab.measure(damage, network), MARGIN, WHY)


@pytest.mark.claim(
    "transformer",
    f"For a 2-layer Transformer of width 32 that has learnt its task, {PARTS}",
    title="Fit, injection and surgery hold on a Transformer",
    group=GROUP,
    source="Concluded: an equivalent 2-layer Transformer was tested too. (Its code runs none.)",
    scope=f"{CONVERGED_NETWORKS} The decoder sees one summary vector only.",
    recorded="supported",
)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("test", TESTS)
@pytest.mark.network(spec=lambda task: converged("transformer", task))
def test_transformer(test, task, network, lab, evidence):
    weigh_part(test, network, lab, evidence)


@pytest.mark.claim(
    "converged-gru",
    f"For a GRU of width 64 that has learnt its task, {PARTS}",
    title="Fit, injection and surgery hold on a converged GRU",
    group=GROUP,
    beside="transformer",
    label="our follow-up",
    scope=CONVERGED_NETWORKS,
    recorded="supported",
)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("test", TESTS)
@pytest.mark.network(spec=lambda task: converged("gru", task))
def test_converged_gru(test, task, network, lab, evidence):
    weigh_part(test, network, lab, evidence)
