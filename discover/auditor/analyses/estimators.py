"""Estimators of the states from the symbols: the TPR, and the baselines that know less."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from discover.auditor.analyses.holdout import Encoder, Estimator, Sample
from discover.auditor.splitting import shuffled
from discover.auditor.subjects import Row, StoredRow
from discover.runs.arrays import Array
from discover.tpr import tables
from discover.tpr.bindings import Factors
from discover.tpr.counts import Counts, assigned_roles, count_labelled, count_pairs
from discover.tpr.model import TPR
from discover.tpr.ridge import ridge, rows_to_tune_on, tuning
from discover.tpr.roles import Roles, Scheme, canonical

GIVEN = "given roles"  # As a scheme: the roles that each row carries
BAG = "bag-of-words"


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """Roles that were given or learnt for each row. They stay when a control reorders a row."""

    name: str
    labels: Sequence[Sequence[Hashable]]  # By row number
    function: Scheme | None = None

    def __str__(self) -> str:
        return self.name

    def roles_of(self, row: Row) -> Sequence[Hashable]:
        assert isinstance(row, StoredRow)
        return self.labels[row.number] if row.roles is None else row.roles


Assignment = str | Scheme | Hypothesis  # Of roles to symbols


def roles_of(scheme: Assignment) -> Roles:
    """Give a scheme as `discover.fit` takes it."""
    if isinstance(scheme, Hypothesis):
        return scheme.function
    return None if scheme == GIVEN else canonical(scheme)


def labels_of(scheme: Assignment, rows: Sequence[Row]) -> Sequence[Sequence[Hashable]]:
    """Give each symbol's role."""
    if isinstance(scheme, Hypothesis):
        return list(map(scheme.roles_of, rows))
    roles = roles_of(scheme)
    if roles is None:
        return [row.roles or () for row in rows]
    return assigned_roles([row.symbols for row in rows], roles)


def counts_of(scheme: Assignment, rows: Sequence[Row]) -> Counts:
    symbols = [row.symbols for row in rows]
    if isinstance(scheme, Hypothesis) or scheme == GIVEN:
        return count_labelled(labels_of(scheme, rows), symbols)
    return count_pairs(symbols, roles_of(scheme))


def counts_in(scheme: Assignment, sample: Sample) -> Counts:
    return sample.once((Counts, scheme), lambda: counts_of(scheme, sample.rows), of_rows_alone=True)


@dataclass(frozen=True)
class FittedTPR:
    scheme: Assignment
    tpr: TPR

    @property
    def n_parameters(self) -> int:
        return self.tpr.n_parameters

    def encode(self, rows: Sequence[Row]) -> Array:
        # A rare role, such as the only one at length 1, may be missing from the fit rows.
        # Skipping its bindings counts against the TPR, where dropping the row would not.
        return self.tpr._sums(counts_of(self.scheme, rows))

    def knows(self, rows: Sequence[Row]) -> Array:
        return self.tpr._knows(counts_of(self.scheme, rows))

    def pair_vectors(self, pairs: Sequence[tuple[Hashable, Hashable]]) -> Array:
        """Return what each (role, filler) adds to a state."""
        return self.tpr._sums(count_pairs([[pair] for pair in pairs], None)) - self.tpr.bias

    def grid(self, roles: Sequence[Hashable], fillers: Sequence[Hashable]) -> Array:
        """Return (roles, fillers, width) pair vectors, less each role's mean."""
        vectors = self.pair_vectors([(role, filler) for role in roles for filler in fillers])
        grid = vectors.reshape(len(roles), len(fillers), -1)
        return np.asarray(grid - grid.mean(1, keepdims=True))


@dataclass(frozen=True)
class PairTable:
    """A ridge regression with a vector for each role-filler pair.

    As it stands it is the baseline called a pair table, and with the scheme `BAG` a bag of words.
    With `complete`, low-rank structure fills in rare and unseen pairs: that is the audit's TPR.
    """

    scheme: Assignment
    complete: bool = False

    def without_roles(self) -> "PairTable":
        return PairTable(BAG)

    def tuning(self, sample: Sample) -> tables.Tuning:
        guide = sample.guide or sample
        return guide.once(
            ("tuning", self),
            lambda: tables.tune(counts_in(self.scheme, guide), guide.states, self.complete),
        )

    def solved(self, sample: Sample) -> tables.Solved:
        def solve() -> tables.Solved:
            tuned, guide = self.tuning(sample), sample.guide.states if sample.guide else None
            return tables.solve(counts_in(self.scheme, sample), sample.states, tuned, guide)

        return sample.once(("solved", self), solve)

    def fit(self, sample: Sample, rng: np.random.Generator) -> FittedTPR:
        return FittedTPR(self.scheme, self.solved(sample).as_tpr(roles_of(self.scheme)))


@dataclass(frozen=True)
class WeightedBag:
    """One vector for each symbol, times a weight for its role, as in a bag that forgets.

    A role also adds a vector of its own, whatever its symbol. That only tells the length.
    """

    scheme: Assignment

    def fit(self, sample: Sample, rng: np.random.Generator) -> FittedTPR:
        table = PairTable(self.scheme, complete=True).solved(sample)
        counts, weights = table.counts, np.ones(len(table.counts.roles))
        if found := table.completion:
            sizes = np.sqrt(found.grid.precision.sum(1))
            axis = np.linalg.eigh(sizes[:, None] * found.covariance * sizes)[1][:, -1]
            # A role may have none of the completion's fillers. It then gets the mean weight.
            roles, leading = found.roles[sizes > 0], axis[sizes > 0] / sizes[sizes > 0]
            leading /= np.abs(leading).max()
            weights[:] = leading.mean()
            weights[roles] = leading
        aside = rows_to_tune_on(counts.matrix)
        by_role, trials = counts.matrix @ tables.members(counts.pair_roles), []
        for tried in (weights, np.ones_like(weights)):  # A plain bag is a weighted bag too.
            weighted = counts.matrix @ tables.members(counts.pair_fillers, tried[counts.pair_roles])
            features = sparse.hstack([weighted, by_role], "csr")
            tuned, strength = tuning(features, sample.states, aside)
            error = np.square(sample.states - tuned.predict(features))[aside].sum()
            trials.append((error, tried, features, strength))
        _, weights, features, strength = min(trials, key=lambda trial: trial[0])
        bag = ridge(features, sample.states, strength)
        factors = weighted_sum(weights, *np.split(bag.vectors, [len(counts.fillers)]))
        return FittedTPR(self.scheme, replace(table.as_tpr(None), bias=bag.bias, _bindings=factors))


def weighted_sum(weights: Array, by_filler: Array, by_role: Array) -> Factors:
    """Write weight × filler + role as a TPR."""
    width = by_role.shape[1]
    by_role, basis = np.linalg.qr(by_role)  # Or the core would grow with the cube of the width.
    core = np.zeros((len(basis) + 1, width + 1, width))
    core[0, 1:], core[1:, 0] = np.eye(width), basis
    fillers = np.column_stack([np.ones(len(by_filler)), by_filler])
    return Factors(np.column_stack([weights, by_role]), fillers, core)


@dataclass(frozen=True)
class ShuffledSymbols:
    """The same fit, with each row's symbols set beside another row's state."""

    estimator: Estimator[Encoder]

    def fit(self, sample: Sample, rng: np.random.Generator) -> Encoder:
        return self.estimator.fit(sample.with_rows(shuffled(sample.rows, rng)), rng)
