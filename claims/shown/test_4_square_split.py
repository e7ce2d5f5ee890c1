import pytest

from claims.standards import LABELS, MOST_SEEDS, MOST_SEEDS_IF_REFUTED, NOTEBOOK_NETWORKS, R2
from discover.study.experiments import impostors
from discover.study.experiments.fits import shapes
from discover.study.experiments.impostors import with_impostors
from discover.study.experiments.labels import labelled
from discover.study.networks.catalogue import four_letter_gru, notebook_gru
from discover.study.networks.synthetic import (
    Bag,
    FlatFillers,
    FourByFour,
    TableNetwork,
    synthetic_like,
)
from discover.study.notebook.as_written import splits_as_written

GROUP = "A teaching notebook's claims, retested on its networks"
MARGIN = 0.05
WHY = "a twentieth of the variance is the least that would make one fit the better."
WIDTH = 16
SCOPE = f"{NOTEBOOK_NETWORKS} Eight letters and width 16: with four, few strings are unseen."

FLAT = impostors.network("a TPR whose fillers have one dimension", FlatFillers, WIDTH)
BAG = impostors.network(impostors.BAG.name, Bag, WIDTH)
TABLE = impostors.network(impostors.TABLE.name, TableNetwork, WIDTH)


def narrow_gru(task):
    return notebook_gru(task, WIDTH)


@pytest.mark.claim(
    "shown-4",
    "A TPR with role dim 4 and filler dim 4 explains over 0.05 more of unseen states' variance "
    "than one whose fillers have a single dimension.",
    title="4×4 beats one-dimensional fillers, as it would in a network without roles",
    scorecard="Fillers need several dimensions",
    wording={"holds": "R² is {a} with four, {b} with one."},
    group=GROUP,
    source="A 4×4 role × filler model beats one whose fillers have a single dimension.",
    scope=f"{SCOPE} It says that letters need more than one dimension, and nothing about roles.",
    revised="The lead need no longer exceed a pair table's. A network without roles passed that "
    "test as well, so the title says so.",
    value_labels=LABELS,
    recorded="supported",
    max_seeds=MOST_SEEDS,
)
@pytest.mark.parametrize("task", ["reverse", "interleave"])
@pytest.mark.network(spec=narrow_gru, measure=[shapes])
@with_impostors(FLAT, BAG.admitted(), TABLE.admitted())
def test_square_split(task, network, lab, evidence):
    found, true = (
        lab.measure(shapes, s) for s in (network, synthetic_like(FourByFour, network, WIDTH))
    )
    # As an ideal, this lead would have no room above a rival that fits perfectly.
    true_lead = true.square - true.flat
    why = "on a synthetic 4×4 TPR, the same lead must be over the margin"
    evidence.require(true_lead > MARGIN, why, values=true_lead, bar=MARGIN)
    words = {"scale": R2, "names": ("4×4", "16×1"), "why": WHY}
    evidence.greater(found.square, found.flat, MARGIN, **words)
    evidence.values("Held-out R², by role dim × filler dim", labelled(found))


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
    max_seeds=MOST_SEEDS_IF_REFUTED,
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
