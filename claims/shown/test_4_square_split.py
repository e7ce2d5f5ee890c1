import pytest

from claims.standards import LABELS, NOTEBOOK_NETWORKS
from discover.experiments.fits import square_against_flat
from discover.experiments.labels import labelled
from discover.networks.catalogue import four_letter_gru, notebook_gru
from discover.notebook.as_written import splits_as_written

GROUP = "What the notebook said it had shown"
MARGIN = 0.05
WHY = "a twentieth of the variance is the least that would make one model the better account."


@pytest.mark.claim(
    "shown-4",
    "A TPR with role dim 4 and filler dim 4 explains more of unseen states than one whose fillers "
    "have a single dimension, and its lead in R² is over 0.05 more than on a planted pair table.",
    title="4×4 beats one-dimensional fillers, by more than on a pair table",
    group=GROUP,
    source="A 4×4 role × filler model beats one whose fillers have a single dimension.",
    scope=f"{NOTEBOOK_NETWORKS} Eight letters and width 16: with four, few strings are unseen. "
    "A pair table has a free vector for each role and filler, and so no binding at all. 4×4 has "
    "the higher rank, so it leads there too.",
    value_labels=LABELS,
    recorded=("inconclusive", "void"),  # On reverse, the ideal lies at the margin.
)
@pytest.mark.parametrize("task", ["reverse", "interleave"])
@pytest.mark.network(spec=lambda task: notebook_gru(task, width=16), measure=[square_against_flat])
def test_square_split(task, network, lab, evidence):
    found = lab.measure(square_against_flat, network)
    gaps = found.network
    on_a_table = gaps.of_the_harder_table
    ideal_excess = found.ideal.states.gap - found.ideal.of_the_harder_table
    evidence.greater(
        gaps.states.gap,
        on_a_table,
        MARGIN,
        ideal=on_a_table + ideal_excess,  # A true TPR has look-alike tables of its own.
        scale="the lead of 4×4 in held-out R²",
        names=("the network", "a pair table"),
        why=WHY,
    )

    evidence.values("Held-out R² on the network", labelled(gaps.states))
    tables = {"equally strong": gaps.even_table, "as strong as the network's": gaps.matched_table}
    for kind, table in tables.items():
        evidence.values(f"Held-out R² on a pair table with pairs {kind}", labelled(table))


@pytest.mark.claim(
    "shown-4-as-written",
    "The notebook's SVD of each state has an R² over 0.05 higher at the split 4×4 than at 16×1.",
    title="The notebook's own two splits show it",
    group=GROUP,
    beside="shown-4",
    label="as written",
    scope="The notebook's four-letter GRUs of width 16, on its fixed data.",
    value_labels=LABELS,
    recorded="void",
)
@pytest.mark.parametrize("task", ["reverse", "interleave"])
@pytest.mark.network(spec=four_letter_gru, measure=[splits_as_written])
def test_square_split_as_written(task, network, lab, evidence):
    found = lab.measure(splits_as_written, network)
    for split, on_noise in {"4×4": found.square_on_noise, "16×1": found.flat_on_noise}.items():
        why = f"the split {split} must have R² under 0.6 on Gaussian noise"
        evidence.require(on_noise < 0.6, why, values=on_noise)
    evidence.greater(found.square, found.flat, MARGIN, scale="R²", names=("4×4", "16×1"), why=WHY)
    evidence.values("The notebook's R², and the network's accuracy", labelled(found))
