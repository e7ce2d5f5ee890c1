import pytest

from claims.standards import (
    LABELS,
    MOST_SEEDS,
    NOTEBOOK_NETWORKS,
    TASKS,
    TOKENS_RIGHT,
    require_above_chance,
)
from discover.study.experiments.impostors import BAG, DECOY, with_impostors
from discover.study.experiments.injections import injection
from discover.study.experiments.labels import labelled
from discover.study.networks.catalogue import notebook_gru

MARGIN = 0.05


@pytest.mark.claim(
    "tpr-keeps-accuracy",
    "With a TPR fitted on other sequences injected, accuracy stays within 0.05 of the original.",
    title="The TPR keeps accuracy to within 0.05, as it would in a network without roles",
    group="What the notebook concluded",
    source="Accuracy with the TPR injected stays close to the original.",
    scope=NOTEBOOK_NETWORKS,
    revised="For a time it also had to beat a bag of words, which the notebook never said. That is "
    "shown-2-fitted-baseline. It may take more seeds, since five left it undecided.",
    value_labels=LABELS,
    recorded="refuted",
    max_seeds=MOST_SEEDS,  # On reverse, 6 of 20 pilot seeds met the margin.
)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.network(spec=notebook_gru, measure=[injection])
@with_impostors(DECOY, BAG.admitted())
def test_tpr_keeps_accuracy(task, network, lab, evidence):
    found = lab.measure(injection, network)
    require_above_chance(evidence, found.real_states)
    # No ideal is needed: from a true TPR the decoder gets its own state, and loses nothing.
    evidence.no_worse(
        found.tpr,
        found.real_states,
        MARGIN,
        lower_is_better=False,
        scale=TOKENS_RIGHT,
        names=("the TPR", "the network's own states"),
        why="five points is what counts as a loss against a plain sum, so less counts as close.",
    )

    evidence.values("Token accuracy, by what is injected", labelled(found))
    if (found.real_states - found.bag_of_words < MARGIN).all():
        evidence.note(
            "A fitted bag of words, which has no roles, keeps accuracy as close on every seed. "
            "Keeping it is therefore no evidence of roles there."
        )
