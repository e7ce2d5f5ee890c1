"""Can roles be learnt? The impostor is whatever the same learner finds in shuffled states."""

from collections.abc import Iterator, Sequence
from typing import cast

from discover.auditor.analyses.estimators import BAG, PairTable
from discover.auditor.analyses.fit import r2
from discover.auditor.analyses.holdout import Holdout, Score
from discover.auditor.analyses.learned import LearnedTable, nearest_scheme
from discover.auditor.choice import MARGIN
from discover.auditor.claim import OF_A_BAG, TWENTIETH, AuditClaim, Scores
from discover.auditor.network import AuditedNetwork
from discover.auditor.questions import Question, Said
from discover.auditor.subject import Subject
from discover.auditor.which_roles import meaning
from discover.report.numbers import counted, percent
from discover.stats.cases import Case
from discover.stats.evidence import Evidence
from discover.stats.results import Proposition
from discover.tpr.context.learned import LearnedRoles
from discover.tpr.errors import share

EXAMPLES = 8
LONGEST_EXAMPLE = 40
FROM_NOISE = LearnedTable(from_shuffled_states=True)


def _gain(holdout: Holdout[Subject], estimator: PairTable | LearnedTable) -> Score:
    return share(r2(holdout, estimator), r2(holdout, PairTable(BAG)))


def measure(data: AuditedNetwork) -> Scores:
    ideal = _gain(data.planted("left-to-right"), LearnedTable())
    return Scores(
        _gain(data.holdout, PairTable(data.learned)), _gain(data.holdout, FROM_NOISE), ideal
    )


def weigh(evidence: Evidence, found: Scores) -> None:
    evidence.greater(
        found.tpr,
        found.rival,
        MARGIN,
        ideal=found.ideal,
        why=TWENTIETH,
        scale=OF_A_BAG,
        names=("the TPR", "roles learnt from shuffled states"),
    )


def _described(data: AuditedNetwork) -> tuple[LearnedRoles, str, float]:
    roles = cast(LearnedRoles, data.learned.function)
    return roles, *nearest_scheme(roles, [row.symbols for row in data.choosing.test.rows])


def show(evidence: Evidence, networks: Sequence[AuditedNetwork]) -> None:
    for data in networks:
        (roles, scheme, agreement), name = _described(data), data.vectors.name
        summary = {
            "Network": name,
            "Roles": roles.n_roles,
            "Roles from shuffled states": len(data.holdout.fitted(FROM_NOISE).tpr.roles),
            "Rule": roles.rule,
            "Nearest known scheme": scheme,
            "Agreement with it": agreement,
        }
        evidence.table("What was learnt", [summary])
        for row in data.holdout.test.rows[:EXAMPLES]:
            symbols, labels = row.symbols[:LONGEST_EXAMPLE], roles(row.symbols)[:LONGEST_EXAMPLE]
            example = {"Network": name, "Sequence": {"symbols": symbols, "roles": labels}}
            evidence.table("Held-out sequences, with each symbol's role", [example])


def say(networks: Sequence[AuditedNetwork], cases: Sequence[Case]) -> Iterator[Said]:
    if len(networks) == 1:
        roles, scheme, agreement = _described(networks[0])
        yield (
            Question.RULE,
            f"The learner found {counted(roles.n_roles, 'role')}: {roles.rule}. The nearest known "
            f"scheme is {scheme} ({meaning(scheme)}), which shares {percent(agreement)} of their "
            "information.",
        )


SAYS = Proposition(
    id="learned-roles",
    title="Roles can be learnt from the states",
    statement="Roles that were learnt from other rows explain over 0.05 more of what a bag of "
    "words leaves than those that the same learner finds in shuffled states.",
    scope="Learned roles see the symbols alone, but their choice can carry a computation: read "
    "their number and their rule. The learner knows a fixed set of features, and may miss roles "
    "of another kind. The ideal has left-to-right roles.",
)
CLAIM = AuditClaim(
    7,
    Question.RULE,
    SAYS,
    measure,
    weigh,
    "shuffled states",
    applies=lambda d: d.learn_roles,
    show=show,
    say=say,
)
