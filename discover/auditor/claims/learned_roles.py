"""Can roles be learnt? The impostor is whatever the same learner finds in shuffled states."""

from discover.auditor.analyses.estimators import BAG, PairTable
from discover.auditor.analyses.holdout import Holdout, Score
from discover.auditor.analyses.learned import LearnedTable
from discover.auditor.analyses.scores import r2
from discover.auditor.choice import MARGIN
from discover.auditor.claim import OF_A_BAG, WHY_THE_MARGIN, Replicates, claim
from discover.auditor.network import AuditedNetwork
from discover.auditor.subjects import Subject
from discover.stats.evidence import Evidence
from discover.tpr.errors import share

LONGEST_EXAMPLE = 40
FROM_NOISE = LearnedTable(from_shuffled_states=True)


@claim(
    "learned-roles",
    "Roles that were learnt from other rows explain over 0.05 more of what a bag of words leaves "
    "than those that the same learner finds in shuffled states.",
    title="Roles can be learnt from the states",
    scope="Learned roles see the symbols alone, but their choice can carry a computation: read "
    "their number and their rule. The learner knows a fixed set of features, and may miss roles "
    "of another kind. The ideal has left-to-right roles.",
    topic="the learnt roles",
    order=7,
    against="shuffled states",
    only_if=lambda data: data.first.learn_roles,
)
def learned_roles(data: Replicates, evidence: Evidence) -> None:
    evidence.greater(
        data.each(lambda one: _gain(one.holdout, PairTable(one.learned))),
        data.each(lambda one: _gain(one.holdout, FROM_NOISE)),
        MARGIN,
        ideal=data.each(lambda one: _gain(one.synthetic("left-to-right"), LearnedTable())),
        why=WHY_THE_MARGIN,
        scale=OF_A_BAG,
        names=("the TPR", "roles learnt from shuffled states"),
    )
    for network in data.networks:
        _attach_what_was_learnt(evidence, network)


def _gain(holdout: Holdout[Subject], estimator: PairTable | LearnedTable) -> Score:
    return share(r2(holdout, estimator), r2(holdout, PairTable(BAG)))


def _attach_what_was_learnt(evidence: Evidence, network: AuditedNetwork) -> None:
    (roles, scheme, agreement), name = network.learnt_rule, network.vectors.name
    summary = {
        "Network": name,
        "Roles": roles.n_roles,
        "Roles from shuffled states": len(network.holdout.fitted(FROM_NOISE).tpr.roles),
        "Rule": roles.rule,
        "Nearest known scheme": scheme,
        "Agreement with it": agreement,
    }
    evidence.table("What was learnt", [summary])
    rows = [row.symbols for row in network.holdout.test.rows]
    examples: dict[int, object] = {}
    for symbols, labels in zip(rows, roles.of_all(rows), strict=True):
        for role in labels[:LONGEST_EXAMPLE]:
            shown = {"symbols": symbols[:LONGEST_EXAMPLE], "roles": labels[:LONGEST_EXAMPLE]}
            examples.setdefault(role, shown)
    listed = [
        {"Network": name, "Role": n, "Meaning": roles.meaning(n), "Example": examples.get(n)}
        for n in range(roles.n_roles)
    ]
    evidence.table("Each role, with a held-out sequence that has it", listed)
