"""The paper's criterion: does the TPR predict pairs that it never saw? The impostor is a table."""

import numpy as np

from discover.auditor.claim import OTHER_ORDERS, Replicates, claim
from discover.stats.evidence import Evidence
from discover.stats.ideal import unless_ruled_out


@claim(
    "withheld-pairs",
    "Roles matter, and the TPR predicts over 0.1 of what a pair table and a weighted bag miss of "
    "role-filler pairs that were withheld from the fit.",
    title="The TPR predicts pairs that it never saw",
    scope="This is the DISCOVER paper's criterion, and says only that other pairs predict a pair. "
    "It is neither needed for binding nor enough. Each replicate withholds other pairs.",
    wording="Of what a table misses of such pairs, it predicts {a:%}, and a tenth is needed.",
    topic="the fit",
    order=4,
    advice=OTHER_ORDERS,
    against="pair table",
)
def predicts_withheld_pairs(data: Replicates, evidence: Evidence) -> None:
    data.require_rows(evidence, data.each(lambda one: one.withheld.rows))
    data.require_a_fit(evidence)
    ideal = data.each(lambda one: np.full(one.blocks, one.ideal_withheld.share))
    evidence.greater(
        data.each(lambda one: one.withheld.share),
        0.1,
        ideal=unless_ruled_out(ideal, data.each(lambda one: one.lacks_roles)),
        why="the bar is twice what synthetic tables reach by chance.",
        scale="the share predicted of withheld pairs",
        names=("the TPR",),
    )
