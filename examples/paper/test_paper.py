"""The claims of McCoy, Soulos, Linzen and Smolensky (2026) about small networks."""

import pytest
from paper_measures import by_scheme, edited, generalised, substituted
from paper_networks import ARCHITECTURES, CONTROL, TASKS, spec_of

from discover.study.experiments import impostors
from discover.study.experiments.holdouts import task_accuracy
from discover.study.experiments.impostors import DECOY, PLACE_TABLE, TABLE, with_impostors
from discover.study.experiments.labels import labelled
from discover.study.networks.synthetic import WordPlusPlace

SCALE = "the share of outputs right"
PER_TOKEN = (
    "The Transformer has a state for each token, which is described by that token's own letter "
    "and place. A network that merely adds those two passes as well."
)
UNBOUND = impostors.network("a network that adds letter and place", WordPlusPlace).where(
    architecture=("Transformer",)
)
with_the_usual_impostors = with_impostors(DECOY, TABLE.admitted(), UNBOUND.admitted())
pytestmark = [
    pytest.mark.parametrize("task", TASKS),
    pytest.mark.parametrize("architecture", ARCHITECTURES),
]


def require_learnt(evidence, lab, spec):
    accuracy = lab.measure(task_accuracy, spec)
    why = "the network must get over 0.98 of whole outputs right"
    evidence.require(accuracy > 0.98, why, values=accuracy)


@pytest.mark.claim(
    "paper-substitution",
    "From the states of a TPR with bidirectional roles, fitted on other sequences, the decoder "
    "gets over 0.97 of whole outputs right.",
    title="A TPR can stand in for the states 97 times in 100, as it could in a table of pairs",
    source="Published: above 0.99 nearly everywhere, and 0.973 at worst.",
    scope="The TPR has full rank, so this shows that states add up over pairs of a role and a "
    f"letter, and not that they bind them. {PER_TOKEN}",
    recorded="supported",
)
@with_the_usual_impostors
def test_substitution(architecture, task, network, lab, evidence):
    found = lab.measure(substituted, network)
    require_learnt(evidence, lab, network)
    why = "a TPR fitted on shuffled symbols must get under 0.1 of outputs right"
    evidence.require(found.shuffled_symbols < 0.1, why, values=found.shuffled_symbols)
    evidence.greater(
        found.tpr,
        0.97,
        ideal=found.real_states,
        scale=SCALE,
        names=["the TPR"],
        why="0.973 is the worst published figure.",
    )
    evidence.values("Whole outputs right, and the TPR's held-out R²", labelled(found))


@pytest.mark.claim(
    "paper-schemes",
    "The share of whole outputs that are right is over 0.5 higher from bidirectional roles than "
    "from a bag of words, on tasks that need the order of the letters.",
    title="Places beat a bag of words, as they would in a table of pairs",
    source="Published: a bag of words gets nearly 0, except on sort.",
    scope="Wickel and tree roles get the completed fit, and the others full rank. Roles can help "
    f"on sort too, which needs no order: compare its row. {PER_TOKEN}",
    recorded="supported",
)
@with_the_usual_impostors
def test_schemes(architecture, task, network, lab, evidence):
    specs = network, spec_of(architecture, CONTROL)
    found, control = (lab.measure(by_scheme, spec) for spec in specs)
    for spec in specs:
        require_learnt(evidence, lab, spec)
    # On pilot seeds a bag got 0.37 or more on sort, and under 0.06 elsewhere.
    why = "on sort, which needs no order, a bag of words must get over 0.2 right"
    evidence.require(control["bag-of-words"] > 0.2, why, values=control["bag-of-words"])
    evidence.greater(
        found["bidirectional"],
        found["bag-of-words"],
        0.5,
        ideal=lab.measure(task_accuracy, specs[0]),
        scale=SCALE,
        names=("bidirectional roles", "a bag of words"),
        why="the published gap is nearly the whole range, and this is half of it.",
    )

    rows = {f"{architecture}, {task}": found}
    if task == TASKS[-1]:
        rows[f"{architecture}, {CONTROL}"] = control
    evidence.heatmap("Whole outputs right, by role scheme", rows)


@pytest.mark.claim(
    "paper-surgery",
    "After two letters are swapped in a real state, or one is replaced, the decoder gives the "
    "right answer for the edited input more than nine times in ten.",
    title="Surgery gives the edited answer nine times in ten, as it would in a table of pairs",
    source="Published: editing the bindings steers the output. We have no figure for it.",
    scope=PER_TOKEN,
    recorded="supported",
)
@pytest.mark.parametrize("edit", ["swap", "replace"])
@with_the_usual_impostors
def test_surgery(architecture, task, edit, network, lab, evidence):
    found = lab.measure(edited, network)[edit]
    require_learnt(evidence, lab, network)
    why = "noise of the same norm must give that answer under one time in five"
    evidence.require(found.noise < 0.2, why, values=found.noise)
    evidence.greater(
        found.tpr,
        0.9,
        ideal=found.ideal,
        scale=SCALE,
        names=["the TPR's edit"],
        why="it is the bar that the notebook's networks have.",
    )


@pytest.mark.claim(
    "paper-withheld-pairs",
    "With an L2,1 penalty, a TPR that never saw letter i at position i lets the decoder answer "
    "sequences with three such pairs over 0.1 more often than without the penalty, by guessing "
    "their order, from a pair table, or from a weighted bag of words.",
    title="With L2,1, the TPR generalises to withheld pairs better than fits without binding",
    source="Published: L2,1 lifts accuracy from 0.00 to 0.86–0.90 in several settings, and from "
    "0.54 to 0.97 in one.",
    scope="The pairs are withheld from the fit, not from the network. Both fits start at full "
    "rank, where only the penalty links one pair to another. In a weighted bag, a place scales "
    "its letter's vector and adds one of its own. That rival is ours, and no part of the published "
    "claim. Where it does as well, the TPR generalises but shows no binding.",
    revised="A pair is withheld from shorter rows too, wherever they have the same place from "
    "either end or in the output, and a weighted bag is a rival. Impostors passed without those.",
    recorded="refuted",
)
@with_impostors(PLACE_TABLE, UNBOUND)
def test_withheld_pairs(architecture, task, network, lab, evidence):
    found = lab.measure(generalised, network)
    require_learnt(evidence, lab, network)
    why = "the network must get over 0.9 of the rows with withheld pairs right"
    evidence.require(found.real_states > 0.9, why, values=found.real_states)
    evidence.greater(
        found.network.lead,
        0.1,
        ideal=found.ideal.lead,
        scale="the lead over the best rival, in the share of outputs right",
        names=["the fit with L2,1"],
        why="on 400 test rows, 0.1 is at least four standard errors.",
    )
    evidence.heatmap("Whole outputs right", {f"{architecture}, {task}": labelled(found.network)})
