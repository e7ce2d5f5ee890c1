"""Is it binding, or a table? The impostors are a pair table, a weighted bag, and their sum."""

from discover.auditing.claim import OTHER_ORDERS, AuditClaim, Scores
from discover.auditing.data import Data
from discover.verdicts.evidence import Evidence
from discover.verdicts.results import Proposition

BAR = 0.1


def measure(data: Data) -> Scores:
    found, ideal = data.binding, data.ideal_binding.share
    return Scores(found.share, BAR, ideal, found.rows, is_ruled_out=data.lacks_roles)


def weigh(evidence: Evidence, found: Scores) -> None:
    evidence.greater(
        found.tpr,
        BAR,
        ideal=found.ideal,
        why="the bar is twice what planted tables reach by chance.",
        scale="the binding share",
        names=("the TPR",),
    )


SAYS = Proposition(
    id="withheld-pairs",
    title="The TPR predicts pairs that it never saw",
    statement="Roles matter, and the binding share is over 0.1: the TPR predicts that much of what "
    "a pair table and a weighted bag miss of role-filler pairs that were withheld from the fit.",
    scope="The share is 1 for a TPR of low rank, and 0 for a table. A TPR of full rank, whose "
    "roles and fillers are all independent, looks just like a table, and fails too. Each "
    "replicate withholds other pairs.",
    wording={
        "holds": "The TPR predicts role-filler pairs that it never saw: {a:%} of what a pair table "
        "and a weighted bag miss of them.",
        "fails": "The TPR predicts only {a:%} of what a pair table and a weighted bag miss of "
        "pairs that it never saw. A TPR of full rank would look the same.",
    },
)
CLAIM = AuditClaim(4, SAYS, measure, weigh, "pair table", OTHER_ORDERS)
