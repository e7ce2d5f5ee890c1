"""Learned roles in the audit: their claim, and what they look like."""

from collections.abc import Sequence

import numpy as np

from discover.auditing.case import Case
from discover.auditing.choice import BAG
from discover.auditing.contests import Contest, Match
from discover.auditing.weighing import OF_A_BAG, AuditClaim, Rival
from discover.probes.fit import r2
from discover.probes.hypotheses import Hypothesis
from discover.probes.learned import Learnt, nearest_scheme
from discover.probes.regularised import Table
from discover.probes.shares import share
from discover.probes.study import Score
from discover.report.numbers import counted, percent
from discover.subjects.stored import StoredRow, Vectors
from discover.tpr.context.learned import LearnedRoles
from discover.tpr.learning.learn import learn
from discover.verdicts.evidence import Evidence
from discover.verdicts.results import Proposition

LEARNED = "learned roles"
EXAMPLES = 8
LONGEST_EXAMPLE = 40


def learned_hypothesis(
    vectors: Vectors, fit_rows: Sequence[StoredRow], rng: np.random.Generator
) -> Hypothesis:
    roles = learn([row.symbols for row in fit_rows], vectors.states(fit_rows), rng)
    return Hypothesis(LEARNED, roles.of_all(vectors.sequences), roles)


def _learned(case: Case) -> tuple[Hypothesis, LearnedRoles]:
    (found,) = (scheme for scheme in case.choice.tried if str(scheme) == LEARNED)
    assert isinstance(found, Hypothesis)
    assert isinstance(found.function, LearnedRoles)
    return found, found.function


def _contest(case: Case) -> Contest:
    def gain(case: Case, description: Table | Learnt) -> Score:
        return share(r2(case.study, description), r2(case.study, Table(BAG)))

    study = case.study
    learned, on_shuffled = Table(_learned(case)[0]), Learnt(from_shuffled_states=True)
    ideal = gain(case.planted("left-to-right", case.noise), Learnt())
    match = Match(gain(case, learned), gain(case, on_shuffled), ideal)
    others = (scheme for scheme in case.choice.tried if str(scheme) != LEARNED)  # Best first
    fits: dict[str, Table | Learnt] = {LEARNED: learned, "best other scheme": Table(next(others))}
    fits |= {"bag of words": Table(BAG), "learnt from shuffled states": on_shuffled}
    return Contest({"shuffled states": match}, {name: r2(study, fit) for name, fit in fits.items()})


def _show(evidence: Evidence, cases: Sequence[Case]) -> None:
    for case in cases:
        _, roles = _learned(case)
        sequences = [row.symbols for row in case.study.test.rows]
        scheme, agreement = nearest_scheme(roles, sequences)
        control = case.study.fitted(Learnt(from_shuffled_states=True))
        summary = {
            "Network": case.vectors.name,
            "Roles": roles.n_roles,
            "Roles from shuffled states": len(control.counts.roles),
            "Rule": roles.rule,
            "Nearest known scheme": scheme,
            "Agreement with it": agreement,
        }
        evidence.table("What was learnt", [summary])
        examples = [
            {"Network": case.vectors.name, "Sequence": _coloured(symbols, roles)}
            for symbols in sequences[:EXAMPLES]
        ]
        evidence.table("Held-out sequences, with each symbol's role", examples)


def _coloured(symbols: Sequence[object], roles: LearnedRoles) -> dict[str, Sequence[object]]:
    return {"symbols": symbols[:LONGEST_EXAMPLE], "roles": roles(symbols)[:LONGEST_EXAMPLE]}


def in_words(case: Case) -> str:
    _, roles = _learned(case)
    scheme, agreement = nearest_scheme(roles, [row.symbols for row in case.choose.rows])
    return (
        f"The learner found {counted(roles.n_roles, 'role')}: {roles.rule}. The nearest known "
        f"scheme is {scheme}, which shares {percent(agreement)} of their information."
    )


CLAIM = AuditClaim(
    Proposition(
        id="learned-roles",
        title="Roles can be learnt from the states",
        statement="Roles that were learnt from other rows explain over 0.05 more of what a bag of "
        "words leaves than those that the same learner finds in shuffled states.",
        scope="Learned roles see the symbols alone, but their choice can carry a computation: "
        "read their number and their rule. The learner knows a fixed set of features, and may "
        "miss roles of another kind. The ideal has left-to-right roles.",
    ),
    _contest,
    [Rival("shuffled states", OF_A_BAG)],
    show=_show,
)
