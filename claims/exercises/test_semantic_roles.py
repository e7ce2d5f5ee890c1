import pytest

from claims.standards import (
    ARCHITECTURES,
    LABELS,
    MOST_SEEDS,
    R2,
    require_learnt,
)
from discover.study.experiments.argmax import argument_roles
from discover.study.experiments.holdouts import task_accuracy
from discover.study.experiments.impostors import MEMORISER, TABLE, with_impostors
from discover.study.experiments.labels import labelled
from discover.study.networks.catalogue import converged

MARGIN = 0.05


def trained_and_untrained(architecture):
    spec = converged(architecture, "argmax_pos")
    return [spec, spec.untrained()]


@pytest.mark.claim(
    "semantic-roles",
    "On argmax_pos(s1, s2), roles that name the argument explain over 0.05 more of the states' "
    "variance than no roles do.",
    title="Naming the argument fits better, as it would in a table of pairs",
    group="The notebook's exercises",
    source="On a task of two arguments, roles that name the argument fit better than none.",
    scope="Converged networks, with two arguments of 1 to 3 letters. Ties in s2 go to the left. "
    "It is about fit alone, which an untrained network can have as well.",
    value_labels=LABELS,
    revised="Roles that also name the position are shown, and no longer judged: the exercise has "
    "none.",
    recorded="supported",
    max_seeds=MOST_SEEDS,
)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.network(spec=trained_and_untrained, measure=[argument_roles, task_accuracy])
@with_impostors(MEMORISER, TABLE.admitted())
def test_semantic_roles(architecture, network, lab, evidence):
    found, untrained = (lab.measure(argument_roles, spec) for spec in network)
    require_learnt(evidence, lab, network[0])
    by_chance = found.arbitrary - found.neither
    why = "two roles dealt at random must gain less than the margin"
    evidence.require(by_chance < MARGIN, why, values=by_chance, bar=MARGIN)
    evidence.greater(
        found.argument,
        found.neither,
        MARGIN,
        ideal=found.ideal,
        scale=R2,
        names=("roles that name the argument", "no roles"),
        why="a twentieth of the variance is the least that would make one fit the better.",
    )

    if (untrained.argument - untrained.neither > MARGIN).all():
        evidence.note("The untrained network clears this margin too: it shows no learning.")
    name = LABELS["architecture"][architecture]
    rows = {name: labelled(found), f"{name}, untrained": labelled(untrained)}
    evidence.heatmap("Held-out R², by what the roles name", rows)
