import pytest

from claims.standards import (
    LABELS,
    MOST_SEEDS_IF_REFUTED,
    NOTEBOOK_NETWORKS,
    TASKS,
    TOKENS_RIGHT,
    require_above_chance,
    weigh_damage,
)
from discover.study.experiments.impostors import DECOY, TABLE, with_impostors
from discover.study.experiments.labels import labelled
from discover.study.experiments.operations import swap_damage
from discover.study.networks.catalogue import notebook_gru
from discover.study.notebook.as_written import surgery_as_written

GROUP = "A teaching notebook's claims, retested on its networks"
MARGIN = 0.02
WHY = "the difference is paired, and on pilot seeds two draws of noise differed by about 0.01."


@pytest.mark.claim(
    "shown-3",
    "Swapping two roles in a real state loses over 0.02 more accuracy than Gaussian noise of the "
    "same norm, averaged over all pairs of positions.",
    title="Swapping roles hurts more than noise, as it would in a table of pairs",
    scorecard="Swapping roles hurts more than noise",
    wording={
        "mixed": "Accuracy is {held.a:%} after swaps, {held.b:%} after noise. "
        "The {others} task differs."
    },
    group=GROUP,
    source="Swapping two roles loses more accuracy than noise of the same size.",
    scope=NOTEBOOK_NETWORKS,
    revised="Its ideal is a synthetic network. The real states of one that hardly uses order made "
    "a failing case void.",
    value_labels=LABELS,
    recorded="refuted",
    max_seeds=MOST_SEEDS_IF_REFUTED,
)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.network(spec=notebook_gru, measure=[swap_damage])
@with_impostors(DECOY, TABLE.admitted())
def test_surgery(task, network, lab, evidence):
    require_above_chance(evidence, lab.measure(swap_damage, network).no_edit)
    weigh_damage(evidence, lab, network, TOKENS_RIGHT, MARGIN, WHY)


@pytest.mark.claim(
    "shown-3-as-written",
    "Swapping two rows of the notebook's averaged role factor loses over 0.02 more accuracy than "
    "its noise.",
    title="The notebook's own surgery shows it",
    group=GROUP,
    beside="shown-3",
    label="as written",
    scope=NOTEBOOK_NETWORKS,
    value_labels=LABELS,
    recorded="void",
    max_seeds=MOST_SEEDS_IF_REFUTED,
)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.network(spec=notebook_gru, measure=[surgery_as_written])
def test_surgery_as_written(task, network, lab, evidence):
    found = lab.measure(surgery_as_written, network)
    require_above_chance(evidence, found.shared_tpr)
    words = {"scale": TOKENS_RIGHT, "names": ("a swap of roles", "noise"), "why": WHY}
    evidence.less(found.after_surgery, found.after_noise, MARGIN, **words)
    evidence.values("Token accuracy", labelled(found))
