"""The test of a metric that is no mean: a bootstrap that allows for the item that it has not met.

Plain percentiles take a rare change for an impossible one, as a t-test does. So the bootstrap gives
the spread, and one more item or cluster is added, as in the test of a mean.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from discover.stats.estimates import Estimate, EstimateTest
from discover.stats.mean_bounds import (
    LARGE,
    LARGE_CLUSTER,
    USUAL_Z,
    Source,
    Student,
    or_as_a_large_effect,
)
from discover.stats.metrics import MetricArms
from discover.stats.outcome import Criterion, Outcome


@dataclass(frozen=True)
class _WithAnUnseenCluster:
    """That cluster has an exponential weight. Its mean shifts the bound, and its tail widens it."""

    seen: Student
    step: float  # How far such a cluster would move the metric

    @property
    def standard_error(self) -> float:
        return self.seen.standard_error

    def grown(self, times: float) -> "_WithAnUnseenCluster":
        return _WithAnUnseenCluster(self.seen.grown(times), self.step / times)

    def reach(self, z: float) -> float:
        tail = max(0.0, -float(special.log_ndtr(-z)) - 1)
        return self.step + math.hypot(self.seen.reach(z), tail * self.step)

    def z(self, gap: float) -> float:
        if gap <= self.step:
            return self.seen.z(gap - self.step)
        most = 8.0  # Past this, Student's t is not accurate.
        if gap >= self.reach(most):
            return most
        return float(optimize.brentq(lambda z: self.reach(z) - gap, 0, most, xtol=1e-6))


def _error(arms: MetricArms, effect: float) -> Source:
    """Both sides get the wider of the bootstrap's two tails, so that bias and skew cost no α."""
    a, b = arms.a, arms.b
    off = (a.draws - b.draws) - (a.value - b.value)
    # A resample without a value might lie on either side.
    tails = [np.where(np.isfinite(off), side * off, math.inf) for side in (1, -1)]
    widest = max(float(np.quantile(tail, 0.95, method="higher")) for tail in tails)
    sizes = min((np.bincount(arm.clusters) for arm in (a, b)), key=len)
    count, step = len(sizes), arms.step
    if count < 2 or widest == math.inf or step <= a.epsilon * abs(a.value):
        return Student(math.inf, 1)
    spread = max(widest, 1e-9 * step) / USUAL_Z * math.sqrt(count / (count - 1))
    seen = Student(spread, count)
    strict = _WithAnUnseenCluster(seen, step * sizes.max())
    large = LARGE * step * len(a.clusters)
    if effect < large or sizes.mean() < LARGE_CLUSTER:
        return strict
    return or_as_a_large_effect(strict, _WithAnUnseenCluster(seen, step * sizes.mean()), large)


def estimates(arms: MetricArms, criterion: Criterion) -> tuple[Estimate, Estimate]:
    """Return that of the effect, and that of its opposite."""
    effect = criterion.direction * (arms.a.value - arms.b.value)
    return Estimate(effect, [_error(arms, effect)]), Estimate(-effect, [_error(arms, -effect)])


def bootstrap_test(arms: MetricArms, criterion: Criterion) -> Outcome:
    test = EstimateTest(*estimates(arms, criterion), criterion)
    return test.outcome("bootstrap", len(arms.a.clusters), None)
