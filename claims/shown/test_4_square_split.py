import pytest

from claims.standards import NOTEBOOK_NETWORKS
from discover.networks.catalogue import four_letter_gru, notebook_gru
from discover.notebook.as_written import splits_as_written
from discover.notebook.fits import square_against_flat
from discover.probes.labels import labelled

GROUP = "Said to be shown"
BAR = {
    "margin": 0.05,
    "what": "R² with dims 4×4 − with dims 16×1",
    "why": "a twentieth of the variance is the least that would make one model the better account.",
}


@pytest.mark.claim(
    "shown-4",
    "A TPR with role dim 4 and filler dim 4 explains more of unseen states than one whose fillers "
    "have a single dimension.",
    title="4×4 beats one-dimensional fillers",
    group=GROUP,
    source="Shown: a 4×4 role × filler model beats one whose fillers have a single dimension.",
    scope=f"{NOTEBOOK_NETWORKS} Eight letters and width 16: with four, few strings are unseen.",
    recorded="void",
)
@pytest.mark.parametrize("task", ["reverse", "interleave"])
@pytest.mark.network(spec=lambda task: notebook_gru(task, width=16), measure=[square_against_flat])
def test_square_split(task, network, lab, evidence):
    found = lab.measure(square_against_flat, network)
    gap = found.network.square - found.network.flat
    tables = {"equally strong": found.even_table, "as strong as the network's": found.matched_table}
    for kind, table in tables.items():
        excess = gap - (table.square - table.flat)
        why = f"the gap must beat, by the margin, that on a planted pair table with pairs {kind}"
        evidence.require(excess > BAR["margin"], why, values=excess)
    evidence.greater(found.network.square, found.network.flat, **BAR)

    evidence.values("Held-out R² on the network", labelled(found.network))
    for kind, table in tables.items():
        evidence.values(f"Held-out R² on a pair table with pairs {kind}", labelled(table))


@pytest.mark.claim(
    "shown-4-as-written",
    "The notebook's SVD of each state has a higher R² at the split 4×4 than at 16×1.",
    title="The notebook's own two splits",
    group=GROUP,
    beside="shown-4",
    label="as written",
    scope="The notebook's four-letter GRUs of width 16, on its fixed data.",
    recorded="void",
)
@pytest.mark.parametrize("task", ["reverse", "interleave"])
@pytest.mark.network(spec=four_letter_gru, measure=[splits_as_written])
def test_square_split_as_written(task, network, lab, evidence):
    found = lab.measure(splits_as_written, network)
    for split, on_noise in {"4×4": found.square_on_noise, "16×1": found.flat_on_noise}.items():
        why = f"the split {split} must have R² under 0.6 on Gaussian noise"
        evidence.require(on_noise < 0.6, why, values=on_noise)
    evidence.greater(found.square, found.flat, **BAR)
    evidence.values("The notebook's R², and the network's accuracy", labelled(found))
