"""Roles that a user gave, or that were learnt, for the rows of a file."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from discover.subjects.stored import StoredRow
from discover.subjects.subject import Row
from discover.tpr.roles import Scheme


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """Its roles stay in place when a stored row's symbols are scrambled, as a control needs."""

    name: str
    labels: Sequence[Sequence[Hashable]]  # By row number
    function: Scheme | None = None

    def __str__(self) -> str:
        return self.name

    def roles_of(self, row: Row) -> Sequence[Hashable]:
        assert isinstance(row, StoredRow)
        return self.labels[row.number] if row.roles is None else row.roles

    def recomputed(self, edited: Row) -> Row:
        """After surgery, roles that depend on the symbols are others. Failing that, they stay."""
        try:
            roles = tuple(self.function(list(edited.symbols))) if self.function else ()
        except Exception:  # A look-up or a parser may know only the real sequences.
            roles = ()
        return replace(edited, roles=roles) if len(roles) == len(edited.symbols) else edited


def partners(first: Hypothesis, second: Hypothesis) -> dict[Hashable, Counter[Hashable]]:
    """For each role of the first, how often its symbol has each role of the second."""
    found: dict[Hashable, Counter[Hashable]] = defaultdict(Counter)
    for ours, theirs in zip(first.labels, second.labels, strict=True):
        for role, other in zip(ours, theirs, strict=True):
            found[role][other] += 1
    return found
