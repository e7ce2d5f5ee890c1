"""Can the decoder read the TPR? The impostor is a decoder that needs no order."""

from functools import partial

import numpy as np

from discover.auditor.analyses.estimators import BAG, PairTable
from discover.auditor.analyses.order_blind import OrderBlind
from discover.auditor.analyses.substitution import accuracy, real_accuracy
from discover.auditor.causal import MARGIN, REAL, has_a_decoder, ideal_accuracy, weigh, with_decoder
from discover.auditor.claim import OTHER_ORDERS, AuditClaim, Scores, once_weighed
from discover.auditor.network import AuditedNetwork
from discover.auditor.questions import Question
from discover.stats.results import Proposition

RIVAL = "a fit that is blind to order"


def measure(data: AuditedNetwork) -> Scores:
    holdout = with_decoder(data)
    bag, blind = accuracy(holdout, PairTable(BAG)), accuracy(holdout, OrderBlind(data.tpr))
    shown = {REAL: real_accuracy(holdout), "bag of words": bag, "in another order": blind}
    tpr, rival = accuracy(holdout, data.tpr), np.maximum(bag, blind)
    needs_no_order = shown[REAL] - rival <= MARGIN
    return Scores(tpr, rival, ideal_accuracy(data), shown=shown, is_ruled_out=needs_no_order)


SAYS = Proposition(
    id="substitution",
    title="The decoder can use the TPR's roles",
    statement="The share of whole outputs that the decoder gets right is over 0.1 higher from the "
    "TPR's vector than from a bag of words, or from the same fit on other plausible orders.",
    scope="A pair table passes too.",
    wording=once_weighed(
        "From the TPR's vector it gets {a:%} of outputs right, against {b:%} without the symbols' "
        "order. A pair table passes too."
    ),
)
ADVICE = f"{OTHER_ORDERS}, with a decoder that works"
CLAIM = AuditClaim(
    8, Question.USE, SAYS, measure, partial(weigh, rival=RIVAL), RIVAL, ADVICE, has_a_decoder
)
