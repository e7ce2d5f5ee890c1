"""Lower bounds on a mean, for each source of its error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy import optimize, special

from discover.runs.arrays import Array

LARGEST_Z = 30.0
USUAL_Z = 1.645  # Of α
# Of the scores' range. A larger effect can be decided by a few clusters, to within this much.
LARGE = 0.15
LARGE_CLUSTER = 10  # They must have so many items on average.


class Source(Protocol):
    @property
    def standard_error(self) -> float: ...

    def z(self, gap: float) -> float:
        """Return the evidence that the true mean is less than `gap` below the observed one."""

    def reach(self, z: float) -> float:
        """Return how far below the observed mean the bound lies, at the level of this z."""

    def grown(self, times: float) -> "Source":
        """Return the source as it would be with so many times the items."""


def _t_for(z: float, degrees: float) -> float:
    """Return Student's t with the same tail as z."""
    return -float(special.stdtrit(degrees, special.ndtr(-z))) if degrees > 0 else math.inf


@dataclass(frozen=True)
class Gaffke:
    """For bounded scores: add the worst possible cluster, and weight all by a flat Dirichlet draw.

    The p-value of a threshold is the chance that the weighted mean is at or below it.
    """

    sums: Array  # Of each distinct cluster's scores, as distances from the mean of all
    sizes: Array
    copies: Array
    room: float  # From the mean down to the added cluster's
    added: float  # That cluster's size

    @classmethod
    def of(cls, sums: Array, sizes: Array, room: float, added: float) -> "Gaffke":
        # As complex numbers, pairs are sorted far quicker than as rows.
        distinct, copies = np.unique(sums + 1j * sizes, return_counts=True)
        return cls(distinct.real.copy(), distinct.imag.copy(), copies.astype(float), room, added)

    def grown(self, times: float) -> "Gaffke":
        return replace(self, copies=self.copies * times)

    @property
    def standard_error(self) -> float:
        return math.sqrt(self.copies @ np.square(self.sums)) / float(self.copies @ self.sizes)

    def z(self, gap: float) -> float:
        worst = self.added * (gap - self.room)
        return _z_above_zero(
            np.append(self.sums + gap * self.sizes, worst), np.append(self.copies, 1)
        )

    def reach(self, z: float) -> float:
        if self.z(0.0) >= z:
            return 0.0
        worst_share = self.added / float(self.copies @ self.sizes)
        near, far = 0.0, min(self.room, z * self.standard_error + (1 + z) * worst_share * self.room)
        while self.z(far) < z:
            if far == self.room:
                return far
            near, far = far, min(self.room, 2 * far)
        return float(optimize.brentq(lambda gap: self.z(gap) - z, near, far, xtol=1e-7 * far))


def _z_above_zero(terms: Array, copies: Array) -> float:
    """Return the normal score of the chance that Σ term × Gamma(copies) is above zero.

    This is the saddlepoint formula r*. The tests hold it to the exact chance.
    """
    terms = terms / (np.abs(terms).max() or 1.0)
    lowest, highest = terms.min(), terms.max()
    if highest < 1e-12:
        return -LARGEST_Z
    if lowest > -1e-12:
        return LARGEST_Z
    # At the saddle, no term is nearer to its pole than its share of the copies.
    inside = 1 - 0.5 / copies.sum()
    weighted = copies * terms
    saddle = optimize.brentq(
        lambda t: weighted @ (1 / (1 - t * terms)),
        inside / lowest,
        inside / highest,
        xtol=1e-14,
        maxiter=500,
    )
    tilted = terms / (1 - saddle * terms)
    variance = float(copies @ np.square(tilted))
    wald = -saddle * math.sqrt(variance)
    if abs(wald) < 1e-3:  # Here the formula is 0 / 0, and this is its limit.
        return float(wald - copies @ tilted**3 / (3 * variance**1.5))
    root = math.copysign(math.sqrt(2 * copies @ np.log1p(-saddle * terms)), wald)
    return float(np.clip(root + math.log(wald / root) / root, -LARGEST_Z, LARGEST_Z))


