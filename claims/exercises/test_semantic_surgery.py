import pytest

from claims.standards import (
    ARCHITECTURES,
    CONVERGED_NETWORKS,
    LABELS,
    MOST_SEEDS_IF_REFUTED,
    OUTPUTS_RIGHT,
    SMALL_TRANSFORMER,
    TASKS,
    name_of,
    require_learnt,
)
from discover.study.experiments.holdouts import task_accuracy
from discover.study.experiments.impostors import DECOY, TABLE, with_impostors
from discover.study.experiments.labels import labelled
from discover.study.experiments.operations import edited_answers
from discover.study.networks.catalogue import converged


@pytest.mark.claim(
    "semantic-surgery",
    "After two roles are swapped in a real state, the decoder outputs the "
    "right answer for the edited input more than nine times in ten.",
    title="Surgery gives the edited answer nine times in ten, as it would in a table of pairs",
    wording={
        "mixed": "After two letters are swapped in a real state (“surgery”), "
        "the output follows {a:%} of the time, on three tasks that reorder letters and one that "
        "compares them. A decoy that ignores its TPR gets {impostor:%}, and a lookup table "
        "{admitted:%}."
    },
    group="The notebook's exercises",
    source="After two roles are swapped, the decoder answers for the swapped input.",
    scope=f"{CONVERGED_NETWORKS} Only edits that change the right answer count. "
    f"{SMALL_TRANSFORMER}",
    revised="Replacing a letter is shown, and no longer judged: the exercise only swaps.",
    value_labels=LABELS,
    recorded="refuted",
    max_seeds=MOST_SEEDS_IF_REFUTED,
)
@pytest.mark.parametrize("task", [*TASKS, "argmax_pos"])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.network(spec=converged, measure=[edited_answers, task_accuracy])
@with_impostors(DECOY, TABLE.admitted())
def test_semantic_surgery(architecture, task, network, lab, evidence):
    found = lab.measure(edited_answers, network)
    surgery = found.swap
    require_learnt(evidence, lab, network)
    why = "noise of the same norm must give that answer under one time in five"
    evidence.require(surgery.noise < 0.2, why, values=surgery.noise)
    evidence.greater(
        surgery.tpr,
        0.9,
        ideal=surgery.ideal,
        scale=OUTPUTS_RIGHT,
        names=["the TPR's edit"],
        why="the exercise sets none, and “outputs the right answer” has to mean nearly always.",
    )

    shown = labelled(surgery) | {"TPR, with one letter replaced": found.replace.tpr}
    evidence.values("Accuracy on the edited input", shown)
    example = {label: by_seed[0] for label, by_seed in labelled(found.example).items()}
    row = {"network": name_of(architecture, task), **example}
    evidence.table("Worked examples: the first swap of the first seed", [row])
