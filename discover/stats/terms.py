"""The options of a comparison, checked."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, get_args

from discover.stats.arms import epsilon_of, read_arms, shown, unboxed
from discover.stats.keys import names_items, refuse_dependent_units
from discover.stats.measuring import AnyArms
from discover.stats.outcome import Comparison, Criterion
from discover.stats.scales import check_scale, checked_bounds

MOST_METHODS = 10**6


@dataclass(frozen=True, kw_only=True)
class Terms:
    """As `discover.weigh` describes them."""

    ideal: Any = None
    paired: bool = True
    over: str = "seeds"
    clusters: Any = None
    bounds: Any = None
    repeats: bool = False
    metric: Callable[[Any], Any] | None = None
    lower_is_better: bool | None = None
    best_of: int = 1
    unit: str = ""

    def criterion(self, comparison: Any, margin: Any) -> Criterion:
        if comparison not in get_args(Comparison):
            known = ", ".join(get_args(Comparison))
            raise ValueError(f"comparison must be one of {known}, not {comparison!r}")
        name = "tolerance" if comparison == "no-worse" else "margin"
        size = unboxed(margin)
        if not isinstance(size, Real) or not 0 <= float(size) < math.inf:
            raise ValueError(f"{name} must be a finite number of at least 0, not {size!r}")
        if comparison == "equivalent" and not size:
            raise ValueError("margin must be above 0 for an equivalence, or nothing could meet it")
        self._check_options()
        if self.lower_is_better and comparison == "greater":
            raise ValueError(
                "greater always claims that a is the higher: to claim that it is better where "
                "lower is better, use less"
            )
        if self.lower_is_better is None and comparison == "no-worse":
            raise ValueError(
                "no_worse needs to know which way is worse: say lower_is_better=False for a score "
                "such as accuracy, or lower_is_better=True for a loss, a cost or a time"
            )
        return Criterion(
            comparison,
            float(size),
            epsilon_of(margin),
            bool(self.paired),
            lower_is_better=bool(self.lower_is_better),
            best_of=int(self.best_of),
        )

    def _check_options(self) -> None:
        for name in ("paired", "repeats"):
            if not isinstance(flag := unboxed(getattr(self, name)), bool):
                raise ValueError(f"{name} must be True or False, not {flag!r:.60}")
        if not isinstance(unboxed(self.lower_is_better), bool | None):
            given = self.lower_is_better
            raise ValueError(f"lower_is_better must be True or False, not {given!r:.60}")
        is_whole = isinstance(self.best_of, Integral) and not isinstance(self.best_of, bool)
        if not is_whole or not 1 <= self.best_of <= MOST_METHODS:
            raise ValueError(
                f"best_of must be a number of methods from 1 to {MOST_METHODS:,}, "
                f"not {self.best_of!r:.60}"
            )
        if not isinstance(self.unit, str):
            raise ValueError(f"unit must be a word such as 'dataset', not {self.unit!r:.60}")
        if not isinstance(self.over, str) or self.over not in ("seeds", "items"):
            raise ValueError(
                f'over must be "seeds" or "items", not {self.over!r:.60}. unit names them otherwise'
            )
        if not (self.metric is None or callable(self.metric)):
            raise ValueError(
                f"metric must be a function from rows to a number, and is {shown(self.metric)}"
            )
        for_items = {
            "clusters": self.clusters,
            "metric": self.metric,
            "repeats": self.repeats or None,
        }
        for name, value in for_items.items():
            if self.over == "seeds" and value is not None:
                raise ValueError(f'{name} is for test items: say over="items" too')
        if self.clusters is None:
            refuse_dependent_units("a", self.unit)

    def arms(self, a: Any, b: Any, run_seeds: Sequence[Hashable] | None = None) -> AnyArms:
        bounds = checked_bounds(self.bounds)
        if self.over == "seeds":
            arms = read_arms(a, b, self.ideal, bool(self.paired), run_seeds)
            given = filter(None, (arms.a, arms.b, arms.ideal))
            check_scale({arm.name: arm.span for arm in given}, bounds)
            a = replace(arms.a, unit=self.unit or arms.a.unit)
            are_items = not self.unit and names_items(a.unit)
            return replace(arms, a=a, bounds=bounds, are_items=are_items)

        from discover.stats import items, metrics

        given_items = a, b, self.ideal, bool(self.paired), self.clusters
        if self.metric:
            return metrics.read_rows(*given_items, self.metric, bounds, self.unit)
        scores = items.read_items(*given_items, "" if self.repeats else items.REPEATED_KEYS)
        return items.with_bounds(replace(scores, unit=self.unit or scores.unit), bounds)
