"""Which test a comparison gets. Those that need numpy are loaded on first use."""

from typing import TYPE_CHECKING, TypeAlias

from discover.stats.arms import Arms
from discover.stats.measured import Criterion, Measured
from discover.stats.sign_test import sign_test, two_one_sided_sign_tests

if TYPE_CHECKING:
    from discover.stats.items import ItemArms
    from discover.stats.metrics import MetricArms

AnyArms: TypeAlias = "Arms | ItemArms | MetricArms"


def measure(arms: AnyArms, criterion: Criterion, look: int = 0) -> Measured:
    """`look` numbers the one that these values are for."""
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
