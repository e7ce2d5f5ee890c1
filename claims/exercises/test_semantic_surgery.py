import pytest

from claims.standards import ARCHITECTURES, CONVERGED_NETWORKS, TASKS, require_learnt
from discover.experiments.surgery import steering
from discover.networks.catalogue import converged

EXAMPLE = ("Input", "Edited into", "Right answer", "The network said")


@pytest.mark.claim(
    "semantic-surgery",
    "After two roles are swapped in a real state, or a filler is replaced, the decoder outputs the "
    "right answer for the edited input more than nine times in ten.",
    title="Surgery gives the edited answer nine times in ten",
    group="Its exercises",
    source="An exercise: after two roles are swapped, the decoder answers for the swapped input.",
    scope=f"{CONVERGED_NETWORKS} Only edits that change the right answer count.",
    recorded="refuted",
)
@pytest.mark.parametrize("edit", ["swap", "replace"])
@pytest.mark.parametrize("task", [*TASKS, "argmax_pos"])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.network(spec=converged)
def test_semantic_surgery(architecture, task, edit, network, lab, evidence):
    found = lab.measure(steering, network)
    require_learnt(evidence, found["real states"])
    noise = found[f"{edit}, noise"]
    why = "noise of the same norm must give that answer under one time in five"
    evidence.require(noise < 0.2, why, values=noise)
    evidence.greater(
        found[edit],
        0.9,
        what="accuracy on the edited input − 0.9",
        why="the exercise sets none, and “outputs the right answer” has to mean nearly always.",
    )

    name = f"{architecture}, {task}"
    evidence.values("Accuracy on the edited input", {"surgery": found[edit], "noise": noise})
    evidence.curve(
        f"Accuracy by the number of fillers replaced: {architecture}",
        range(1, found["by number of edits"].shape[1] + 1),
        {task: found["by number of edits"]},
        x_label="fillers replaced",
        y_label="whole-output accuracy",
    )
    if edit == "swap":
        example = dict(zip(EXAMPLE, found["swap, example"][0], strict=True))
        evidence.table(
            "Worked examples: the first swap of the first seed", [{"Network": name, **example}]
        )
