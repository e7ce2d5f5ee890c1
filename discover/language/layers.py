"""Audit a language model: choose a layer apart from the test rows, then audit that layer."""

from dataclasses import replace

import numpy as np

from discover.auditing.data import Data
from discover.auditing.result import Audit
from discover.auditing.run import Plan, run
from discover.auditing.splits import Split
from discover.language import places
from discover.language.answering import Answering
from discover.language.places import Readout
from discover.plumbing.progress import progress
from discover.probes.descriptions import BAG, GIVEN, PairTable
from discover.probes.hypotheses import Hypothesis
from discover.readers.sentences import Labelled
from discover.subjects.language_model import LanguageModel
from discover.subjects.stored import Vectors
from discover.tpr.inputs import Array
from discover.verdicts.evidence import Evidence

NO_ANSWERS = (
    "No row had an answer, so nothing causal was tested: the model may not use this structure."
)
ANSWER_AS_A_ROLE = (
    "What the file calls answer is a word of each sentence, and was read as a role. For the text "
    'that the model should go on with, give it beside "roles" in JSON lines.'
)
WITH_ANSWERS = (
    "Substitution and surgery are not at that one site, but at every layer of every token after "
    "the sentences' common prefix."
)


def audit_layers(
    model: LanguageModel,
    name: str,
    sentences: list[Labelled],
    where: Readout,
    seed: int,
    plan: Plan,
    notes: list[str],
) -> Audit:
    given = Hypothesis(GIVEN, [sorted(sentence.fillers) for sentence in sentences])
    hypotheses = [given, Hypothesis("word order", places.word_order(sentences))]
    vectors = replace(_as_vectors(name, sentences), notes=notes)
    without_states = Data(vectors, hypotheses, schemes=(), tested=given, seed=(seed,))
    rows = without_states.split
    states = model.states([sentence.text for sentence in sentences], where.in_sentences(sentences))

    def at(layer: int) -> Data:
        array = _standardised(states[layer], rows)
        subject = replace(vectors, name=f"{name}, layer {layer}", array=array)
        return replace(without_states, subject=subject)

    gains = {}
    curves: dict[str, list[float | None]] = {GIVEN: [None] * len(states), BAG: [None] * len(states)}
    for layer in range(len(states)):
        if _varies(states[layer], rows):
            data = at(layer)
            fits = {GIVEN: data.tpr, BAG: PairTable(BAG)}
            for scheme, fit in fits.items():
                curves[scheme][layer] = data.r2_of(fit, data.study)
            with_roles, without = (data.r2_of(fit, data.choosing) or 0 for fit in fits.values())
            gains[layer] = with_roles - without
    gains.pop(0, None)  # Layer 0 is only the token's embedding: the model has computed nothing.
    if not gains:
        raise ValueError("the states at that token are the same for every sentence: choose another")
    best = max(gains, key=gains.__getitem__)

    def show_layers(evidence: Evidence) -> None:
        layers = range(len(states))
        evidence.curve("Held-out R² by layer", layers, curves, x_label="layer", y_label="R²")

    scope = (
        f"Standardised states {where}, in layer {best} of {len(states) - 1}: there the roles "
        "gained most over a bag of words, apart from the test rows."
    )
    plan = replace(plan, scope=scope, show=show_layers)
    causal = NO_ANSWERS
    if any(sentence.has_a_role_called_answer for sentence in sentences):
        causal = f"{NO_ANSWERS} {ANSWER_AS_A_ROLE}"
    with progress("Running the model", unit="row") as bar:
        if any(sentence.answer is not None for sentence in sentences):
            answering = Answering(model, sentences, rows, (seed,), bar.update)
            plan, causal = replace(plan, more_claims=answering.claims()), WITH_ANSWERS
        return run([at(best)], replace(plan, causal_scope=causal))


def _as_vectors(name: str, sentences: list[Labelled]) -> Vectors:
    if all(len(sentence.fillers) < 2 for sentence in sentences):
        raise ValueError("no sentence has two roles, so there is no binding to audit")
    # In one order of roles, so that the same fillers are the same sequence.
    roles = [sorted(sentence.fillers) for sentence in sentences]
    sequences = [
        tuple(sentence.fillers[role] for role in its_roles)
        for sentence, its_roles in zip(sentences, roles, strict=True)
    ]
    return Vectors(name, sequences, np.empty(0))


def _varies(states: Array, rows: Split) -> bool:
    """At a full stop, layer 0 can be one constant vector, give or take rounding."""
    parts = (states[[row.number for row in part]] for part in (rows.fit, rows.choose, rows.test))
    return all(np.ptp(part, axis=0).max() > 1e-4 * np.abs(states).mean() for part in parts)


def _standardised(states: Array, rows: Split) -> Array:
    """By the fit rows. Otherwise a few huge dimensions would be all that any fit saw."""
    known = states[[row.number for row in rows.fit]].astype(float)
    spread = known.std(0)
    return np.asarray((states - known.mean(0)) / (spread + 1e-6 * spread.mean()))
