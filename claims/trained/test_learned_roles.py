import pytest

from claims.standards import ARCHITECTURES, CONVERGED_NETWORKS, LABELS, name_of, require_learnt
from discover.networks.catalogue import converged
from discover.notebook.learning import roles_learnt
from discover.notebook.studies import task_accuracy

RECOVERED, ABSENT = 0.8, 0.5
WORDS = {
    "scale": "the share of a letter's place that its role tells",
    "names": ["the learned roles"],
}


def with_copy(architecture, task):
    return [converged(architecture, task), converged(architecture, "copy")]


@pytest.mark.claim(
    "learned-roles",
    "Roles that are learnt from a network's states tell over 0.8 of a letter's place on copy and "
    "reverse, and under 0.5 of it on sort.",
    title="Learned roles are places, except on sort",
    group="A claim of our own",
    scope=f"{CONVERGED_NETWORKS} The share is of the information in the place, counted from the "
    "start or from the end. Learned roles may tell more than the place.",
    value_labels=LABELS,
    recorded="supported",
)
@pytest.mark.parametrize("task", ["copy", "reverse", "sort"])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.network(spec=with_copy, measure=[roles_learnt, task_accuracy])
def test_learned_roles(architecture, task, network, lab, evidence):
    found, on_copy = (lab.measure(roles_learnt, spec) for spec in network)
    require_learnt(evidence, lab, network[0])
    if task == "sort":
        why = "the same learner must find places in the network that copies"
        evidence.require(on_copy.place_told > ABSENT, why, values=on_copy.place_told)
        why = "roles that tell under half of the place are no positional scheme."
        evidence.less(found.place_told, ABSENT, ideal=found.ideal, why=why, **WORDS)
    else:
        why = "roles that are learnt from shuffled states must tell under 0.1"
        evidence.require(found.from_shuffled_states < 0.1, why, values=found.from_shuffled_states)
        why = "to recover a scheme is to tell most of it, though two places may be merged."
        evidence.greater(found.place_told, RECOVERED, ideal=found.ideal, why=why, **WORDS)

    name = name_of(architecture, task)
    evidence.heatmap("Held-out R²", {name: found.r2})
    row = {"Network": name, "Roles": found.roles[0], "Rule": found.rule[0]}
    evidence.table("What was learnt on the first seed", [row])
