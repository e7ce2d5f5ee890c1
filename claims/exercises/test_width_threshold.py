import numpy as np
import pytest

from claims.standards import LABELS, MOST_SEEDS_IF_REFUTED, require_shuffled_fit_fails
from discover.study.experiments.fits import fit_at_full_rank
from discover.study.experiments.holdouts import task_accuracy
from discover.study.networks.catalogue import notebook_gru

WIDTHS = range(4, 33, 4)


def at_every_width(half):
    return [notebook_gru("interleave", width, length=half) for width in WIDTHS]


@pytest.mark.claim(
    "capacity-threshold",
    "On interleave there is a width among 4, 8 … 28 at which a TPR's held-out R² falls below 0.5.",
    title="R² falls below 0.5 under some width",
    group="The notebook's exercises",
    source="R² falls below 0.5 under some width, expected near 16.",
    scope="The notebook's GRUs and training, with halves of 5, and the 8 and 10 it suggests. "
    "The fit has full rank: a budget of d would shrink with the width, and make its own threshold.",
    value_labels=LABELS,
    recorded="refuted",
    max_seeds=MOST_SEEDS_IF_REFUTED,
)
@pytest.mark.parametrize("half", [5, 8, 10])
@pytest.mark.network(spec=at_every_width, measure=[fit_at_full_rank, task_accuracy])
def test_capacity_threshold(half, network, lab, evidence):
    by_width = [lab.measure(fit_at_full_rank, spec) for spec in network]
    r2 = np.transpose([found.tpr for found in by_width])  # (seeds, widths)
    shuffled = np.max([found.shuffled_symbols for found in by_width], axis=0)
    require_shuffled_fit_fails(evidence, shuffled)
    why = "R² must be over 0.5 at width 32, or there is nothing to fall from"
    evidence.require(r2[:, -1] > 0.5, why, values=r2[:, -1])
    evidence.less(
        r2[:, :-1].min(1),
        0.5,
        ideal=shuffled,  # States that have nothing to do with their symbols
        scale="the lowest held-out R² at any width",
        names=["the TPR"],
        why="0.5 is the exercise's own. Taking each seed's lowest value favours the claim.",
    )

    accuracy = np.transpose([lab.measure(task_accuracy, spec) for spec in network])
    for name, values in (("Held-out R²", r2), ("Token accuracy", accuracy)):
        series = {f"halves of {half}": values}
        evidence.curve(f"{name} by width", WIDTHS, series, x_label="width", y_label=name)
