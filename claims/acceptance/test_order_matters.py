import pytest

from claims.standards import (
    ARCHITECTURES,
    CONVERGED_NETWORKS,
    LABELS,
    MOST_SEEDS,
    OUTPUTS_RIGHT,
    TASKS,
    name_of,
    require_learnt,
)
from discover.study.experiments.holdouts import task_accuracy
from discover.study.experiments.impostors import DECOY, TABLE, with_impostors
from discover.study.experiments.injections import injection_by_scheme
from discover.study.networks.catalogue import converged
from discover.tpr.roles import SCHEMES

MARGIN = 0.25
# McCoy, Linzen, Dunbar and Smolensky (ICLR 2019), from their demo page, in the order of SCHEMES.
PUBLISHED = {
    "copy": (0.87, 0.11, 0.99, 0.28, 0.25, 0.00),
    "reverse": (0.06, 0.99, 1.00, 0.18, 0.20, 0.00),
    "interleave (first, last, second, …)": (0.27, 0.18, 0.99, 0.63, 0.36, 0.00),
    "sort": (0.90, 0.90, 0.92, 0.88, 0.89, 0.89),
}


def with_sort(architecture, task):
    return [converged(architecture, task), converged(architecture, "sort")]


@pytest.mark.claim(
    "order-matters",
    "The share of whole outputs that the decoder gets right is over 0.25 higher from a TPR with "
    "bidirectional roles than from a bag of words fitted to the same states.",
    title="The states add up over pairs of a place and a letter, as a table of pairs does",
    wording={
        "holds": "Small networks that we trained to copy, reverse or interleave "
        "letters get {a:%} of whole outputs right when a fitted TPR replaces their state, and "
        "{b:%} from a bag of words. A network that we built as a lookup "
        "table, with an unrelated vector for each place and letter, gets {admitted:%}."
    },
    group="The notebook's acceptance criteria",
    source="A TPR whose roles count from both ends beats a bag of words. (It never ran this.)",
    scope=CONVERGED_NETWORKS,
    value_labels=LABELS,
    recorded="supported",
    max_seeds=MOST_SEEDS,
)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.network(spec=with_sort, measure=[injection_by_scheme, task_accuracy])
@with_impostors(DECOY, TABLE.admitted())
def test_order_matters(architecture, task, network, lab, evidence):
    found, sort = (lab.measure(injection_by_scheme, spec) for spec in network)
    for spec in network:
        require_learnt(evidence, lab, spec)
    on_sort = sort["bidirectional"] - sort["bag-of-words"]
    why = "on sort, which needs no order, the advantage must stay under the margin"
    evidence.require(on_sort < MARGIN, why, values=on_sort, bar=MARGIN)
    evidence.greater(
        found["bidirectional"],
        found["bag-of-words"],
        MARGIN,
        ideal=lab.measure(task_accuracy, network[0]),
        scale=OUTPUTS_RIGHT,
        names=("the TPR", "a bag of words"),
        why="these roles have 21 times the parameters, so a small gain would say little.",
    )

    rows = {name_of(architecture, task): found}
    if task == TASKS[-1]:
        rows[name_of(architecture, "sort")] = sort
    evidence.heatmap("Substitution accuracy here", rows)
    evidence.heatmap(
        "Published for a GRU on digits (McCoy, Linzen, Dunbar and Smolensky, 2019)",
        {name: dict(zip(SCHEMES, row, strict=True)) for name, row in PUBLISHED.items()},
    )
