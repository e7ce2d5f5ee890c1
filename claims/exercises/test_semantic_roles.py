import pytest

from claims.standards import ARCHITECTURES, require_learnt
from discover.experiments.argument_roles import SCHEMES, argument_roles
from discover.networks.catalogue import converged

MARGIN = 0.05
WITH_ARGUMENT = {"neither": "argument", "position": "both"}


def trained_and_untrained(architecture):
    spec = converged(architecture, "argmax_pos")
    return [spec, spec.untrained()]


@pytest.mark.claim(
    "semantic-roles",
    "On argmax_pos(s1, s2), roles that name the argument fit the states better than roles that "
    "do not, whether or not they also name the position within it.",
    title="Naming the argument fits better",
    group="Its exercises",
    source="An exercise: roles that name the argument fit better than none.",
    scope="Converged networks, with two arguments of 1 to 3 letters. Ties in s2 go to the left. "
    "It is about fit alone, which an untrained network can have as well.",
    recorded="supported",
)
@pytest.mark.parametrize("against", WITH_ARGUMENT)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.network(spec=trained_and_untrained)
def test_semantic_roles(architecture, against, network, lab, evidence):
    found, untrained = (lab.measure(argument_roles, spec) for spec in network)
    require_learnt(evidence, found["real states"])
    by_chance = found["arbitrary"] - found["neither"]
    why = "two roles dealt at random must gain less than the margin"
    evidence.require(by_chance < MARGIN, why, values=by_chance)
    evidence.greater(
        found[WITH_ARGUMENT[against]],
        found[against],
        MARGIN,
        what="R² with the argument named − without",
        why="a twentieth of the variance, as in shown-4.",
    )
    if (untrained[WITH_ARGUMENT[against]] - untrained[against] > MARGIN).all():
        evidence.note(f"The untrained {architecture} clears this margin too: it shows no learning.")
    evidence.heatmap(
        "Held-out R², by what the roles name",
        {
            name: {scheme: own[scheme] for scheme in SCHEMES}
            for name, own in {architecture: found, f"{architecture}, untrained": untrained}.items()
        },
    )
