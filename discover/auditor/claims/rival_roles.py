"""Does one hypothesis about the roles add to another? The impostor only renames the other's."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from functools import partial
from itertools import chain, permutations

from discover.auditor.analyses.estimators import BAG, Hypothesis, PairTable
from discover.auditor.analyses.holdout import Score
from discover.auditor.analyses.residual import OnTopOf
from discover.auditor.analyses.scores import r2
from discover.auditor.choice import MARGIN
from discover.auditor.claim import OF_A_BAG, WHY_THE_MARGIN, Replicates, claim
from discover.auditor.network import AuditedNetwork
from discover.stats.evidence import Evidence
from discover.tpr.errors import share


def each_on_top_of_each(data: Replicates) -> list[dict[str, str]]:
    pairs = permutations(data.first.hypotheses, 2)
    return [{"roles": added.name, "against": base.name} for added, base in pairs]


@claim(
    "rival-roles",
    "Fitted on top of its rival, a hypothesis about the roles explains over 0.05 more of what a "
    "bag of words leaves.",
    title="One hypothesis about the roles adds to another",
    at_least=1,
    scope="Each case is a question of its own, and a clear winner leaves the others failing. Both "
    "fits are regularised and scored on held-out rows, so more parameters are no advantage. The "
    "ideal has states that are a TPR of the hypothesis. If even that adds nothing, these rows "
    "cannot tell the two apart.",
    value_labels={"against": "on top of {}"},
    topic="the hypotheses",
    order=6,
    advice="give rows in which the two hypotheses disagree",
    cases=each_on_top_of_each,
    only_if=lambda data: len(data.first.hypotheses) > 1,
)
def rival_roles(data: Replicates, evidence: Evidence, roles: str, against: str) -> None:
    def gain(network: AuditedNetwork, is_ideal: bool = False) -> Score:
        by_name = {one.name: PairTable(one) for one in network.hypotheses}
        added, base = by_name[roles], by_name[against]
        holdout = network.synthetic(added.scheme) if is_ideal else network.holdout
        bag = r2(holdout, PairTable(BAG))
        return share(r2(holdout, OnTopOf(added, base)), bag) - share(r2(holdout, base), bag)

    evidence.greater(
        data.each(gain),
        0.0,
        MARGIN,
        ideal=data.each(partial(gain, is_ideal=True)),
        why=WHY_THE_MARGIN,
        scale=OF_A_BAG,
        names=("the TPR",),
    )
    rows = [
        {"To learn whether": f"{added} adds to {base}", "Add": advice}
        for added, base in permutations(data.first.hypotheses, 2)
        if (advice := _rows_that_would_tell(added, base))
    ]
    if rows:
        evidence.table("Rows that would tell them apart", rows)


def _rows_that_would_tell(added: Hypothesis, base: Hypothesis) -> str:
    """Describe the rows that are missing, if the base's roles nearly fix the added ones."""
    by_role: dict[Hashable, Counter[Hashable]] = defaultdict(Counter)
    for role, other in zip(chain(*base.labels), chain(*added.labels), strict=True):
        by_role[role][other] += 1
    fixed = sum(max(others.values()) for others in by_role.values())
    if fixed < (1 - 2 * MARGIN) * sum(others.total() for others in by_role.values()):
        return ""
    commonest = sorted(by_role, key=lambda role: -by_role[role].total())
    usual = [by_role[role].most_common(1)[0][0] for role in commonest]
    advice = (
        f"rows in which a symbol with the role {commonest[0]!r} under {base} has another role "
        f"under {added} than its usual {usual[0]!r}"
    )
    others = [repr(other) for other in dict.fromkeys(usual) if other != usual[0]]
    return f"{advice}, such as {' or '.join(others[:2])}" if others else advice
