"""The cases, words and controls that several claims share. Every bar was set on pilot seeds."""

import numpy as np

from discover.study.experiments.holdouts import task_accuracy
from discover.study.experiments.labels import labelled
from discover.study.experiments.operations import swap_damage
from discover.study.networks.synthetic import TPRNetwork, synthetic_like

ARCHITECTURES = ["gru", "transformer"]
TASKS = ["copy", "reverse", "interleave"]
WIDTHS = [8, 16, 32, 48]
# A case that five seeds leave undecided gets five more at a time, up to the most. A claim that is
# recorded as supported needs every case decided. For the others, more would only cost time.
# Where four seeds in five meet the margin, 20 seeds leave one case in four undecided.
MOST_SEEDS, MOST_SEEDS_IF_REFUTED = 60, 10
CHANCE = 1 / 8  # Of guessing one of the eight letters
LABELS = {
    "architecture": {"gru": "GRU", "transformer": "Transformer"},
    "task": {"argmax_pos": "the argmax task"},
    "width": "width {}",
    "half": "halves of {} letters",
    "withheld": "{} pairs withheld",
    "head_l21": "λ = {}",
    "encoder": {
        "tpr": "an encoder built on a TPR",
        "pair-table": "an encoder built on a pair table",
    },
    "edit": {"swap": "two letters swapped", "replace": "one letter replaced"},
}

BINDING = "Do the networks bind?"  # A group of claims

# The scales that the report names
R2 = "held-out R²"
TOKENS_RIGHT = "the share of letters right"
OUTPUTS_RIGHT = "the share of outputs right"

NOTEBOOK_NETWORKS = "The notebook's GRUs after its 60 steps, on its fixed data."
CONVERGED_NETWORKS = "Networks that have learnt their task: 8 letters, lengths 1 to 6."
MANY_SYMBOLS = (
    "Networks of width 64 that have learnt their task on 128 symbols, whose embeddings have 16 "
    "dimensions. The fit is given those embeddings, and rows of 96 symbols. It is scored on rows "
    "of the other 32 alone, which the network was trained on too. All those rows have four places."
)
FROM_EVERY_END = (
    "A pair is withheld from shorter rows too, wherever they have the same place from either end "
    "or in the output: a lookup table by place from the end passed without that."
)
SMALL_TRANSFORMER = (
    "The Transformer is small, with a width of 32, and its figures rest on that: "
    "the suite in examples/paper (“make paper”) tests one of width 64."
)


def name_of(architecture, *task):
    return ", ".join([LABELS["architecture"][architecture], *task])


def on_a_true_tpr(lab, measurement, network):
    """A synthetic network on the same rows, which owes the subject none of its shortfall."""
    return lab.measure(measurement, synthetic_like(TPRNetwork, network))


def as_far_ahead(rival, lead):
    """An ideal: as far from this rival as a true TPR is from its own, on a scale from 0 to 1."""
    return np.clip(rival + lead, 0, 1)


def require_learnt(evidence, lab, network):
    """The frozen recipes gave 0.98 or more on every pilot seed."""
    accuracy = lab.measure(task_accuracy, network)
    why = "the network must get over 0.95 of whole outputs right"
    evidence.require(accuracy > 0.95, why, values=accuracy)


def require_above_chance(evidence, accuracy):
    """Five points is over four standard errors of a chance score on the validation tokens."""
    why = "accuracy must start more than 0.05 above chance (0.125), or there is nothing to lose"
    evidence.require(accuracy > CHANCE + 0.05, why, values=accuracy, bar=CHANCE + 0.05)


def require_shuffled_fit_fails(evidence, r2):
    evidence.require(r2 < 0.1, "the same fit on shuffled symbols must have R² under 0.1", values=r2)


def weigh_damage(evidence, lab, network, scale, margin, why):
    """Any edit along the states' own directions hurts more than noise does, a sham one too.

    So damage counts for the claim only if the edit also does what a swap of roles should.
    """
    found, true = lab.measure(swap_damage, network), on_a_true_tpr(lab, swap_damage, network)
    beats_noise = found.noise - found.tpr > margin
    evidence.require(
        found.pull > margin,
        "where the swap beats noise, it must also pull the output towards the swapped input's "
        "answer, by the margin more than no edit, noise or a sham edit of the same norm does",
        values=found.pull,
        bar=margin,
        applies=beats_noise,
    )
    words = {"scale": scale, "names": ("a swap of roles", "noise"), "why": why}
    ideal = as_far_ahead(found.noise, true.tpr - true.noise)
    evidence.less(found.tpr, found.noise, margin, ideal=ideal, **words)

    evidence.values("Accuracy on the original input, by the edit", labelled(found))
    if (found.noise - found.sham > margin).all():
        evidence.note(
            "A sham edit, from a TPR of shuffled symbols, beats noise too, on every seed. "
            "Damage alone is no evidence of roles there: the pull towards the swapped answer is."
        )
