"""Choose the test that suits a comparison's arms. Those that need numpy load on first use."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

from discover.stats.arms import MIN_RUNS, Arms
from discover.stats.looks import ALPHA, needed_at
from discover.stats.outcome import Criterion, Outcome
from discover.stats.sign_test import sign_test, two_one_sided_sign_tests

if TYPE_CHECKING:
    from discover.stats.items import ItemArms
    from discover.stats.metrics import MetricArms

AnyArms: TypeAlias = "Arms | ItemArms | MetricArms"


def measure(arms: AnyArms, criterion: Criterion, look: int = 0) -> Outcome:
    """Test the arms. `look` is the number of the interim analysis that their values are for."""
    found = arms.recorded_in(_test(arms, criterion, look))
    return found if can_decide(arms, criterion, look) else replace(found, verdict="inconclusive")


def can_decide(arms: AnyArms, criterion: Criterion, look: int) -> bool:
    """Return whether there are enough runs for a verdict, whatever their values are."""
    if not isinstance(arms, Arms):
        return True
    a, b = len(arms.a), len(arms.b)
    if arms.paired:
        return needed_at(criterion.looks or (a,), look) is not None
    return min(a, b) >= MIN_RUNS and math.comb(a + b, a) * ALPHA >= max(1, len(criterion.looks))


def _test(arms: AnyArms, criterion: Criterion, look: int) -> Outcome:
    if not isinstance(arms, Arms):
        from discover.stats.bootstrap import bootstrap_test
        from discover.stats.mean_test import mean_test
        from discover.stats.metrics import MetricArms

        if isinstance(arms, MetricArms):
            return bootstrap_test(arms, criterion)
        return mean_test(arms, criterion)
    if not arms.paired:
        from discover.stats.rank_sum import rank_sum_test

        return rank_sum_test(arms.a, arms.b, criterion)
    if criterion.comparison == "equivalent" and not criterion.paired:
        return two_one_sided_sign_tests(arms.a, arms.b, criterion, look)
    return sign_test(arms.a, arms.b, criterion, look)
