import pytest

from claims.standards import (
    ARCHITECTURES,
    CONVERGED_NETWORKS,
    LABELS,
    TASKS,
    name_of,
    require_learnt,
)
from discover.study.experiments.binding import binding
from discover.study.experiments.holdouts import task_accuracy
from discover.study.experiments.impostors import FADING_BAG, PLACE_TABLE, with_impostors
from discover.study.networks.catalogue import converged

BAR = 0.1


def trained_and_untrained(architecture, task):
    return [converged(architecture, task), converged(architecture, task).untrained()]


@pytest.mark.claim(
    "binding-share",
    "Of what a pair table or a weighted bag of words cannot know about pairs that the fit never "
    "saw, a TPR predicts over a tenth.",
    title="The pairs are bound, in part: a TPR predicts some of what a table cannot",
    wording={
        "holds": "With some pairs of a place and a letter withheld from the fit, a TPR predicts "
        "{a:%} of what unrelated vectors must miss. In the lookup table, that binding share is "
        "{impostor:%}. An untrained network can bind too."
    },
    lead=2,
    group="Claims of our own",
    scope=f"{CONVERGED_NETWORKS} Only rows of six letters are used, where every way of counting "
    "places gives the same table. An untrained network can have a large share too.",
    value_labels=LABELS,
    recorded="supported",
    max_seeds=10,  # On one pilot seed of three, the interleaving GRU had only 0.17.
)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.network(spec=trained_and_untrained, measure=[binding, task_accuracy])
@with_impostors(PLACE_TABLE, FADING_BAG)
def test_binding_share(architecture, task, network, lab, evidence):
    found, untrained = (lab.measure(binding, spec) for spec in network)
    require_learnt(evidence, lab, network[0])
    evidence.greater(
        found.share,
        BAR,
        ideal=found.ideal,
        scale="the binding share",
        names=["the network"],
        why="a tenth is the audit's own bar.",
    )

    row = {"trained": found.share, "untrained": untrained.share}
    evidence.heatmap("The binding share", {name_of(architecture, task): row})
