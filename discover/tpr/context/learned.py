"""The role function that `learn_roles` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

from discover.tpr.context.features import Feature
from discover.tpr.context.tokens import FlatSequences

FeatureValues = tuple[int, ...]  # One for each feature
MOST_CELLS = 3  # That are named for a role


@dataclass(frozen=True, repr=False)
class LearnedRoles:
    """`roles(sequence)` gives a number from 0 for each symbol. It sees the symbols alone."""

    _features: tuple[Feature, ...]
    _cells: tuple[
        tuple[FeatureValues, int], ...
    ]  # The role for each set of values, the commonest first

    def __call__(self, sequence: Any) -> list[int]:
        if isinstance(sequence, str | bytes):
            raise ValueError(f"give the symbols of {sequence!r:.40}, as text.split() or list(text)")
        symbols = sequence.tolist() if hasattr(sequence, "tolist") else sequence
        return self.of_all([[s.tolist() if hasattr(s, "tolist") else s for s in symbols]])[0]

    @property
    def n_roles(self) -> int:
        return 1 + max(role for _, role in self._cells)

    @property
    def rule(self) -> str:
        """What a symbol's role depends on, in words."""
        if not self._features:
            return "every symbol has the same role"
        return f"a symbol's role depends on {' and on '.join(map(str, self._features))}"

    def meaning(self, role: int) -> str:
        """Say which values of the features give a role, the commonest first."""
        values = [values for values, its in self._cells if its == role]
        said = (
            " and ".join(f"{one}: {value}" for one, value in zip(self._features, its, strict=True))
            for its in values[:MOST_CELLS]
        )
        return "; or ".join([*said, *["others"] * (len(values) > MOST_CELLS)]) or "any symbol"

    def __repr__(self) -> str:
        return f"LearnedRoles({self.n_roles}: {self.rule})"

    def of_all(self, rows: Sequence[Sequence[Any]]) -> list[list[int]]:
        """For many sequences at once, which is much quicker."""
        if not self._features or not any(map(len, rows)):
            return [[0] * len(row) for row in rows]
        tokens = FlatSequences(rows)
        columns = (feature.of(tokens).tolist() for feature in self._features)
        roles = list(map(self._role, zip(*columns, strict=True)))
        return [roles[start:end] for start, end in pairwise(accumulate(map(len, rows), initial=0))]

    def _role(self, values: FeatureValues) -> int:
        """Values that were never seen get the commonest role of those that begin alike."""
        while values not in self._by_beginning:
            values = values[:-1]
        return self._by_beginning[values]

    @cached_property
    def _by_beginning(self) -> dict[FeatureValues, int]:
        cells = reversed(self._cells)
        return {values[:size]: role for values, role in cells for size in range(len(values) + 1)}
