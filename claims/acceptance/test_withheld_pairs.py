from dataclasses import replace

import pytest

from claims.standards import (
    ARCHITECTURES,
    CONVERGED_NETWORKS,
    FROM_EVERY_END,
    LABELS,
    MOST_SEEDS,
    MOST_SEEDS_IF_REFUTED,
    OUTPUTS_RIGHT,
    SMALL_TRANSFORMER,
    TASKS,
    require_learnt,
)
from discover.study.experiments.holdouts import task_accuracy
from discover.study.experiments.impostors import MEMORISER, PLACE_TABLE, with_impostors
from discover.study.experiments.labels import labelled
from discover.study.experiments.withholding import accuracy_at_a_tuned_rank, generalisation
from discover.study.networks.catalogue import converged, white_box

GROUP = "The notebook's acceptance criteria"
MARGIN = 0.1
WHY = "on 400 test rows, 0.1 is at least four standard errors."
FRESH_IDEAL = "The ideal is drawn afresh: one that was fitted to the network shared its shortfall."
MEASUREMENTS = [generalisation, task_accuracy]


def require_decodable(evidence, lab, network, unseen):
    require_learnt(evidence, lab, network)
    why = "the network must get over 0.9 of the rows with withheld pairs right"
    evidence.require(unseen.real_states > 0.9, why, values=unseen.real_states)


def weigh_against_guessing(evidence, unseen):
    words = {"scale": OUTPUTS_RIGHT, "names": ("the TPR", "guessing or a pair table"), "why": WHY}
    evidence.greater(unseen.tpr, unseen.baseline, MARGIN, ideal=unseen.ideal, **words)


def show(evidence, found, unseen):
    evidence.values("Accuracy with withheld pairs", labelled(unseen))
    evidence.values("The fit chosen", labelled(found))


@pytest.mark.claim(
    "withheld-pairs",
    "A TPR that never saw letter i at position i lets the decoder answer sequences with n such "
    "pairs, over 0.1 more often than by guessing their order (1/n!) or from a fitted pair table.",
    title="The TPR generalises to withheld pairs",
    wording={
        "mixed": "From a TPR that never saw two or three of its input's pairs, a network gets "
        "{a:%} of outputs right, where guessing gets {b:%} and a lookup table {impostor:%}."
    },
    group=GROUP,
    source="The TPR generalises to role-filler pairs that it was not fitted on. "
    "(It never ran this.)",
    scope=f"{CONVERGED_NETWORKS} The pairs are withheld from the fit, not from the network. "
    "A weighted bag of words, in which a place only scales its letter's vector, could pass too. "
    f"Its score is shown. {SMALL_TRANSFORMER}",
    revised=f"{FROM_EVERY_END} {FRESH_IDEAL}",
    value_labels=LABELS,
    recorded="refuted",
    max_seeds=MOST_SEEDS_IF_REFUTED,
)
@pytest.mark.parametrize("withheld", [2, 3])
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.network(spec=converged, measure=MEASUREMENTS)
@with_impostors(PLACE_TABLE)
def test_withheld_pairs(architecture, task, withheld, network, lab, evidence):
    found = lab.measure(generalisation, network)
    unseen = found.unseen[withheld]
    require_decodable(evidence, lab, network, unseen)
    weigh_against_guessing(evidence, unseen)
    show(evidence, found, unseen)


@pytest.mark.claim(
    "white-box",
    "The withheld-pair test passes an encoder built on a TPR and fails one built on a pair table, "
    "though a TPR fits the seen pairs of both.",
    title="Withheld pairs tell a built-in TPR from a table",
    group=GROUP,
    source="The method tells a network built on a TPR from one of atomic embeddings.",
    scope="Fixed encoders (21 roles in 6 dims, or a free vector per pair) and trained decoders.",
    revised=FROM_EVERY_END,
    value_labels=LABELS,
    recorded="supported",
    max_seeds=MOST_SEEDS,
)
@pytest.mark.parametrize("withheld", [2, 3])
@pytest.mark.parametrize("encoder", ["tpr", "pair-table"])
@pytest.mark.network(spec=white_box, measure=MEASUREMENTS)
@with_impostors(PLACE_TABLE.where(encoder=("tpr",)), MEMORISER.where(encoder=("pair-table",)))
def test_white_box(encoder, withheld, network, lab, evidence):
    found = lab.measure(generalisation, network)
    unseen = found.unseen[withheld]
    require_decodable(evidence, lab, network, unseen)
    why = "both encoders' seen pairs must fit with R² over 0.99"
    evidence.require(found.r2_on_seen_pairs > 0.99, why, values=found.r2_on_seen_pairs)
    if encoder == "tpr":
        weigh_against_guessing(evidence, unseen)
    else:
        why = "failing the test is falling short of its pass mark."
        words = {"scale": OUTPUTS_RIGHT, "names": ("the TPR", "the pass mark"), "why": why}
        evidence.less(unseen.tpr, unseen.baseline + MARGIN, **words)
    show(evidence, found, unseen)


UNPENALISED = ["full rank", "tuned rank"]
# A tuned rank takes long to fit. `withheld-pairs` has this impostor on every task.
COPYING_TABLE = replace(
    PLACE_TABLE, in_place_of=lambda spec: PLACE_TABLE.in_place_of(replace(spec, task="copy"))
)


@pytest.mark.claim(
    "l21-on-factors",
    "An L2,1 penalty on the role and filler tables raises accuracy on sequences with three "
    "withheld pairs by over 0.1, against an unpenalised fit at full rank and against one with a "
    "tuned role rank.",
    title="L2,1 beats an unpenalised fit by over 0.1",
    group=GROUP,
    source="L2,1, a penalty that prunes dimensions, helps to identify the TPR. "
    "(It never ran this on the TPR.)",
    scope=f"{CONVERGED_NETWORKS} Unpenalised at full rank, a fit can say nothing of a "
    "withheld pair, so the tuned rank is the real test.",
    value_labels=LABELS | {"against": {name: f"a fit at {name}" for name in UNPENALISED}},
    revised=f"It must beat a tuned rank too, and not full rank alone. {FROM_EVERY_END} "
    f"{FRESH_IDEAL}",
    recorded="refuted",
    max_seeds=MOST_SEEDS_IF_REFUTED,
)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("against", UNPENALISED)
@pytest.mark.network(spec=converged, measure=[accuracy_at_a_tuned_rank, *MEASUREMENTS])
@with_impostors(COPYING_TABLE)
def test_l21_on_factors(against, architecture, task, network, lab, evidence):
    found = lab.measure(generalisation, network)
    unseen = found.unseen[3]
    is_tuned = against == "tuned rank"
    unpenalised = lab.measure(accuracy_at_a_tuned_rank, network) if is_tuned else unseen.full_rank
    require_decodable(evidence, lab, network, unseen)
    words = {
        "scale": OUTPUTS_RIGHT,
        "names": ("the penalised fit", "the unpenalised one"),
        "why": WHY,
    }
    evidence.greater(unseen.tpr, unpenalised, MARGIN, ideal=unseen.ideal, **words)
    show(evidence, found, unseen)
