import pytest

from claims.standards import LABELS, NOTEBOOK_NETWORKS, R2, TASKS, require_shuffled_fit_fails
from discover.study.experiments.fits import fit_at_full_rank
from discover.study.experiments.holdouts import task_accuracy
from discover.study.networks.catalogue import notebook_gru


def trained_and_untrained(task):
    return [notebook_gru(task), notebook_gru(task).untrained()]


@pytest.mark.claim(
    "r2-shows-learning",
    "A TPR's held-out R² is higher for a network after training than before it.",
    title="Training raises the TPR's R²",
    wording={
        "fails": "In the notebook's briefly trained networks, a TPR's held-out R² is {b} before "
        "training, and {a} after it. So a good fit is no sign of learning."
    },
    lead=5,
    group="What the notebook said it had shown",
    beside="shown-1",
    label="our follow-up",
    scope=NOTEBOOK_NETWORKS,
    revised="It has no margin, since untrained networks reach 0.98.",
    value_labels=LABELS,
    recorded="refuted",
)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.network(spec=trained_and_untrained, measure=[fit_at_full_rank, task_accuracy])
def test_r2_shows_learning(task, network, lab, evidence):
    trained, untrained = (lab.measure(fit_at_full_rank, spec) for spec in network)
    require_shuffled_fit_fails(evidence, trained.shuffled_symbols)
    after, before = (lab.measure(task_accuracy, spec) for spec in network)
    gain = after - before
    evidence.require(gain > 0.05, "training must raise accuracy by over 0.05", values=gain)
    evidence.greater(
        trained.tpr,
        untrained.tpr,
        ideal=trained.ideal,
        scale=R2,
        names=("the trained network", "the untrained one"),
        why="untrained networks reach 0.98, so even an exact TPR could not clear a margin.",
    )
    evidence.values("Held-out R²", {"trained": trained.tpr, "untrained": untrained.tpr})
