"""Does the user's decoder read the TPR, and follow its edits?

The impostors are a decoder that needs no order, and any change that is as large as an edit.
"""

from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from discover.auditor.analyses.holdout import Score
from discover.auditor.analyses.order_blind import OrderBlind
from discover.auditor.analyses.scores import accuracy, accuracy_from, real_accuracy
from discover.auditor.analyses.surgery import (
    Edit,
    after_noise,
    changing,
    steered_by,
    without_an_edit,
)
from discover.auditor.analyses.synthetic import drawn_table, with_noise
from discover.auditor.binding import ON_NEW_WORDS
from discover.auditor.claim import MORE_ROWS, OTHER_ORDERS, Replicates, claim
from discover.auditor.claims.binding import require_no_other_sign
from discover.auditor.network import AuditedNetwork
from discover.auditor.splitting import distinct
from discover.auditor.subjects import CannotTest
from discover.runs.arrays import Array
from discover.stats.evidence import Evidence
from discover.stats.ideal import unless_ruled_out
from discover.stats.rule import weigh
from discover.tpr.errors import Errors

ONE_IN_TEN = 0.1
REAL = "real states"
BLIND, NOISE = "a fit that is blind to order", "noise or no edit"
UNBOUND = "a weighted bag, or no new word"
DECODER_WORKS = (
    "the decoder must get most outputs right from the real states, in the same form as the target's"
)


@claim(
    "substitution",
    "The share of whole outputs that the decoder gets right is over 0.1 higher from the TPR's "
    "vector than from a bag of words, or from the same fit on other plausible orders.",
    title="The decoder can use the TPR's roles",
    scope="This is about the use of roles. Whether they are bound is the claim `binding`.",
    wording=(
        "From the TPR's vector it gets {a:%} of outputs right, against {b:%} without the symbols' "
        "order."
    ),
    topic="the model's use",
    order=8,
    advice=f"{OTHER_ORDERS}, with a decoder that works",
    against=BLIND,
    only_if=lambda data: data.first.has_a_decoder,
)
def substitution(data: Replicates, evidence: Evidence) -> None:
    data.require_rows(evidence)
    real = _require_a_working_decoder(data, evidence)
    bag = data.each(lambda one: accuracy(one.decoded, one.bag))
    blind = data.each(lambda one: accuracy(one.decoded, OrderBlind(one.tpr)))
    tpr, baseline = data.each(lambda one: accuracy(one.decoded, one.tpr)), np.maximum(bag, blind)
    ideal = unless_ruled_out(data.each(_ideal_accuracy), real - baseline <= ONE_IN_TEN)
    _compare(evidence, tpr, baseline, ideal, BLIND)
    evidence.values("Outputs right", {REAL: real, "bag of words": bag, "in another order": blind})


@claim(
    "surgery",
    "After the TPR edits a real state, the decoder gives the edited input's output over 0.1 more "
    "often than after noise of the same norm, or with no edit.",
    title="Editing the state with the TPR edits the output",
    scope="This is about the use of roles. Whether they are bound is the claim `binding`.",
    wording=(
        "An edit of a real state gives the edited input's output {a:%} of the time, against {b:%} "
        "after noise or no edit."
    ),
    topic="the model's use",
    order=9,
    advice=f"{MORE_ROWS}, with a decoder that works",
    against=NOISE,
    only_if=lambda data: data.first.has_a_decoder,
)
def surgery(data: Replicates, evidence: Evidence) -> None:
    edits = {network: _usable_edits(network) for network in data.networks}

    def edited_rows(network: AuditedNetwork) -> int:
        return len(distinct([network.decoded.test.rows[edit.number] for edit in edits[network]]))

    tpr = data.each(lambda one: steered_by(one.decoded, one.tpr, edits[one]))
    noise = data.each(lambda one: after_noise(one.decoded, one.tpr, edits[one]))
    unedited = data.each(lambda one: without_an_edit(one.decoded, edits[one]))
    data.require_rows(evidence, data.each(edited_rows))
    real = _require_a_working_decoder(data, evidence)
    ideal = data.each(partial(_ideal_accuracy, encodings=2))  # Of the old row and of the new
    _compare(evidence, tpr, np.maximum(noise, unedited), ideal, NOISE)
    evidence.values("Outputs right", {REAL: real, "noise": noise, "no edit": unedited})


