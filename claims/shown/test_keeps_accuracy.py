import numpy as np
import pytest

from claims.standards import LABELS, NOTEBOOK_NETWORKS, TASKS, TOKENS_RIGHT, require_above_chance
from discover.study.experiments.impostors import BAG, DECOY, TABLE, with_impostors
from discover.study.experiments.injections import injection
from discover.study.experiments.labels import labelled
from discover.study.networks.catalogue import notebook_gru

MARGIN = 0.05
# On reverse, 6 of 20 pilot seeds met the margin. This many decide such a case more often than not.
MOST_SEEDS = 60


@pytest.mark.claim(
    "tpr-keeps-accuracy",
    "The decoder uses an approximate TPR structure: with a TPR fitted on other sequences "
    "injected, accuracy stays within 0.05 of the original, and over 0.05 above a fitted bag of "
    "words.",
    title="The TPR, unlike a bag of words, keeps accuracy to within 0.05, as it would in a table",
    group="What the notebook concluded",
    source="Accuracy with the TPR injected stays close to the original.",
    scope=NOTEBOOK_NETWORKS,
    revised="Beating a bag of words is part of the claim. As a control, it made a network that "
    "hardly uses order void, and not refuted. It has planned looks, since five seeds left it open.",
    value_labels=LABELS,
    recorded="refuted",
    max_seeds=MOST_SEEDS,
)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.network(spec=notebook_gru, measure=[injection])
@with_impostors(BAG, DECOY, TABLE.admitted())
def test_tpr_keeps_accuracy(task, network, lab, evidence):
    found = lab.measure(injection, network)
    require_above_chance(evidence, found.real_states)
    # No ideal is needed: from a true TPR the decoder gets its own state, and loses nothing.
    evidence.greater(
        found.tpr,
        np.maximum(found.real_states - MARGIN, found.bag_of_words + MARGIN),
        scale=TOKENS_RIGHT,
        names=("the TPR", "its pass mark"),
        why="five points is what counts as a loss against a plain sum, so less counts as close.",
    )
    evidence.values("Token accuracy, by what is injected", labelled(found))
