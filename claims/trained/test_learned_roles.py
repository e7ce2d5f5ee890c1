import pytest

from claims.standards import (
    ARCHITECTURES,
    CONVERGED_NETWORKS,
    LABELS,
    MOST_SEEDS,
    name_of,
    on_a_true_tpr,
    require_learnt,
)
from discover.study.experiments import impostors
from discover.study.experiments.holdouts import task_accuracy
from discover.study.experiments.impostors import MEMORISER, with_impostors
from discover.study.experiments.learning import place_told_by_chance, roles_learnt
from discover.study.networks.catalogue import converged
from discover.study.networks.synthetic import Bag, Bigrams, synthetic_like

RECOVERED = 0.8
NEEDED = 0.05
BIGRAMS = impostors.network("a sum over neighbouring letters", Bigrams)


def weigh_recovery(evidence, lab, network, found):
    ideal = on_a_true_tpr(lab, roles_learnt, network)
    by_chance = on_a_true_tpr(lab, place_told_by_chance, network)
    why = "roles that are learnt from shuffled states must tell under 0.1 of the place"
    evidence.require(by_chance < 0.1, why, values=by_chance)
    evidence.greater(
        found.place_told,
        RECOVERED,
        ideal=ideal.place_told,
        scale="the share of a letter's place that its role tells",
        names=["the learned roles"],
        why="to recover a scheme is to tell most of it, though two places may be merged.",
    )


def weigh_need(evidence, found, on_copy, ideal):
    """Roles may tell the place only for the length's sake, so here the gain is what counts."""
    why = "the learned roles must fit with R² over 0.6, or they could gain nothing from anything"
    evidence.require(found.r2 > 0.6, why, values=found.r2)
    why = "the same learner must gain more than that in the network that copies"
    gain = on_copy.gain_from_order
    evidence.require(gain > NEEDED, why, values=gain, bar=NEEDED)
    evidence.less(
        found.gain_from_order,
        NEEDED,
        ideal=ideal.gain_from_order,
        scale="the gain in held-out R² from the letters' order",
        names=["the learned roles"],
        why="a twentieth of the variance is the least that would make one fit the better.",
    )


def with_copy(architecture, task):
    return [converged(architecture, task), converged(architecture, "copy")]


@pytest.mark.claim(
    "learned-roles",
    "Roles that are learnt from a network's states tell over 0.8 of a letter's place on copy and "
    "reverse. On sort, they gain under 0.05 in held-out R² from the letters' order.",
    title="Learned roles tell a letter's place, which sort does not need",
    group="Claims of our own",
    scope=f"{CONVERGED_NETWORKS} The share is of the information in the place, counted from the "
    "start or from the end. Learned roles may tell more than the place.",
    revised="On sort the roles must also fit: without that, a memoriser passed. Its ideal and its "
    "shuffled states are those of one synthetic network, for all cases.",
    value_labels=LABELS,
    recorded="supported",
    max_seeds=MOST_SEEDS,
)
@pytest.mark.parametrize("task", ["copy", "reverse", "sort"])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.network(spec=with_copy, measure=[roles_learnt, task_accuracy])
@with_impostors(BIGRAMS.where(task=("copy", "reverse")), MEMORISER.where(task=("sort",)))
def test_learned_roles(architecture, task, network, lab, evidence):
    found, on_copy = (lab.measure(roles_learnt, spec) for spec in network)
    require_learnt(evidence, lab, network[0])
    if task == "sort":
        weigh_need(
            evidence, found, on_copy, lab.measure(roles_learnt, synthetic_like(Bag, network[0]))
        )
    else:
        weigh_recovery(evidence, lab, network[0], found)

    name = name_of(architecture, task)
    fits = {"learned roles": found.r2, "bidirectional": found.bidirectional}
    evidence.heatmap("Held-out R²", {name: fits | {"bag of words": found.bag_of_words}})
    row = {"Network": name, "Roles": found.roles[0], "Rule": found.rule[0]}
    evidence.table("What was learnt on the first seed", [row])
