"""What the chosen roles leave: how much of it the symbols still predict, and where it lies."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from discover.auditor.analyses.estimators import PairTable, counts_of
from discover.auditor.analyses.residual import left_by
from discover.auditor.network import LEARNED, AuditedNetwork
from discover.auditor.splits import LEAST_SCORED
from discover.report.numbers import percent
from discover.stats.evidence import Evidence
from discover.tpr.errors import LEAST_LEFT, Errors
from discover.tpr.inputs import Array
from discover.tpr.learning.learn import learn

SYMBOLS_SEARCHED = 12_000
# A scheme is incomplete if so much is predictable: of what it leaves, and of the whole variance.
INCOMPLETE, WORTH_SAYING = 0.1, 0.01
STANDARD_ERRORS = 3
MOST_ROWS = 12


@dataclass(frozen=True)
class Leftover:
    share: float  # Of the variance
    predictable: float  # Of that share. A search may miss some, so it is a lower bound.
    is_incomplete: bool
    rule: str
    left: Array  # For each test row, as a share of the variance
    gained: Array


def leftover(data: AuditedNetwork) -> Leftover | None:
    """Learn roles from the residual, and score them on the test rows, if there are enough."""
    holdout = data.holdout
    if len(holdout.test.rows) < LEAST_SCORED or not np.ptp(holdout.test.states, axis=0).any():
        return None
    rest, sequences = left_by(holdout, data.tpr), [row.symbols for row in holdout.fit.rows]
    rng = holdout.rng("leftover")
    roles = learn(sequences, rest.fit.states, rng, most_symbols=SYMBOLS_SEARCHED, is_quick=True)
    before = Errors.of(holdout.predicted(data.tpr), holdout.test.states)
    after = Errors.of(rest.predicted(PairTable(roles)), rest.test.states)
    left, gained = before.by_row / before.variance, (before.by_row - after.by_row) / before.variance
    predictable = max(gained.mean(), 0.0) / max(left.mean(), LEAST_LEFT)
    noise = STANDARD_ERRORS * gained.std() / len(gained) ** 0.5
    is_incomplete = predictable > INCOMPLETE and gained.mean() > max(WORTH_SAYING, noise)
    return Leftover(left.mean(), predictable, bool(is_incomplete), roles.rule, left, gained)


def in_words(found: Mapping[AuditedNetwork, Leftover | None]) -> str:
    incomplete = [(data, left) for data, left in found.items() if left and left.is_incomplete]
    if not incomplete:
        return ""
    data, left = incomplete[0]
    among = f" in {len(incomplete)} of {len(found)} networks" if len(found) > 1 else ""
    which = f" For {data.vectors.name}," if among else ""
    can_learn = data.tested is None and str(data.tpr.scheme) != LEARNED
    advice = " Learning the roles may do better." * can_learn
    return (
        f"The scheme is incomplete{among}.{which} {'i' if among else 'I'}t leaves "
        f"{percent(left.share)} of the variance, and the symbols still predict at least "
        f"{percent(left.predictable)} of that.{advice}"
    )


def show(evidence: Evidence, data: AuditedNetwork, found: Leftover) -> None:
    name = data.vectors.name
    row = {
        "Network": name,
        "Share of the variance left": found.share,
        "Share of that still predictable": round(found.predictable, 3),
        "From roles in which": found.rule if found.predictable > INCOMPLETE else "–",
    }
    evidence.table("What the TPR leaves", [row])
    rows = data.holdout.test.rows
    counts = counts_of(data.tpr.scheme, rows)
    pairs = np.split(counts.matrix.indices, counts.matrix.indptr[1:-1])
    groups: dict[str, list[Iterable[Hashable]]] = {
        "Role": [[counts.roles[role] for role in counts.pair_roles[own]] for own in pairs],
        "Filler": [row.symbols for row in rows],
        "Length": [[len(row.symbols)] for row in rows],
    }
    for kind, by_row in groups.items():
        title = f"What is left, by {kind.lower()}: of the rows that have each of the commonest"
        evidence.table(title, [{"Network": name} | row for row in _breakdown(kind, by_row, found)])


def _breakdown(
    kind: str, by_row: Sequence[Iterable[Hashable]], found: Leftover
) -> list[dict[str, object]]:
    members = defaultdict(list)
    for number, keys in enumerate(by_row):
        for key in dict.fromkeys(keys):
            members[key].append(number)
    commonest = sorted(members, key=lambda key: -len(members[key]))[:MOST_ROWS]
    return [
        {
            kind: str(key),
            "Rows": len(members[key]),
            "Variance left": found.left[members[key]].mean().round(3),
            "Predictable": found.gained[members[key]].mean().round(3),
        }
        for key in sorted(commonest, key=lambda key: -found.left[members[key]].mean())
    ]
