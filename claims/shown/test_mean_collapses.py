import pytest

from claims.standards import (
    CHANCE,
    LABELS,
    MOST_SEEDS,
    NOTEBOOK_NETWORKS,
    TASKS,
    TOKENS_RIGHT,
    require_above_chance,
)
from discover.study.experiments.impostors import BAG, MEMORISER, with_impostors
from discover.study.experiments.injections import injection
from discover.study.experiments.labels import labelled
from discover.study.networks.catalogue import notebook_gru


@pytest.mark.claim(
    "mean-tpr-collapses",
    "The TPR averaged over all inputs, one constant vector, misses what varies between them, so "
    "under a quarter of the accuracy above chance is left.",
    title="One averaged TPR collapses accuracy, as it would in a network without roles",
    group="What the notebook concluded",
    source="The averaged TPR misses what varies between inputs, so accuracy collapses.",
    scope=f"{NOTEBOOK_NETWORKS} It says that the decoder needs its state, and nothing about roles.",
    value_labels=LABELS,
    recorded="supported",
    max_seeds=MOST_SEEDS,
)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.network(spec=notebook_gru, measure=[injection])
@with_impostors(MEMORISER, BAG.admitted())
def test_mean_tpr_collapses(task, network, lab, evidence):
    found = lab.measure(injection, network)
    require_above_chance(evidence, found.real_states)
    collapsed = CHANCE + (found.real_states - CHANCE) / 4
    evidence.require(
        found.tpr > collapsed,
        "each input's own TPR must not collapse, or averaging is not the cause",
        values=found.tpr,
        bar=collapsed,
    )
    evidence.less(
        found.mean_tpr,
        collapsed,
        scale=TOKENS_RIGHT,
        names=("the mean TPR", "the level of collapse"),
        why="a collapse leaves under a quarter of the accuracy above chance.",
    )
    evidence.values("Token accuracy, by what is injected", labelled(found))
