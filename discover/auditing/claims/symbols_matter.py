"""Do the states depend on the symbols at all?"""

from discover.auditing.choice import MARGIN
from discover.auditing.claim import TWENTIETH, AuditClaim, Scores
from discover.auditing.data import Data
from discover.auditing.questions import Question
from discover.probes.descriptions import PairTable, ShuffledSymbols
from discover.probes.fit import r2
from discover.verdicts.evidence import Evidence
from discover.verdicts.results import Proposition


def measure(data: Data) -> Scores:
    shuffled = ShuffledSymbols(PairTable(data.tpr.scheme))
    return Scores(r2(data.study, data.tpr), r2(data.study, shuffled), r2(data.ideal, data.tpr))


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
