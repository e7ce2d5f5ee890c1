import pytest

from claims.standards import (
    LABELS,
    MOST_SEEDS,
    MOST_SEEDS_IF_REFUTED,
    NOTEBOOK_NETWORKS,
    R2,
    TASKS,
    WIDTHS,
    require_shuffled_fit_fails,
)
from discover.study.experiments.fits import fit_within_budget
from discover.study.experiments.impostors import BAG, MEMORISER, with_impostors
from discover.study.experiments.labels import labelled
from discover.study.networks.catalogue import notebook_gru
from discover.study.notebook.as_written import fit_as_written
from discover.study.notebook.printed import PRINTED_TITLE, beside_printed, printed_networks

GROUP = "A teaching notebook's claims, retested on its networks"
BAR = {"scale": R2, "names": ["the TPR"], "why": "0.6 is the notebook's own."}


@pytest.mark.claim(
    "shown-1",
    "One role × filler factorisation, fitted by ALS with role dim × filler dim ≤ d, reaches "
    "R² above 0.6 on the GRU's states for unseen sequences, in at least 9 of the 12 cases of "
    "three tasks and the widths d = 8, 16, 32 and 48.",
    title="A TPR fits the states with R² over 0.6, as it would if they had no roles",
    scorecard="A TPR fits the states",
    wording={"holds": "Our held-out R² is {a}."},
    group=GROUP,
    label="tested soundly",
    source="A role × filler factorisation typically reaches R² ≥ 0.6.",
    scope=f"{NOTEBOOK_NETWORKS} We take “typically” to mean three cases in four.",
    revised="Nine of its twelve cases suffice, since the notebook says “typically”.",
    value_labels=LABELS,
    recorded="supported",
    max_seeds=MOST_SEEDS,
    at_least=9,
)
@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.network(spec=notebook_gru, measure=[fit_within_budget])
@with_impostors(MEMORISER, BAG.admitted())
def test_fit(task, width, network, lab, evidence):
    found = lab.measure(fit_within_budget, network)
    require_shuffled_fit_fails(evidence, found.shuffled_symbols)
    evidence.greater(found.tpr, 0.6, ideal=found.ideal, **BAR)

    evidence.values("Held-out R², and the dims chosen", labelled(found))
    if (found.bag_of_words > 0.6).all():
        evidence.note(
            "A bag of words, which has no roles, clears 0.6 on every seed too. "
            "Clearing this bar is therefore no evidence of roles."
        )


@pytest.mark.claim(
    "shown-1-as-written",
    "The notebook's SVD of each state reaches R² above 0.6 at its best split.",
    title="The notebook's own fit shows a TPR",
    wording={
        "untestable": "A teaching notebook says that they do, but its test cannot show it. That "
        "test gives an R² of {a} on the networks' hidden states, but passes on random noise too."
    },
    lead=5,
    group=GROUP,
    beside="shown-1",
    label="as written",
    scope=NOTEBOOK_NETWORKS,
    value_labels=LABELS,
    recorded="void",
    max_seeds=MOST_SEEDS_IF_REFUTED,
)
@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.network(
    spec=lambda task: list(printed_networks(task).values()), measure=[fit_as_written]
)
def test_fit_as_written(task, width, lab, evidence):
    found = lab.measure(fit_as_written, notebook_gru(task, width))
    why = "the same fit on Gaussian noise must miss 0.6"
    evidence.require(found.r2_on_noise < 0.6, why, values=found.r2_on_noise)
    evidence.greater(found.r2, 0.6, **BAR | {"scale": "R²"})
    if width == 32:
        evidence.table(PRINTED_TITLE, beside_printed(lab, task), appendix=True)
