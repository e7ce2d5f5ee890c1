"""Do the states depend on the symbols at all?"""

from discover.auditor.analyses.estimators import PairTable, ShuffledSymbols
from discover.auditor.analyses.fit import r2
from discover.auditor.choice import MARGIN
from discover.auditor.claim import TWENTIETH, AuditClaim, Scores
from discover.auditor.network import AuditedNetwork
from discover.auditor.questions import Question
from discover.stats.evidence import Evidence
from discover.stats.results import Proposition


def measure(data: AuditedNetwork) -> Scores:
    shuffled = ShuffledSymbols(PairTable(data.tpr.scheme))
    return Scores(r2(data.holdout, data.tpr), r2(data.holdout, shuffled), r2(data.ideal, data.tpr))


def weigh(evidence: Evidence, found: Scores) -> None:
    evidence.greater(
        found.tpr,
        found.rival,
        MARGIN,
        ideal=found.ideal,
        why=TWENTIETH,
        scale="one replicate's R²",
        names=("the TPR", "shuffled symbols"),
    )


SAYS = Proposition(
    id="symbols-matter",
    title="The states depend on the symbols",
    statement="A TPR with the best of the roles that were tried has a held-out R² over 0.05 higher "
    "than a fit on shuffled symbols.",
    scope="Each replicate is scored apart, and wide states in a projection. So this R² differs a "
    "little from the first screen's, which is of all test rows in the states' own units.",
)
CLAIM = AuditClaim(1, Question.FIT, SAYS, measure, weigh, "shuffled symbols")
