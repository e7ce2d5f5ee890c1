"""Which test a comparison gets. Those that need numpy are loaded on first use."""

from typing import TYPE_CHECKING, TypeAlias

from discover.verdicts.arms import Arms
from discover.verdicts.measured import Measured, Question
from discover.verdicts.sign_test import sign_test, two_one_sided_sign_tests

if TYPE_CHECKING:
    from discover.verdicts.items import ItemArms
    from discover.verdicts.metrics import MetricArms

AnyArms: TypeAlias = "Arms | ItemArms | MetricArms"


def measure(arms: AnyArms, question: Question, look: int = 0) -> Measured:
    """`look` numbers the one that these values are for."""
    if not isinstance(arms, Arms):
        from discover.verdicts.bootstrap import bootstrap_test
        from discover.verdicts.mean_test import mean_test
        from discover.verdicts.metrics import MetricArms

        if isinstance(arms, MetricArms):
            return bootstrap_test(arms, question)
        return mean_test(arms, question)
    if not arms.paired:
        from discover.verdicts.rank_sum import rank_sum_test

        return rank_sum_test(arms.a, arms.b, question)
    if question.comparison == "equivalent" and not question.paired:
        return two_one_sided_sign_tests(arms.a, arms.b, question, look)
    return sign_test(arms.a, arms.b, question, look)
