"""The exact fit of `discover.fit`, as an estimator."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from discover.auditor.analyses.estimators import BAG, GIVEN, FittedTPR, roles_of
from discover.auditor.analyses.holdout import Sample
from discover.auditor.subjects import Row
from discover.tpr.fitter import Fitter
from discover.tpr.fitting import best_strength
from discover.tpr.roles import Scheme


@dataclass(frozen=True)
class RoleFiller:
    """The exact TPR of a subject with one site. The arguments are those of `discover.fit`."""

    scheme: str | Scheme
    role_dim: int | None = None
    filler_dim: int | None = None
    l21: float | Literal["auto"] = 0.0

    def inputs(self, rows: Sequence[Row]) -> list[Any]:
        if self.scheme == GIVEN:
            return [list(zip(row.roles or (), row.symbols, strict=True)) for row in rows]
        return [row.symbols for row in rows]

    def with_dims(self, role_dim: int | None, filler_dim: int | None = None) -> "RoleFiller":
        return replace(self, role_dim=role_dim, filler_dim=filler_dim)

    def with_l21(self, l21: float | Literal["auto"]) -> "RoleFiller":
        return replace(self, l21=l21)

    def at_full_rank(self) -> "RoleFiller":
        return RoleFiller(self.scheme)

    def without_roles(self) -> "RoleFiller":
        return RoleFiller(BAG)

    def fit(self, sample: Sample, rng: np.random.Generator) -> FittedTPR:
        inputs, roles = self.inputs(sample.rows), roles_of(self.scheme)
        # Fits of any rank and penalty share the statistics of their scheme.
        fitter = sample.once((Fitter, roles), lambda: Fitter(roles).update(inputs, sample.states))
        dims, l21 = (self.role_dim, self.filler_dim), self.l21
        if l21 == "auto":
            l21 = best_strength(inputs, sample.states, roles, *dims)
        return FittedTPR(self.scheme, fitter.fit(*dims, l21))