@dataclass(frozen=True)
class Student:
    """A t-test, which is approximate."""

    standard_error: float
    clusters: float

    @classmethod
    def of(cls, sums: Array, sizes: Array, rounding: float) -> "Student":
        """The jackknife errs less than the usual formula where a few clusters are large."""
        count = len(sizes)
        without_one = -sums / np.maximum(sizes.sum() - sizes, 1)
        variance = (count - 1) * float(np.square(without_one).mean())
        return cls(max(math.sqrt(variance), rounding, 1e-300), count)

    def grown(self, times: float) -> "Student":
        return Student(self.standard_error / math.sqrt(times), self.clusters * times)

    def z(self, gap: float) -> float:
        if self.clusters < 2:
            return 0.0
        tail = special.stdtr(self.clusters - 1, -abs(gap) / self.standard_error)
        return math.copysign(min(LARGEST_Z, -float(special.ndtri(tail))), gap)

    def reach(self, z: float) -> float:
        return _t_for(z, self.clusters - 1) * self.standard_error


@dataclass(frozen=True)
class Widest:
    """The most cautious of several bounds, and no nearer to the mean than `least`."""

    sources: Sequence[Source]
    least: float = -math.inf

    @property
    def standard_error(self) -> float:
        return max(source.standard_error for source in self.sources)

    def grown(self, times: float) -> "Widest":
        return Widest([source.grown(times) for source in self.sources], self.least)

    def z(self, gap: float) -> float:
        return min(source.z(gap) for source in self.sources) if gap > self.least else -LARGEST_Z

    def reach(self, z: float) -> float:
        return max(self.least, *(source.reach(z) for source in self.sources))


@dataclass(frozen=True)
class _Narrowest:
    sources: Sequence[Source]

    @property
    def standard_error(self) -> float:
        return min(source.standard_error for source in self.sources)

    def grown(self, times: float) -> "_Narrowest":
        return _Narrowest([source.grown(times) for source in self.sources])

    def z(self, gap: float) -> float:
        return max(source.z(gap) for source in self.sources)

    def reach(self, z: float) -> float:
        return min(source.reach(z) for source in self.sources)


def or_as_a_large_effect(strict: Source, lenient: Source, large: float) -> Source:
    """Let a lenient bound decide where the clusters are too few for the strict one to.

    It never comes nearer to the mean than `large`, so small effects keep the strict test.
    """
    if strict.z(large) >= USUAL_Z:
        return strict
    return _Narrowest([strict, Widest([lenient], large)])


@dataclass(frozen=True)
class Seeds:
    """What the seeds of a table add to the error of its items. It is approximate."""

    variance: float  # Of the mean, going by the seeds' own means
    noise: float  # The part of that which the items' error covers already
    count: int

    @classmethod
    def of(cls, table: Array, clusters: Array) -> "Seeds":
        items, count = table.shape
        by_seed = table.mean(0) - table.mean()
        left = table - table.mean(1, keepdims=True) - by_seed
        squares = sum(np.square(np.bincount(clusters, column)).sum() for column in left.T)
        noise = float(squares) / (items**2 * count * (count - 1))
        return cls(float(by_seed.var(ddof=1)) / count, noise, count)

    def grown(self, times: float) -> "Seeds":
        own = max(0.0, self.variance - self.noise)  # More items do not shrink it.
        return Seeds(own + (self.variance - own) / times, self.noise / times, self.count)

    @property
    def standard_error(self) -> float:
        return math.sqrt(max(0.0, self.variance - self.noise))

    def reach(self, z: float) -> float:
        by_seeds = _t_for(z, self.count - 1) * math.sqrt(self.variance)
        return math.sqrt(max(0.0, by_seeds * by_seeds - z * z * self.noise))
