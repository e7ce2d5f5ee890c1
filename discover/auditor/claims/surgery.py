"""Does an edit of the bindings edit the output? The impostor is any change of that size."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from discover.auditor.analyses.edits import Edit, exchanges, one_swap
from discover.auditor.analyses.hypotheses import Hypothesis
from discover.auditor.analyses.substitution import real_accuracy
from discover.auditor.analyses.surgery import changing, steering, without_an_edit
from discover.auditor.causal import REAL, has_a_decoder, ideal_accuracy, weigh, with_decoder
from discover.auditor.claim import MORE_ROWS, AuditClaim, Scores, once_weighed
from discover.auditor.network import AuditedNetwork
from discover.auditor.questions import Question, Said
from discover.auditor.splitting import distinct
from discover.auditor.subject import CannotTest
from discover.stats.cases import Case
from discover.stats.results import Proposition
from discover.tpr.counts import assigned_roles

RIVAL = "noise or no edit"


def _edits(data: AuditedNetwork) -> tuple[list[Edit], str]:
    """Draw an edit of each row, and say if they are not the usual ones."""
    holdout, scheme = with_decoder(data), data.tpr.scheme
    rows, rng = holdout.test.rows, holdout.rng("edits")
    # Without a target, only a held-out row's own state can tell what its output should be.
    if not holdout.subject.target:
        return exchanges(rows, rng), ""
    swaps = one_swap(rows, rng)
    if not isinstance(scheme, Hypothesis) or not scheme.function:
        return swaps, ""
    try:
        labels = assigned_roles([list(edit.after.symbols) for edit in swaps], scheme.function)
    except Exception as error:  # A look-up or a parser may know only the real sequences.
        return exchanges(rows, rng), (
            f"The role function raised {type(error).__name__} on an edited sequence, so surgery "
            "swapped no symbols: it turned each held-out row into another."
        )
    edited = zip(swaps, map(tuple, labels), strict=True)
    return [Edit(number, replace(after, roles=roles)) for (number, after), roles in edited], ""


def measure(data: AuditedNetwork) -> Scores:
    holdout, drawn = with_decoder(data), _edits(data)[0]
    known = holdout.fitted(data.tpr).knows([edit.after for edit in drawn])
    drawn = changing(holdout, list(compress(drawn, known)))
    if any(known) and not drawn:
        raise CannotTest("no edit changes the right output, so there is nothing for one to show")
    found, unedited = steering(holdout, data.tpr, drawn), without_an_edit(holdout, drawn)
    shown = {REAL: real_accuracy(holdout), "noise": found.noise, "no edit": unedited}
    rows = len(distinct([holdout.test.rows[edit.number] for edit in drawn]))
    ideal = ideal_accuracy(data, encodings=2)  # Of the old row and of the new
    return Scores(found.tpr, np.maximum(found.noise, unedited), ideal, rows, shown)


def say(networks: Sequence[AuditedNetwork], cases: Sequence[Case]) -> Iterator[Said]:
    yield Question.LIMITS, _edits(networks[0])[1]


SAYS = Proposition(
    id="surgery",
    title="Editing the bindings edits the output",
    statement="After the TPR edits a real state, the decoder gives the edited input's output over "
    "0.1 more often than after noise of the same norm, or with no edit.",
    scope="A pair table passes too.",
    wording=once_weighed(
        "An edit of a real state gives the edited input's output {a:%} of the time, against {b:%} "
        "after noise or no edit."
    ),
)
ADVICE = f"{MORE_ROWS}, with a decoder that works"
CLAIM = AuditClaim(
    9,
    Question.USE,
    SAYS,
    measure,
    partial(weigh, rival=RIVAL),
    RIVAL,
    ADVICE,
    has_a_decoder,
    say=say,
)
