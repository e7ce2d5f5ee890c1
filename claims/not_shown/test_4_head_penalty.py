import numpy as np
import pytest

from claims.standards import CONVERGED_NETWORKS, require_learnt
from discover.experiments.penalty_site import penalty_effects
from discover.networks.catalogue import converged

MARGIN = 0.25


def plain_and_penalised(head_l21):
    return [converged("gru", "reverse"), converged("gru", "reverse", head_l21)]


@pytest.mark.claim(
    "not-shown-4",
    "L2,1 on the head's weight is a faithful proxy for L2,1 on the TPR's tables: it does the same "
    "to the TPR's ranks and to accuracy with three withheld pairs.",
    title="L2,1 on the head stands in for it on the TPR",
    group="Said not to be shown",
    source="Not shown: L2,1 on the head's weight is a faithful proxy for L2,1 on the TPR.",
    scope=f"{CONVERGED_NETWORKS} The GRU on reverse, at the notebook's three λ. The tables' λ is "
    "on another scale, so it is chosen automatically. Ranks count singular values over 1% of the "
    "largest. The values below also give a coarse cut at 5%, which is a regulariser in itself.",
    recorded="refuted",
)
@pytest.mark.parametrize("head_l21", [1e-4, 1e-3, 1e-2])
@pytest.mark.parametrize("quantity", ["role rank", "withheld accuracy"])
@pytest.mark.network(spec=plain_and_penalised)
def test_head_penalty_is_a_proxy(quantity, head_l21, network, lab, evidence):
    plain, penalised = network
    neither = lab.measure(penalty_effects, plain, on_tables=False)
    tables = lab.measure(penalty_effects, plain, on_tables=True)
    head = lab.measure(penalty_effects, penalised, on_tables=False)
    require_learnt(evidence, head["real states"])
    require_learnt(evidence, neither["real states"])
    # Ranks are taken as a share of the unpenalised rank, to be on accuracy's scale.
    unit = neither[quantity] if quantity == "role rank" else 1
    change = abs(tables[quantity] - neither[quantity]) / unit
    why = "L2,1 on the tables must itself move the quantity by more than the margin"
    evidence.require(change > MARGIN, why, values=change)
    evidence.equivalent(
        head[quantity] / unit,
        tables[quantity] / unit,
        MARGIN,
        what="with the head's penalty − with the tables', as a share",
        why="a proxy that is off by a quarter of the whole range is not faithful.",
    )
    for name, own in {
        "no penalty": neither,
        "tables": tables,
        f"head, λ = {head_l21}": head,
    }.items():
        medians = {key: np.median(values) for key, values in own.items() if key != "real states"}
        evidence.table("What each penalty does (medians)", [{"penalty": name, **medians}])
