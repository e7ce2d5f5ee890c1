"""Does one hypothesis about the roles add to another? The impostor only renames the other's."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain, permutations

from discover.auditor.analyses.estimators import BAG, PairTable
from discover.auditor.analyses.fit import r2
from discover.auditor.analyses.holdout import Holdout, Score
from discover.auditor.analyses.hypotheses import Hypothesis
from discover.auditor.analyses.residual import OnTopOf
from discover.auditor.choice import MARGIN
from discover.auditor.claim import OF_A_BAG, TWENTIETH, AuditClaim, Scores
from discover.auditor.network import AuditedNetwork
from discover.auditor.questions import Question, Said
from discover.auditor.subject import Subject
from discover.report.numbers import listed, number_range, percent
from discover.stats import rule
from discover.stats.cases import Case
from discover.stats.evidence import Evidence
from discover.stats.results import Proposition
from discover.tpr.errors import share


def cases(data: AuditedNetwork) -> list[dict[str, str]]:
    return [{"roles": a.name, "against": b.name} for a, b in permutations(data.hypotheses, 2)]


def measure(data: AuditedNetwork, roles: str, against: str) -> Scores:
    by_name = {hypothesis.name: hypothesis for hypothesis in data.hypotheses}
    first, second = PairTable(by_name[roles]), PairTable(by_name[against])

    def added(holdout: Holdout[Subject]) -> Score:
        bag = r2(holdout, PairTable(BAG))
        return share(r2(holdout, OnTopOf(first, second)), bag) - share(r2(holdout, second), bag)

    return Scores(added(data.holdout), 0.0, ideal=added(data.planted(first.scheme)))


def weigh(evidence: Evidence, found: Scores) -> None:
    evidence.greater(
        found.tpr, 0.0, MARGIN, ideal=found.ideal, why=TWENTIETH, scale=OF_A_BAG, names=("the TPR",)
    )


def show(evidence: Evidence, networks: Sequence[AuditedNetwork]) -> None:
    rows = []
    for first, second in permutations(networks[0].hypotheses, 2):
        if advice := _rows_that_would_tell(first, second):
            rows.append({"To learn whether": f"{first} adds to {second}", "Add": advice})
    if rows:
        evidence.table("Rows that would tell them apart", rows)


def _rows_that_would_tell(first: Hypothesis, second: Hypothesis) -> str:
    """Empty if the second's roles leave enough of the first's open."""
    by_role: dict[Hashable, Counter[Hashable]] = defaultdict(Counter)
    for role, other in zip(chain(*second.labels), chain(*first.labels), strict=True):
        by_role[role][other] += 1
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


def say(networks: Sequence[AuditedNetwork], cases: Sequence[Case]) -> Iterator[Said]:
    yield Question.RIVALS, _winner(cases)


def _winner(cases: Sequence[Case]) -> str:
    verdicts = {(case.params["roles"], case.params["against"]): case for case in cases}
    names = list(dict.fromkeys(first for first, _ in verdicts))

    def is_(verdict: str, first: str, second: str) -> bool:
        return verdicts[first, second].verdict == verdict

    def beats(first: str, second: str) -> bool:
        if not is_("supported", first, second):
            return False
        there, back = verdicts[first, second].per_seed, verdicts[second, first].per_seed
        return bool(back) and rule.weigh(there, back, margin=MARGIN).verdict == "supported"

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
        return (
            f"No one hypothesis wins: {listed(adding[:4])}, but none clearly adds "
            f"{percent(MARGIN)} more to each rival than it gains from it."
        )
    if all(case.verdict == "refuted" for case in cases):
        return f"None of {listed(names)} adds to another, though these rows could have shown it."
    return f"These rows cannot tell {listed(names)} apart."


SAYS = Proposition(
    id="rival-roles",
    title="One account of the roles adds to another",
    statement="Fitted on top of its rival, a hypothesis about the roles explains over 0.05 more of "
    "what a bag of words leaves.",
    scope="Each case is a question of its own, so this is meant to hold in part. Both fits are "
    "regularised and scored on held-out rows, so more parameters are no advantage. The ideal has "
    "states that are a TPR of the hypothesis. If even that adds nothing, these rows cannot tell "
    "the two apart.",
    value_labels={"against": "on top of {}"},
)
CLAIM = AuditClaim(
    6,
    Question.RIVALS,
    SAYS,
    measure,
    weigh,
    advice="give rows in which the two hypotheses disagree",
    applies=lambda data: len(data.hypotheses) > 1,
    cases=cases,
    show=show,
    say=say,
)
