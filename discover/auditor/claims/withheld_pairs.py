"""Is it binding, or a table? The impostors are a pair table, a weighted bag, and their sum."""

from collections.abc import Iterator, Sequence

from discover.auditor.claim import OTHER_ORDERS, AuditClaim, Scores, once_weighed
from discover.auditor.network import AuditedNetwork
from discover.auditor.questions import Question, Said
from discover.auditor.text import binding_of
from discover.report.numbers import with_bounds
from discover.stats.cases import Case
from discover.stats.evidence import Evidence
from discover.stats.results import Proposition

BAR = 0.1


def measure(data: AuditedNetwork) -> Scores:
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


def say(networks: Sequence[AuditedNetwork], cases: Sequence[Case]) -> Iterator[Said]:
    if cases[0].verdict != "void" and (found := binding_of(networks)):
        share = with_bounds(found.effect, found.interval)
        yield Question.BINDING, f"The binding share is {share}."


SCALE = (
    "That is what it predicts of the part that a table and a weighted bag miss: 1 for a TPR of "
    f"low rank, and 0 for a table. Over {BAR} is needed."
)
SAYS = Proposition(
    id="withheld-pairs",
    title="The TPR predicts pairs that it never saw",
    statement="Roles matter, and the binding share is over 0.1: the TPR predicts that much of what "
    "a pair table and a weighted bag miss of role-filler pairs that were withheld from the fit.",
    scope="The share is 1 for a TPR of low rank, and 0 for a table. A TPR of full rank, whose "
    "roles and fillers are all independent, looks just like a table, and fails too. Each "
    "replicate withholds other pairs.",
    wording=once_weighed(SCALE)
    | {
        "holds": f"{SCALE} That points to binding. But with few roles and many words, a weighted "
        "bag of related words can reach about a third.",
        "fails": f"{SCALE} So binding is not shown. A TPR of full rank would look the same on this "
        "test.",
    },
)
CLAIM = AuditClaim(4, Question.BINDING, SAYS, measure, weigh, "pair table", OTHER_ORDERS, say=say)
