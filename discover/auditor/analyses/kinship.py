"""Which roles are one role under several names?

Bidirectional roles split each place by length, and Wickel roles split each neighbour by the other.
A table over the coarser roles then looks like binding, since a withheld pair was seen elsewhere.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from discover.auditor.analyses.estimators import Assignment, labels_of
from discover.auditor.subjects import Row
from discover.runs.arrays import Array
from discover.tpr import tables
from discover.tpr.counts import Counts, numbered


@dataclass(frozen=True)
class Kinship:
    """Roles are of one family if they always have the same place, or the same neighbour."""

    families: Array  # [way, role]: from the start, from the end, to the left and to the right

    @classmethod
    def of(cls, scheme: Assignment, rows: Sequence[Row], roles: Sequence[Hashable]) -> "Kinship":
        """Find the families. `roles` are those of the rows, in order of appearance."""
        role_ids = numbered(labels_of(scheme, rows), "role")[1]
        symbols = 1 + numbered([row.symbols for row in rows], "symbol")[1]
        lengths = np.array([len(row.symbols) for row in rows])
        from_start = np.arange(len(symbols)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        from_end = np.repeat(lengths, lengths) - 1 - from_start
        left, right = np.roll(symbols, 1) * (from_start > 0), np.roll(symbols, -1) * (from_end > 0)
        families = []
        for facts in (from_start, from_end, left, right):
            of_role = np.zeros(len(roles), int)
            of_role[role_ids] = facts
            varying = np.unique(role_ids[of_role[role_ids] != facts])
            of_role[varying] = -1 - varying  # A family of one
            families.append(np.unique(of_role, return_inverse=True)[1])
        return cls(np.array(families))

    def among(self, roles: Array) -> Array:
        """Return [way, r, s], which is true where the roles r and s are of one family."""
        return np.asarray(self.families[:, roles, None] == self.families[:, None, roles])

    def closest(self, completion: tables.Completion) -> Array:
        """Give each role's family, in the way whose families are most alike."""
        likeness = (self.among(completion.roles) * completion.covariance**2).sum((1, 2))
        return np.asarray(self.families[likeness.argmax()])


def merged(counts: Counts, families: Array) -> Counts:
    """Count pairs of a family and a filler."""
    stride = len(counts.fillers)
    codes = families[counts.pair_roles] * stride + counts.pair_fillers
    codes, pairs = np.unique(codes, return_inverse=True)
    names: list[Hashable] = list(range(families.max() + 1))
    matrix = counts.matrix @ tables.members(pairs)
    return Counts(matrix, names, counts.fillers, *np.divmod(codes, stride))