@claim(
    "answers-on-new-words",
    "On rows with a word that the fit never saw, the decoder gets over 0.1 more of whole outputs "
    "right from the TPR than from a weighted bag, whose weights suit either the states or the "
    "decoder, or from the TPR without that word.",
    title="The decoder reads the TPR of new words",
    wording=(
        "With a word that the fit never saw, it gets {a:%} of outputs right from the TPR, against "
        "{b:%} at best from a weighted bag, or with that word left out."
    ),
    topic="the model's use",
    order=10,
    advice=f"{MORE_ROWS}, with a decoder whose outputs need every word's role",
    against=UNBOUND,
    only_if=lambda data: data.first.has_a_decoder and bool(data.bindings[0].new_words),
)
def answers_on_new_words(data: Replicates, evidence: Evidence) -> None:
    (binding,) = data.bindings  # Only `discover.audit` takes a decoder, and it has one network.
    _require_a_working_decoder(data, evidence)
    tpr, fitted, tuned, without, real = binding.outputs_right()
    weighted = np.maximum(fitted, tuned)
    baseline = np.maximum(weighted, without)
    ideal = unless_ruled_out(real, real - weighted <= ONE_IN_TEN)
    if not weigh(tpr, baseline, margin=ONE_IN_TEN) and not weigh(binding.scores, ON_NEW_WORDS.bar):
        require_no_other_sign(data, evidence)
    _compare(evidence, tpr, baseline, ideal, UNBOUND, unit="word block")
    evidence.values(
        "Outputs right", {REAL: real, "weighted bag": weighted, "word left out": without}
    )


def _require_a_working_decoder(data: Replicates, evidence: Evidence) -> Array:
    real = data.each(lambda one: real_accuracy(one.decoded))
    evidence.require(np.median(real) > 0.5, DECODER_WORKS, values=np.median(real))
    return real


def _compare(
    evidence: Evidence, tpr: Array, baseline: Array, ideal: Any, name: str, unit: str = ""
) -> None:
    evidence.greater(
        tpr,
        baseline,
        ONE_IN_TEN,
        ideal=ideal,
        why="one whole output in ten.",
        scale="the share of outputs right",
        names=("the TPR", name),
        unit=unit,
    )


def _usable_edits(network: AuditedNetwork) -> list[Edit]:
    """Keep the edits that the fit can encode, and that change the right output."""
    holdout, drawn = network.decoded, network.edits.edits
    known = holdout.fitted(network.tpr).knows([edit.after for edit in drawn])
    usable = changing(holdout, list(compress(drawn, known)))
    if any(known) and not usable:
        raise CannotTest("no edit changes the right output, so there is nothing for one to show")
    return usable


def _ideal_accuracy(network: AuditedNetwork, encodings: int = 1) -> Score:
    """Decode the real states, moved towards other rows by as much as the ideal's fit is off."""
    holdout, tpr = network.holdout, network.tpr
    clean = with_noise(holdout, drawn_table(holdout, tpr.scheme), 0).test.states
    errors = Errors.of(network.ideal.predicted(tpr), (1 - network.noise) ** 0.5 * clean)
    # Under half the way to a row with one swap. A decoder that minds that is not reading a TPR.
    harmless = 1 / np.array([len(row.symbols) or 1 for row in holdout.test.rows])
    off = (encodings * errors.by_row / errors.variance - harmless).clip(0)
    real = network.as_given.test.states
    others = holdout.rng("ideal accuracy").permutation(real)
    return accuracy_from(network.decoded, real + np.sqrt(off / 2)[:, None] * (others - real))
