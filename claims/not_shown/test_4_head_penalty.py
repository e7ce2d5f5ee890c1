from statistics import median

import pytest

from claims.standards import CONVERGED_NETWORKS, LABELS, OUTPUTS_RIGHT, require_learnt
from discover.experiments.labels import labelled
from discover.experiments.penalties import (
    with_a_penalty_on_the_tables,
    with_no_penalty_on_the_tables,
)
from discover.experiments.studies import task_accuracy
from discover.networks.catalogue import converged

MARGIN = 0.25
SCALES = {
    "role rank": "the share of the role rank that is kept",
    "withheld accuracy": OUTPUTS_RIGHT,
}


def plain_and_penalised(head_l21):
    return [converged("gru", "reverse"), converged("gru", "reverse", head_l21)]


@pytest.mark.claim(
    "not-shown-4",
    "L2,1 on the head's weight is a faithful proxy for L2,1 on the TPR's tables: it does the same "
    "to the TPR's role rank and to accuracy with three withheld pairs, to within a quarter of "
    "their range.",
    title="L2,1 on the head stands in for it on the TPR",
    group="What the notebook said it had not shown",
    disclaimed_by="the notebook",
    source="It did not show that L2,1, a penalty that prunes dimensions, does the same on the "
    "network's last layer (its head) as on the TPR.",
    scope=f"{CONVERGED_NETWORKS} The GRU on reverse, at the notebook's three λ. The tables' λ is "
    "on another scale, so it is chosen automatically. Ranks count singular values over 1% of the "
    "largest. The values below also give a coarse cut at 5%, which is a regulariser in itself.",
    value_labels=LABELS,
    recorded="refuted",
)
@pytest.mark.parametrize("head_l21", [1e-4, 1e-3, 1e-2])
@pytest.mark.parametrize("quantity", SCALES)
@pytest.mark.network(
    spec=plain_and_penalised,
    measure=[with_no_penalty_on_the_tables, with_a_penalty_on_the_tables, task_accuracy],
)
def test_head_penalty_is_a_proxy(quantity, head_l21, network, lab, evidence):
    plain, penalised = network
    neither = lab.measure(with_no_penalty_on_the_tables, plain)
    on_tables = lab.measure(with_a_penalty_on_the_tables, plain)
    on_head = lab.measure(with_no_penalty_on_the_tables, penalised)
    # A proxy can be no more faithful than the tables' own penalty is, on that other network.
    ideal = lab.measure(with_a_penalty_on_the_tables, penalised)
    require_learnt(evidence, lab, penalised)
    require_learnt(evidence, lab, plain)

    def share(effects):
        if quantity == "role rank":  # Of the unpenalised rank, to be on accuracy's scale
            return effects.role_rank / neither.role_rank
        return effects.withheld_accuracy

    change = abs(share(on_tables) - share(neither))
    why = "L2,1 on the tables must itself move the quantity by more than the margin"
    evidence.require(change > MARGIN, why, values=change)
    evidence.equivalent(
        share(on_head),
        share(on_tables),
        MARGIN,
        ideal=share(ideal),
        scale=SCALES[quantity],
        names=("the head's penalty", "the tables' penalty"),
        why="a proxy that is off by a quarter of the whole range is not faithful.",
    )

    penalties = {"no penalty": neither, "tables": on_tables, f"head, λ = {head_l21}": on_head}
    for name, effects in penalties.items():
        medians = {label: median(values.tolist()) for label, values in labelled(effects).items()}
        evidence.table("What each penalty does (medians)", [{"penalty": name, **medians}])
