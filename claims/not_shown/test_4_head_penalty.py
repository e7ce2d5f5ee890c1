from statistics import median

import numpy as np
import pytest

from claims.standards import (
    CONVERGED_NETWORKS,
    FROM_EVERY_END,
    LABELS,
    MOST_SEEDS_IF_REFUTED,
    OUTPUTS_RIGHT,
    on_a_true_tpr,
    require_learnt,
)
from discover.study.experiments.holdouts import task_accuracy
from discover.study.experiments.labels import labelled
from discover.study.experiments.penalties import (
    with_a_penalty_on_the_tables,
    with_no_penalty_on_the_tables,
)
from discover.study.networks.catalogue import converged

LEAST_CHANGE = 0.1  # The margin of every other claim on withheld pairs
SCALES = {
    "withheld accuracy": OUTPUTS_RIGHT,
    "role rank": "the share of the role rank that is pruned",
}


def plain_and_penalised(head_l21):
    return [converged("gru", "reverse"), converged("gru", "reverse", head_l21)]


@pytest.mark.claim(
    "not-shown-4",
    "L2,1 on the head's weight is a proxy for L2,1 on the TPR's tables: it goes over half as far "
    "in pruning the TPR's role rank, and in raising accuracy with three withheld pairs.",
    title="L2,1 on the head stands in for it on the TPR",
    scorecard="A sparse output layer helps like a sparse TPR",
    wording={"fails": "Unseen role–symbol pairs score {a:%}, but need {b:%}."},
    group="The notebook's open questions, on other networks",
    disclaimed_by="the notebook",
    source="It did not show that L2,1, a penalty that prunes dimensions, does the same on the "
    "network's last layer (its head) as on the TPR.",
    scope=f"{CONVERGED_NETWORKS} The GRU on reverse, at the notebook's three λ. The tables' λ is "
    "on another scale, so it is chosen automatically. Ranks count singular values over 1% of the "
    "largest. The values below also give a coarse cut at 5%, which is a regulariser in itself.",
    revised="Half of the tables' effect is the bar: a fixed margin of 0.25 was wider than their "
    "effect on accuracy, which left those cases void. Ranks are counted on lengths of 3 and more, "
    "the fit's filler rank is one above the count, and the ideal is a synthetic network. "
    f"{FROM_EVERY_END}",
    value_labels=LABELS,
    recorded="refuted",
    max_seeds=MOST_SEEDS_IF_REFUTED,
)
@pytest.mark.parametrize("head_l21", [1e-4, 1e-3, 1e-2])
@pytest.mark.parametrize("quantity", SCALES)
@pytest.mark.network(
    spec=plain_and_penalised, measure=[with_no_penalty_on_the_tables, task_accuracy]
)
def test_head_penalty_is_a_proxy(quantity, head_l21, network, lab, evidence):
    plain, penalised = network
    neither = lab.measure(with_no_penalty_on_the_tables, plain)
    on_tables = lab.measure(with_a_penalty_on_the_tables, plain)
    on_head = lab.measure(with_no_penalty_on_the_tables, penalised)
    ideal = on_a_true_tpr(lab, with_no_penalty_on_the_tables, penalised)
    require_learnt(evidence, lab, penalised)
    require_learnt(evidence, lab, plain)

    def share(effects):
        if quantity == "role rank":  # Of the unpenalised rank, to be on accuracy's scale
            return 1 - effects.role_rank / neither.role_rank
        return effects.withheld_accuracy

    change = share(on_tables) - share(neither)
    why = "L2,1 on the tables must itself raise the quantity by over 0.1 on the median seed"
    evidence.require(np.median(change) > LEAST_CHANGE, why, values=np.median(change))
    evidence.greater(
        share(on_head),
        share(neither) + change / 2,
        ideal=share(ideal),
        scale=SCALES[quantity],
        names=("the head's penalty", "half the effect of the tables' penalty"),
        why="a proxy that has under half the effect is nearer to no penalty than to the real one.",
    )

    penalties = {"no penalty": neither, "tables": on_tables, f"head, λ = {head_l21}": on_head}
    for name, effects in penalties.items():
        medians = {label: median(values.tolist()) for label, values in labelled(effects).items()}
        evidence.table("What each penalty does (medians)", [{"penalty": name, **medians}])
