"""Is it binding? The impostors are tables and bags, and take the test on the subject's own rows."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from discover.auditor import binding_controls
from discover.auditor.analyses.codes import IMPOSTORS
from discover.auditor.attachments import attach_geometry
from discover.auditor.binding import BEYOND_BAGS, BY_GEOMETRY, ON_NEW_WORDS, Binding
from discover.auditor.claim import Replicates, claim
from discover.auditor.subjects import CannotTest
from discover.runs.arrays import Array
from discover.stats.evidence import Evidence, use_seeds
from discover.stats.rule import weigh

OTHER_VECTORS = (
    "the word vectors must be the network's own. These do not show binding on new words, but the "
    "states' geometry does: give other vectors, or none"
)
OTHER_FEATURES = (
    "the roles must read the same features of a word. Here each may read its own, since a few "
    "dimensions predict a new word's vectors in every role: give word vectors to tell"
)


@claim(
    "binding",
    "Each role is a linear map of one vector for each word, and no mere weight. With word vectors, "
    "a TPR explains over 0.01 more of the variance than a weighted bag on words that the fit never "
    "saw. Without, words that are alike in one role are alike in another, with a correlation over "
    "0.04 once a weighted bag is set apart.",
    title="The states bind words to roles",
    scope="It is about the roles that were tested, and any word vectors that were given. Part of a "
    "state may be bound, and the rest a table. First, roles must add 0.01 of the variance to a "
    "weighted bag and to a fit that is blind to order. The ideal is the fainter of two textbook "
    "codes, with as much binding as the subject could have, and at least 0.05 of the variance.",
    topic="binding",
    order=3,
    advice="give more sequences, so that many symbols each occur several times in several roles",
    against="bags and tables",
)
def binding(data: Replicates, evidence: Evidence) -> None:
    attach_geometry(evidence, data.first)
    data.require_rows(evidence)
    data.require_a_fit(evidence)
    gain = data.each(lambda one: one.gain(one.holdout))
    _, scale, bar, why, _ = BEYOND_BAGS
    if not weigh(gain, bar):  # Then there may be nothing to bind.
        ideal = np.hstack(list(map(binding_controls.ideal_gain, data.bindings)))
        evidence.greater(gain, bar, ideal=ideal, why=why, scale=scale, names=["the network"])
        return
    try:
        _weigh(data, evidence)
    except CannotTest as reason:
        evidence.require(False, str(reason))


def _weigh(data: Replicates, evidence: Evidence) -> None:
    each = partial(_each, data)
    scores, first = each(lambda one: one.scores), data.bindings[0]
    test = ON_NEW_WORDS if first.new_words else BY_GEOMETRY
    words: dict[str, Any] = {"why": test.why, "scale": test.scale, "names": ["the network"]}
    if data.unit == "block":  # Chance lies in the words, which all blocks of rows share.
        words["unit"] = test.unit
        if not first.new_words:
            use_seeds(evidence, [first.counts.fillers[word] for word in first.grid.words])
    evidence.greater(scores, test.bar, ideal=each(binding_controls.ideal), **words)
    for name in IMPOSTORS:
        impostor = each(partial(binding_controls.impostor, name=name))
        evidence.impostor(name).greater(impostor, test.bar, **words)
    if weigh(scores, test.bar).verdict == "refuted":
        require_no_other_sign(data, evidence)


def require_no_other_sign(data: Replicates, evidence: Evidence) -> None:
    """A miss refutes nothing if the test that does not apply finds binding all the same."""
    if data.bindings[0].new_words:
        with suppress(CannotTest):
            if weigh(_each(data, lambda one: one.geometry), BY_GEOMETRY.bar):
                evidence.require(False, OTHER_VECTORS)
    elif weigh(_each(data, lambda one: one.parts["binding"]), ON_NEW_WORDS.bar):
        evidence.require(False, OTHER_FEATURES)


def _each(data: Replicates, measure: Callable[[Binding], Array]) -> Array:
    found = list(map(measure, data.bindings))
    return found[0] if data.unit == "block" else np.array(list(map(np.median, found)))
