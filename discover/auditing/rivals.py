"""Weigh one hypothesis about the roles against another."""

from collections.abc import Sequence
from itertools import permutations

from discover.auditing.case import Case
from discover.auditing.choice import BAG, MARGIN
from discover.auditing.contests import Contest, Match
from discover.auditing.weighing import OF_A_BAG, AuditClaim, Rival
from discover.probes.fit import r2
from discover.probes.hypotheses import Hypothesis, partners
from discover.probes.regularised import OnTopOf, Table
from discover.probes.shares import share
from discover.probes.study import Score
from discover.report.numbers import listed, number_range, percent
from discover.verdicts.cells import Cell
from discover.verdicts.evidence import Evidence
from discover.verdicts.results import Proposition
from discover.verdicts.rule import weigh

ID = "rival-roles"
MOST_HYPOTHESES = 6  # Each is weighed against every other.


def on_rivals(hypotheses: Sequence[Hypothesis]) -> AuditClaim:
    names = [hypothesis.name for hypothesis in hypotheses]
    rivals = [
        Rival(_key(first, second), OF_A_BAG, params={"roles": first, "against": second})
        for first, second in permutations(names, 2)
    ]
    return AuditClaim(
        Proposition(
            id=ID,
            title="One account of the roles adds to another",
            statement="Fitted on top of its rival, a hypothesis about the roles explains over 0.05 "
            "more of what a bag of words leaves.",
            scope="Each case is a question of its own, so this is meant to hold in part. Both fits "
            "are regularised and scored on held-out rows, so more parameters are no advantage. "
            "The ideal has states that are a TPR of the hypothesis. If even that adds nothing, "
            "these rows cannot tell the two apart.",
            value_labels={"against": "on top of {}"},
        ),
        lambda case: _contest(case, names),
        rivals,
        show=lambda evidence, cases: _show(evidence, _named(cases[0], names)),
    )


def _key(first: str, second: str) -> str:
    return repr((first, second))


def _named(case: Case, names: Sequence[str]) -> list[Hypothesis]:
    return [s for s in case.choice.tried if isinstance(s, Hypothesis) and s.name in names]


def _added(case: Case, first: Hypothesis, second: Hypothesis) -> Score:
    bag = r2(case.study, Table(BAG))
    both = r2(case.study, OnTopOf(Table(first), Table(second)))
    return share(both, bag) - share(r2(case.study, Table(second)), bag)


def _contest(case: Case, names: Sequence[str]) -> Contest:
    hypotheses = _named(case, names)
    planted = {first: case.planted(first, case.noise) for first in hypotheses}
    matches = {
        _key(a.name, b.name): Match(_added(case, a, b), ideal=_added(planted[a], a, b))
        for a, b in permutations(hypotheses, 2)
    }
    return Contest(matches, {first.name: r2(case.study, Table(first)) for first in hypotheses})


def _show(evidence: Evidence, hypotheses: Sequence[Hypothesis]) -> None:
    rows = []
    for first, second in permutations(hypotheses, 2):
        if advice := _rows_that_would_tell(first, second):
            rows.append({"To learn whether": f"{first} adds to {second}", "Add": advice})
    if rows:
        evidence.table("Rows that would tell them apart", rows)


def _rows_that_would_tell(first: Hypothesis, second: Hypothesis) -> str:
    """Empty if the second's roles leave enough of the first's open."""
    by_role = partners(second, first)
    fixed = sum(max(others.values()) for others in by_role.values())
    if fixed < (1 - 2 * MARGIN) * sum(others.total() for others in by_role.values()):
        return ""
    commonest = sorted(by_role, key=lambda role: -by_role[role].total())
    role = commonest[0]
    usual = [by_role[other].most_common(1)[0][0] for other in commonest]
    alternatives = [repr(other) for other in dict.fromkeys(usual) if other != usual[0]]
    instead = f", such as {' or '.join(alternatives[:2])}" if alternatives else ""
    return (
        f"rows in which a symbol with the role {role!r} under {second} has another role under "
        f"{first} than its usual {usual[0]!r}{instead}"
    )


def in_words(cells: Sequence[Cell]) -> str:
    """For the first screen: which hypothesis wins, where the cases are of one network."""
    verdicts = {(cell.params["roles"], cell.params["against"]): cell for cell in cells}
    names = list(dict.fromkeys(first for first, _ in verdicts))

    def is_(verdict: str, first: str, second: str) -> bool:
        return verdicts[first, second].verdict == verdict

    def beats(first: str, second: str) -> bool:
        if not is_("supported", first, second):
            return False
        there, back = verdicts[first, second].per_seed, verdicts[second, first].per_seed
        return (
            not is_("supported", second, first)
            or weigh(there, back, margin=MARGIN).verdict == "supported"
        )

    for name in names:
        others = [other for other in names if other != name]
        if all(beats(name, other) for other in others):
            there = number_range((verdicts[name, other].effect for other in others), percent)
            back = number_range((verdicts[other, name].effect for other in others), percent)
            return (
                f"Of the hypotheses, {name} wins: on top of {listed(others)} it explains another "
                f"{there} of what a bag of words leaves, against {back} the other way round."
            )
    if adding := [f"{a} adds to {b}" for a, b in verdicts if is_("supported", a, b)]:
        return f"No one hypothesis wins: {listed(adding[:4])}."
    if all(cell.verdict == "refuted" for cell in cells):
        return f"None of {listed(names)} adds to another, though these rows could have shown it."
    return f"These rows cannot tell {listed(names)} apart."
