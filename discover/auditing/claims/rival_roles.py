"""Does one hypothesis about the roles add to another? The impostor only renames the other's."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain, permutations

from discover.auditing.choice import MARGIN
from discover.auditing.claim import OF_A_BAG, TWENTIETH, AuditClaim, Scores
from discover.auditing.data import Data
from discover.auditing.questions import Question, Said
from discover.probes.descriptions import BAG, PairTable
from discover.probes.fit import r2
from discover.probes.hypotheses import Hypothesis
from discover.probes.residual import OnTopOf
from discover.probes.study import Score, Study
from discover.report.numbers import listed, number_range, percent
from discover.subjects.subject import Subject
from discover.tpr.errors import share
from discover.verdicts import rule
from discover.verdicts.cells import Cell
from discover.verdicts.evidence import Evidence
from discover.verdicts.results import Proposition


def cases(data: Data) -> list[dict[str, str]]:
    return [{"roles": a.name, "against": b.name} for a, b in permutations(data.hypotheses, 2)]


def measure(data: Data, roles: str, against: str) -> Scores:
    by_name = {hypothesis.name: hypothesis for hypothesis in data.hypotheses}
    first, second = PairTable(by_name[roles]), PairTable(by_name[against])

    def added(study: Study[Subject]) -> Score:
        bag = r2(study, PairTable(BAG))
        return share(r2(study, OnTopOf(first, second)), bag) - share(r2(study, second), bag)

    return Scores(added(data.study), 0.0, ideal=added(data.planted(first.scheme)))


def weigh(evidence: Evidence, found: Scores) -> None:
    evidence.greater(
        found.tpr, 0.0, MARGIN, ideal=found.ideal, why=TWENTIETH, scale=OF_A_BAG, names=("the TPR",)
    )


def show(evidence: Evidence, networks: Sequence[Data]) -> None:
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


def say(networks: Sequence[Data], cells: Sequence[Cell]) -> Iterator[Said]:
    yield Question.RIVALS, _winner(cells)


def _winner(cells: Sequence[Cell]) -> str:
    verdicts = {(cell.params["roles"], cell.params["against"]): cell for cell in cells}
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
    if all(cell.verdict == "refuted" for cell in cells):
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
