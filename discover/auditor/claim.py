"""What a file under `claims/` gives the audit."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from discover.auditor.analyses.holdout import Score
from discover.auditor.network import AuditedNetwork
from discover.auditor.questions import Question, Said
from discover.stats.cases import Case
from discover.stats.evidence import Evidence
from discover.stats.results import Proposition

# Blocks share a fit, so chance in that fit moves them all one way. A margin of 0 would not do.
TWENTIETH = "a gain under a twentieth could be the luck of one fit."
OF_A_BAG = "the share explained of what a bag of words leaves"
MORE_ROWS = "give more sequences, or use fewer symbols"
OTHER_ORDERS = f"{MORE_ROWS}, and let the same symbols occur in other roles and orders"


@dataclass(frozen=True)
class Scores:
    """What a case is judged on. Each has a value for each replicate."""

    tpr: Score
    rival: Score
    ideal: Score | None  # What the TPR scores where the claim is true by construction
    rows: Score | None = None  # Distinct sequences scored, if not all the test rows were
    shown: dict[str, Score] = field(default_factory=dict)
    is_ruled_out: Score = False  # No fit, however good, could pass. So no ideal excuses a miss.


@dataclass(frozen=True)
class AuditClaim:
    place: int  # In the report
    question: Question  # That it answers
    proposition: Proposition
    measure: Callable[..., Scores]  # Of the data, and of a case's parameters if it has `cases`
    weigh: Callable[[Evidence, Scores], None]
    against: str = ""  # The name of its one case
    advice: str = MORE_ROWS  # The data that would decide it, where it is void
    applies: Callable[[AuditedNetwork], bool] = lambda data: True
    cases: Callable[[AuditedNetwork], list[dict[str, str]]] | None = None
    show: Callable[[Evidence, Sequence[AuditedNetwork]], None] = lambda evidence, networks: None
    # On the first screen, besides its wording
    say: Callable[[Sequence[AuditedNetwork], Sequence[Case]], Iterable[Said]] = (
        lambda networks, cases: ()
    )


def once_weighed(text: str) -> dict[str, str]:
    """A wording that gives the scores, and leaves the verdict to the badge."""
    return dict.fromkeys(("holds", "mixed", "fails", "open"), text)
