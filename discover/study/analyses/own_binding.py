"""An estimator of a subject with a state for each symbol: each is fitted from its own binding."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from discover.auditor.analyses.estimators import GIVEN, FittedTPR, PairTable, WeightedBag
from discover.auditor.analyses.holdout import Encoder, Sample
from discover.auditor.subjects import Row
from discover.runs.arrays import Array
from discover.study.analyses.exact_tpr import RoleFiller
from discover.tpr.roles import SCHEMES, Scheme


def _one_symbol_each(rows: Sequence[Row], scheme: Scheme) -> list[Row]:
    return [
        Row((symbol,), roles=(role,))
        for row in rows
        for role, symbol in zip(scheme(row.symbols), row.symbols, strict=True)
    ]


def _has_a_symbol(rows: Sequence[Row], places: int) -> Array:
    return np.arange(places) < np.array([len(row.symbols) for row in rows])[:, None]


@dataclass(frozen=True)
class OwnBinding:
    """States are (rows, places, width), with zeros past a row's end. One fit serves all places."""

    estimator: RoleFiller | PairTable | WeightedBag

    def fit(self, sample: Sample, rng: np.random.Generator) -> "FittedOwnBinding":
        named = self.estimator.scheme
        scheme = SCHEMES[named] if isinstance(named, str) else named
        assert callable(scheme)
        places = sample.states.shape[1]

        def symbol_by_symbol() -> Sample:
            states = sample.states[_has_a_symbol(sample.rows, places)]
            return Sample(_one_symbol_each(sample.rows, scheme), states)

        symbols = sample.once((OwnBinding, scheme), symbol_by_symbol)
        encoder = replace(self.estimator, scheme=GIVEN).fit(symbols, rng)
        return FittedOwnBinding(encoder, scheme, places)


@dataclass(frozen=True)
class FittedOwnBinding:
    encoder: Encoder
    scheme: Scheme
    places: int

    def encode(self, rows: Sequence[Row]) -> Array:
        by_symbol = self.encoder.encode(_one_symbol_each(rows, self.scheme))
        states = np.zeros((len(rows), self.places, by_symbol.shape[1]))
        states[_has_a_symbol(rows, self.places)] = by_symbol
        return states


def at_each_token(fitted: FittedTPR, places: int) -> FittedOwnBinding:
    """Return the same TPR, with each binding in its own symbol's state and not in a sum."""
    by_given_roles = FittedTPR(GIVEN, replace(fitted.tpr, scheme=None))
    return FittedOwnBinding(by_given_roles, SCHEMES[str(fitted.tpr.scheme)], places)
