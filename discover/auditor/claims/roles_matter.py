"""Do the states depend on order? The impostor is blind to it, on sentences from a template."""

from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from discover.auditor.choice import MARGIN
from discover.auditor.claim import (
    OF_A_BAG,
    OTHER_ORDERS,
    TWENTIETH,
    AuditClaim,
    Scores,
    once_weighed,
)
from discover.auditor.network import AuditedNetwork
from discover.auditor.questions import Question
from discover.stats.evidence import Evidence
from discover.stats.results import Proposition

BLIND = "a fit that is blind to order"
EITHER = f"the last word alone, or {BLIND}"
EXPLAINS = "A TPR explains {a:%} of what a bag of words leaves, against {b:%}"


def measure(data: AuditedNetwork) -> Scores:
    found = data.order
    ideal = np.minimum(found.order_blind + data.ideal_order.lead, 1.0)  # It is a share.
    return Scores(found.tpr, found.order_blind, ideal, is_ruled_out=found.order_blind >= 1 - MARGIN)


def weigh(evidence: Evidence, found: Scores, rival: str = BLIND) -> None:
    evidence.greater(
        found.tpr,
        found.rival,
        MARGIN,
        ideal=found.ideal,
        why=TWENTIETH,
        scale=OF_A_BAG,
        names=("the TPR", rival),
    )


SAYS = Proposition(
    id="roles-matter",
    title="The states depend on which symbol has which role",
    statement="That TPR explains over 0.05 more of what a bag of words leaves than the same fit "
    "does when each sequence is put in another order that is as plausible.",
    scope="A pair table, which has a free vector for each role-filler pair, passes too. So this "
    "shows that states add up over pairs, and nothing about binding. So does a state that holds "
    "one role's symbol alone, and a weighted bag: one vector for each symbol, times a weight for "
    "its role.",
    wording=once_weighed(f"{EXPLAINS} when each sequence is put in another order."),
)
CLAIM = AuditClaim(2, Question.ROLES, SAYS, measure, weigh, BLIND, OTHER_ORDERS)
# A token's state is mostly its own word, which a TPR fits well with no need of roles.
AND_THE_LAST_WORD = replace(
    CLAIM,
    proposition=structs.replace(
        SAYS,
        statement=f"{SAYS.statement} It beats the last word alone by as much.",
        wording=once_weighed(f"{EXPLAINS} at best in another order, or by the last word alone."),
    ),
    weigh=partial(weigh, rival=EITHER),
    against=EITHER,
)
