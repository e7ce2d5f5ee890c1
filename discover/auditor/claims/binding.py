"""Is it binding, or a table? The impostors are a pair table, a weighted bag, and their sum."""

from collections.abc import Callable

from discover.auditor.analyses.binding import BindingShare
from discover.auditor.analyses.holdout import Score
from discover.auditor.attachments import attach_geometry
from discover.auditor.claim import OTHER_ORDERS, Replicates, claim, whatever_the_verdict
from discover.stats.evidence import Evidence
from discover.stats.ideal import unless_ruled_out

MOST, A_TENTH = 0.5, 0.1
SCALE = (
    "That is what it predicts of the part that a table and a weighted bag miss: 1 for a TPR of "
    f"low rank, and 0 for a table. Over {A_TENTH} is needed."
)


def _weigh(
    data: Replicates,
    evidence: Evidence,
    share: Callable[[BindingShare], Score],
    bar: float,
    *,
    why: str,
    scale: str,
) -> None:
    """Claim that a share of the withheld pairs is over the bar, where roles matter."""
    data.require_rows(evidence, data.each(lambda one: one.binding.rows))
    ideal = data.each(lambda one: share(one.ideal_binding))
    evidence.greater(
        data.each(lambda one: share(one.binding)),
        bar,
        ideal=unless_ruled_out(ideal, data.each(lambda one: one.lacks_roles)),
        why=why,
        scale=scale,
        names=("the TPR",),
    )


@claim(
    "low-rank",
    "Roles matter, and the other pairs predict over half of what a pair table and a bag of words "
    "miss of a withheld role-filler pair, as only few dimensions allow.",
    title="The roles or the fillers have few dimensions",
    scope="A weighted bag passes, since its roles have one dimension. So do many untrained "
    "networks. A state that holds one role's symbol alone fails: no other role predicts it.",
    wording=(
        "Of a withheld pair's vector, other pairs predict {a:%} of the part that a table and a bag "
        "miss. Half is needed. That alone is not binding: a weighted bag passes too."
    ),
    topic="binding",
    order=3,
    advice=OTHER_ORDERS,
    against="pair table",
)
def low_rank(data: Replicates, evidence: Evidence) -> None:
    why = "with few dimensions, most of a pair's vector is fixed by the other pairs."
    scale = "the share predicted of what a table and a bag of words miss"
    _weigh(data, evidence, lambda binding: binding.over_a_bag, MOST, why=why, scale=scale)
    attach_geometry(evidence, data.first)


@claim(
    "withheld-pairs",
    "Roles matter, and the binding share is over 0.1: the TPR predicts that much of what a pair "
    "table and a weighted bag miss of role-filler pairs that were withheld from the fit.",
    title="The TPR predicts pairs that it never saw",
    scope="The share is 1 for a TPR of low rank, and 0 for a table. A TPR of full rank, whose "
    "roles and fillers are all independent, looks just like a table, and fails too. Each "
    "replicate withholds other pairs.",
    wording=whatever_the_verdict(SCALE)
    | {
        "holds": f"{SCALE} That points to binding. But with few roles and many words, a weighted "
        "bag of related words can reach about a third.",
        "fails": f"{SCALE} So binding is not shown. A TPR of full rank would look the same on this "
        "test.",
    },
    topic="binding",
    order=4,
    advice=OTHER_ORDERS,
    against="pair table",
)
def predicts_withheld_pairs(data: Replicates, evidence: Evidence) -> None:
    why = "the bar is twice what planted tables reach by chance."
    _weigh(
        data, evidence, lambda binding: binding.share, A_TENTH, why=why, scale="the binding share"
    )
