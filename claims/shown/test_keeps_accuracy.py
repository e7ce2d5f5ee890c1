import pytest

from claims.standards import LABELS, NOTEBOOK_NETWORKS, TASKS, TOKENS_RIGHT, require_above_chance
from discover.experiments.injections import injection
from discover.experiments.labels import labelled
from discover.networks.catalogue import notebook_gru

MARGIN = 0.05


@pytest.mark.claim(
    "tpr-keeps-accuracy",
    "The decoder uses an approximate TPR structure: with a TPR fitted on other sequences "
    "injected, accuracy stays within 0.05 of the original.",
    title="Injecting the TPR keeps accuracy to within 0.05",
    group="What the notebook concluded",
    source="Accuracy with the TPR injected stays close to the original.",
    scope=NOTEBOOK_NETWORKS,
    value_labels=LABELS,
    recorded=("void", "refuted"),  # Reverse lies at the margin, and a refuted case outranks void.
)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.network(spec=notebook_gru, measure=[injection])
def test_tpr_keeps_accuracy(task, network, lab, evidence):
    found = lab.measure(injection, network)
    require_above_chance(evidence, found.real_states)
    controls = {"shuffled symbols": found.shuffled_symbols, "bag of words": found.bag_of_words}
    for name, accuracy in controls.items():
        loss = found.real_states - accuracy
        why = f"the control “{name}” must lose more than the margin, or no roles are needed"
        evidence.require(loss > MARGIN, why, values=loss)
    # No ideal is needed: from a true TPR the decoder gets its own state, and loses nothing.
    evidence.equivalent(
        found.tpr,
        found.real_states,
        MARGIN,
        scale=TOKENS_RIGHT,
        names=("the TPR", "the real states"),
        why="five points is what counts as a loss against a plain sum, so less counts as close.",
    )
    evidence.values("Token accuracy, by what is injected", labelled(found))
