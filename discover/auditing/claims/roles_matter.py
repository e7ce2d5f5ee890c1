"""Do the states depend on order? The impostor is blind to it, on sentences from a template."""

from discover.auditing.choice import MARGIN
from discover.auditing.claim import OF_A_BAG, OTHER_ORDERS, TWENTIETH, AuditClaim, Scores
from discover.auditing.data import Data
from discover.verdicts.evidence import Evidence
from discover.verdicts.results import Proposition


def measure(data: Data) -> Scores:
    found = data.order
    return Scores(found.tpr, found.order_blind, ideal=found.order_blind + data.ideal_order.lead)


def weigh(evidence: Evidence, found: Scores) -> None:
    evidence.greater(
        found.tpr,
        found.rival,
        MARGIN,
        ideal=found.ideal,
        why=TWENTIETH,
        scale=OF_A_BAG,
        names=("the TPR", "a fit that is blind to order"),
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
    wording={
        "holds": "The states depend on which symbol has which role: a TPR explains {a:%} of the "
        "variance that a bag of words leaves, against {b:%} without the symbols' order.",
        "fails": "The roles that were tried add too little: a TPR explains {a:%} of the variance "
        "that a bag of words leaves, against {b:%} without the symbols' order.",
    },
)
CLAIM = AuditClaim(2, SAYS, measure, weigh, "a fit that is blind to order", OTHER_ORDERS)
