import pytest

from claims.standards import (
    ARCHITECTURES,
    LABELS,
    MOST_SEEDS,
    OUTPUTS_RIGHT,
    name_of,
    require_learnt,
)
from discover.study.experiments.argmax import ANSWER, INPUT, WINNER, accounts
from discover.study.experiments.holdouts import task_accuracy
from discover.study.experiments.impostors import TABLE, with_impostors
from discover.study.networks.catalogue import converged


@pytest.mark.claim(
    "argmax-holds-the-answer",
    "On argmax_pos, an edit gives the edited input's answer over 0.25 more often than the TPR's "
    "does, if it comes from one vector for each answer, or from roles that also say which place "
    "won the comparison.",
    title="On the argmax task, the state holds the outcome, which a TPR of the input lacks",
    group="Claims of our own",
    scope="Converged networks, with two arguments of 1 to 3 letters. Both fits have done the "
    "task's comparison themselves. So this is about what surgery must move here, and is no "
    "evidence of binding.",
    revised="It may take 60 seeds, since 20 left one case undecided on seeds 700 to 704.",
    value_labels=LABELS,
    recorded="supported",
    max_seeds=MOST_SEEDS,
)
@pytest.mark.parametrize("edit", ["swap", "replace"])
@pytest.mark.parametrize("account", [ANSWER, WINNER])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.network(
    spec=lambda architecture: converged(architecture, "argmax_pos"),
    measure=[accounts, task_accuracy],
)
@with_impostors(TABLE)  # It holds its input alone, and leaves the comparison to its decoder.
def test_argmax_holds_the_answer(architecture, account, edit, network, lab, evidence):
    found = lab.measure(accounts, network)
    surgery = found[account].edits[edit]
    require_learnt(evidence, lab, network)
    why = "noise of the same norm must give that answer under one time in five"
    evidence.require(surgery.noise < 0.2, why, values=surgery.noise)
    why = "the edited input's own state must give that answer over nine times in ten"
    evidence.require(surgery.ideal > 0.9, why, values=surgery.ideal)
    evidence.greater(
        surgery.tpr,
        found[INPUT].edits[edit].tpr,
        0.25,
        scale=OUTPUTS_RIGHT,
        names=("a fit with the outcome", INPUT),
        why="on pilot seeds the TPR's edits fell 0.45 or more short, and this is half of that.",
    )

    row = {name: scores.r2 for name, scores in found.items()}
    evidence.heatmap("Held-out R²", {name_of(architecture): row})
