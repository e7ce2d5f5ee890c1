"""Roles that a user gave, or that were learnt, for the rows of a file."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from discover.auditor.stored import StoredRow
from discover.auditor.subject import Row
from discover.tpr.roles import Scheme


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """Its roles stay in place when a stored row's symbols are reordered, as a control needs."""

    name: str
    labels: Sequence[Sequence[Hashable]]  # By row number
    function: Scheme | None = None

    def __str__(self) -> str:
        return self.name

    def roles_of(self, row: Row) -> Sequence[Hashable]:
        assert isinstance(row, StoredRow)
        return self.labels[row.number] if row.roles is None else row.roles
