"""Have the roles or the fillers few dimensions? Then most of a pair follows from the others."""

from discover.auditor.claim import OTHER_ORDERS, AuditClaim, Scores, once_weighed
from discover.auditor.exhibits import show_geometry
from discover.auditor.network import AuditedNetwork
from discover.auditor.questions import Question
from discover.stats.evidence import Evidence
from discover.stats.results import Proposition

BAR = 0.5


def measure(data: AuditedNetwork) -> Scores:
    found, ideal = data.binding, data.ideal_binding.over_a_bag
    return Scores(found.over_a_bag, BAR, ideal, found.rows, is_ruled_out=data.lacks_roles)


def weigh(evidence: Evidence, found: Scores) -> None:
    evidence.greater(
        found.tpr,
        BAR,
        ideal=found.ideal,
        why="with few dimensions, most of a pair's vector is fixed by the other pairs.",
        scale="the share predicted of what a table and a bag of words miss",
        names=("the TPR",),
    )


SAYS = Proposition(
    id="low-rank",
    title="The roles or the fillers have few dimensions",
    statement="Roles matter, and the other pairs predict over half of what a pair table and a bag "
    "of words miss of a withheld role-filler pair, as only few dimensions allow.",
    scope="A weighted bag passes, since its roles have one dimension. So do many untrained "
    "networks. A state that holds one role's symbol alone fails: no other role predicts it.",
    wording=once_weighed(
        "Of a withheld pair's vector, other pairs predict {a:%} of the part that a table and a bag "
        "miss. Half is needed. That alone is not binding: a weighted bag passes too."
    ),
)
CLAIM = AuditClaim(
    3, Question.BINDING, SAYS, measure, weigh, "pair table", OTHER_ORDERS, show=show_geometry
)
