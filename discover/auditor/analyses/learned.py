"""Learned roles as an estimator, and how near they come to known schemes."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from discover.auditor.analyses.estimators import FittedTPR, PairTable
from discover.auditor.analyses.holdout import Sample
from discover.auditor.subjects import Symbols
from discover.tpr.context.learned import LearnedRoles
from discover.tpr.learning.learn import learn
from discover.tpr.roles import SCHEMES


@dataclass(frozen=True)
class LearnedTable:
    """A table over the roles that are learnt from the fit rows."""

    from_shuffled_states: bool = False  # The table is still fitted to the real ones.

    def roles(self, sample: Sample, rng: np.random.Generator) -> LearnedRoles:
        states = rng.permutation(sample.states) if self.from_shuffled_states else sample.states
        return learn([row.symbols for row in sample.rows], states, rng)

    def fit(self, sample: Sample, rng: np.random.Generator) -> FittedTPR:
        return PairTable(self.roles(sample, rng)).fit(sample, rng)


def _entropy(values: Iterable[Hashable]) -> float:
    counts = np.array(list(Counter(values).values()))
    shares = counts / counts.sum()
    return float(-shares @ np.log(shares))


def information(
    roles: LearnedRoles, scheme: str, sequences: Sequence[Symbols]
) -> tuple[float, float, float]:
    """Return the entropy of the learned roles, that of the scheme's, and what they share."""
    ours = list(chain.from_iterable(roles.of_all(sequences)))
    theirs = list(chain.from_iterable(map(SCHEMES[scheme], sequences)))
    apart = _entropy(ours), _entropy(theirs)
    return *apart, max(0.0, sum(apart) - _entropy(zip(ours, theirs, strict=True)))


def nearest_scheme(roles: LearnedRoles, sequences: Sequence[Symbols]) -> tuple[str, float]:
    """Return it with their shared information, over that of the richer: 1 if they are alike."""

    def agreement(scheme: str) -> float:
        ours, theirs, shared = information(roles, scheme, sequences)
        return round(shared / max(ours, theirs), 6) if max(ours, theirs) > 0 else 1.0

    scheme = max(SCHEMES, key=agreement)
    return scheme, agreement(scheme)
