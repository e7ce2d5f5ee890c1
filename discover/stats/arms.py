"""The two arms of a comparison, from lists, arrays, mappings or pandas Series.

Values that carry their seeds are paired by them, and never by position. No run is ever dropped.
"""

import math
import sys
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from discover.stats.keys import (
    names_of,
    refuse_chart_bands,
    refuse_dependent_units,
    refuse_seeds_in_the_key,
    refuse_shared_parts,
    unit_named,
)
from discover.stats.outcome import Outcome
from discover.stats.scales import Bounds, Extent

MIN_RUNS, MAX_RUNS = 5, 2000  # In each arm. Fewer cannot show how much they scatter.
FOR_ITEMS = 'If they are the scores of test items, say over="items"'
EPSILONS = {"float32": 2.0**-24, "float16": 2.0**-11, "bfloat16": 2.0**-8}


@dataclass(frozen=True)
class Arm:
    name: str
    values: tuple[float | None, ...]  # None for a run that diverged or is missing
    seeds: tuple[Hashable, ...] | None  # If the values carry them
    epsilon: float  # The relative rounding of the values' float type
    is_one_number: bool = False
    has_row_numbers: bool = False  # A Series whose index may be no more than 0, 1, 2 …
    unit: str = ""  # What its keys count, if not seeds

    def __len__(self) -> int:
        return len(self.values)

    @property
    def known(self) -> list[float]:
        return [value for value in self.values if value is not None]

    @property
    def span(self) -> Extent:
        known = self.known or [0.0]  # At an early look, all runs may be missing.
        return Extent(min(known), max(known), self.epsilon, self.is_one_number)

    def first(self, count: int) -> "Arm":
        return replace(self, values=self.values[:count], seeds=self.seeds and self.seeds[:count])

    def in_order(self, seeds: Sequence[Hashable]) -> "Arm":
        by_seed = dict(zip(self.seeds or (), self.values, strict=True))
        return replace(self, values=tuple(by_seed[seed] for seed in seeds), seeds=tuple(seeds))

    def beginning_with(self, earlier: Sequence[float | None]) -> "Arm":
        if self.is_one_number and earlier and earlier[0] != self.values[0]:
            raise ValueError(f"{self.name} was {earlier[0]} at an earlier look, and must not move")
        if len(earlier) > len(self):
            raise ValueError(f"{self.name} has fewer values than at an earlier look")
        return replace(self, values=(*earlier, *self.values[len(earlier) :]))

    def repeated(self, count: int) -> "Arm":
        return replace(self, values=self.values[:1] * count) if self.is_one_number else self


@dataclass(frozen=True)
class Arms:
    a: Arm
    b: Arm
    ideal: Arm | None  # It stands in for a.
    paired: bool  # Also where b is one number
    bounds: Bounds | None = None
    are_items: bool = False  # By the name of a's index, though they are weighed as seeds
    may_tie: bool = False  # The runs are known to differ, so equal values are not one result.

    def first(self, count: int) -> "Arms":
        ideal = self.ideal and self.ideal.first(count)
        return replace(self, a=self.a.first(count), b=self.b.first(count), ideal=ideal)

    def recorded_in(self, found: Outcome) -> Outcome:
        return replace(
            found,
            a=self.a.values,
            b=self.b.values,
            bar=self.b.values[0] if self.b.is_one_number else None,
            ideal=self.ideal.values if self.ideal else (),
            seeds=names_of(self.a.seeds or ()),
            b_seeds=() if self.paired else names_of(self.b.seeds or ()),
            unit=self.a.unit,
        )


def is_series(values: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(values, pandas.Series)


def epsilon_of(values: Any) -> float:
    """Return the relative rounding of the coarsest float type among these values."""
    items = values if isinstance(values, list | tuple) else [values]
    types = {str(getattr(item, "dtype", "")).lower().removeprefix("torch.") for item in items}
    return max((EPSILONS.get(name, sys.float_info.epsilon) for name in types), default=0.0)


def unboxed(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def shown(value: Any) -> str:
    """Describe a value for an error. Text in the place of a score may hold a secret."""
    is_harmless = isinstance(value, Real | None) or (isinstance(value, str) and len(value) <= 8)
    return repr(value) if is_harmless else f"of type {type(value).__name__}"


def read_arm(given: Any, name: str) -> Arm:
    seeds = None
    has_row_numbers = False
    parts = []  # The names of a key's parts
    if is_series(given):
        refuse_seeds_in_the_key(name, given.index)
        if given.index.nlevels == 1 and given.index.hasnans:
            raise ValueError(f"{name} has a row whose key is missing: keep only the rows of runs")
        seeds = tuple(given.index.tolist())
        parts = given.index.names
        has_row_numbers = given.index.name is None and set(seeds) == set(range(len(seeds)))
        # In a Series, NaN is how pandas says that a value is missing.
        items = [None if absent else x for x, absent in zip(given, given.isna(), strict=True)]
        epsilon = epsilon_of(given)
    elif isinstance(given, Mapping):
        seeds = tuple(map(unboxed, given))
        items = list(given.values())
        epsilon = epsilon_of(items)
    elif isinstance(unboxed(given), Real):
        return Arm(name, (_number(given, name),), None, epsilon_of(given), is_one_number=True)
    elif hasattr(given, "columns"):
        raise ValueError(
            f"{name} is a table: give one of its columns or rows. If it has a row for each test "
            'item and a column for each seed, say over="items"'
        )
    elif isinstance(given, str | bytes | set | frozenset) or not hasattr(given, "__iter__"):
        raise ValueError(f"{name} must be a list with one number per seed, and is {shown(given)}")
    else:
        items = list(unboxed(given))
        epsilon = epsilon_of(given if hasattr(given, "dtype") else items)

    if seeds and len(set(seeds)) < len(seeds):
        seed, _ = Counter(seeds).most_common(1)[0]
        raise ValueError(
            f"{name} has the seed {seed!r} twice, which would count twice as evidence. Give each "
            f"run its own key. {FOR_ITEMS}"
        )
    refuse_chart_bands(name, seeds or ())
    refuse_shared_parts(name, seeds or (), parts)
    refuse_dependent_units(name, _varying_part(seeds or (), parts), seeds or ())
    places = seeds or range(len(items))
    values = tuple(
        None if item is None else _number(item, f"{name}[{place!r}]")
        for place, item in zip(places, items, strict=True)
    )
    if values and all(value is None for value in values):
        raise ValueError(f"every run of {name} is missing, so there is nothing to weigh")
    unit = _unit(seeds or (), parts)
    return Arm(name, values, seeds, epsilon, has_row_numbers=has_row_numbers, unit=unit)


def _varying_part(keys: Sequence[Any], parts: Sequence[object]) -> object:
    """Return the name of what tells the keys apart, if one part of them does so alone."""
    if len(parts) > 1:
        columns = zip(*keys, strict=True)
        parts = [part for part, its in zip(parts, columns, strict=False) if len(set(its)) > 1]
    return parts[0] if len(parts) == 1 else None


def _unit(keys: Sequence[Hashable], parts: Sequence[object]) -> str:
    """Numbers are taken for seeds unless their index has another name. Words never are."""
    named = unit_named(parts[0]) if len(parts) == 1 else ""
    if "seed" in named:
        return ""
    return named or ("" if all(isinstance(key, Real) for key in keys) else "entry")


def _number(value: Any, where: str) -> float:
    value = unboxed(value)
    if not isinstance(value, Real):
        advice = f". {FOR_ITEMS}" if isinstance(value, list) else ""
        raise ValueError(f"{where} is {shown(value)}, not a finite number{advice}")
    if not math.isfinite(value):
        advice = ": give None for a run that diverged" if where.endswith("]") else ""
        raise ValueError(f"{where} is {value!r}, not a finite number{advice}")
    return float(value)


def read_arms(
    a: Any, b: Any, ideal: Any, paired: bool, run_seeds: Sequence[Hashable] | None = None
) -> Arms:
    """Read and pair the arms. Plain lists are in the order of `run_seeds`, those of pytest."""
    arms = [read_arm(a, "a"), read_arm(b, "b")]
    if ideal is not None:
        arms.append(read_arm(ideal, "ideal"))
    if arms[0].is_one_number:
        raise ValueError(f"a must be a list with one number per seed, not {a!r:.60}")
    for arm in arms:
        _refuse_dropped_seeds(arm, run_seeds or ())
    if paired:
        arms = _paired(arms, run_seeds)
    first, second, *rest = (arm.repeated(len(arms[0])) for arm in arms)
    for other in (second, *rest):
        if not first.values or not other.values or (paired and len(other) != len(first)):
            advice = "one each per seed, or paired=False" if paired else "each at least one"
            raise ValueError(
                f"a has {len(first)} values and {other.name} has {len(other)}: give {advice}"
            )
    if not paired and second.is_one_number and rest and len(rest[0]) != len(first):
        raise ValueError("against one number, ideal needs as many values as a has")
    return Arms(first, second, rest[0] if rest else None, paired or second.is_one_number)


def _refuse_dropped_seeds(arm: Arm, run_seeds: Sequence[Hashable]) -> None:
    if arm.seeds and not arm.has_row_numbers and set(arm.seeds) < set(run_seeds):
        absent = [seed for seed in run_seeds if seed not in arm.seeds]
        raise ValueError(
            f"{arm.name} lacks the seeds {absent[:5]} of this run. Give None for a run that is "
            "missing, or name the seeds that were run with --claims-seeds"
        )


def _paired(arms: list[Arm], run_seeds: Sequence[Hashable] | None) -> list[Arm]:
    """Put all arms in one order, with their seeds if those are known."""
    keyed = [arm for arm in arms if arm.seeds is not None]
    lists = [arm for arm in arms if arm.seeds is None and not arm.is_one_number]
    order: Sequence[Hashable] = ()
    named = run_seeds
    if keyed:
        order = keyed[0].seeds or ()
        for arm in keyed[1:]:
            _refuse_other_seeds(keyed[0], arm)
        row_numbers = all(arm.has_row_numbers for arm in keyed)
        counts_up = row_numbers and any(arm.seeds == tuple(range(len(arm))) for arm in keyed)
        if run_seeds is not None and set(order) == set(run_seeds) and not counts_up:
            order = run_seeds
        elif row_numbers:
            order = range(len(order))
        elif lists:
            raise ValueError(
                f"{keyed[0].name} has seeds, {list(order[:5])}, but nothing says that "
                f"{lists[0].name} is in their order: give both by seed, or both as lists"
            )
        else:
            named = order
    ordered = [arm if arm.seeds is None else arm.in_order(order) for arm in arms]
    if named is not None and len(ordered[0]) != len(named):
        raise ValueError(
            f"a has {len(ordered[0])} values for {len(named)} seeds. {FOR_ITEMS}. If they are "
            "bootstrap draws, give the items instead, with metric= for a score that is no mean. If "
            "they are those of other seeds, key them by seed: in a mapping, or in a Series whose "
            "index is named seed"
        )
    return [replace(arm, seeds=None if named is None else tuple(named)) for arm in ordered]


def _refuse_other_seeds(first: Arm, second: Arm) -> None:
    for has, lacks in ((first, second), (second, first)):
        if extra := set(has.seeds or ()) - set(lacks.seeds or ()):
            raise ValueError(
                f"{has.name} has the seeds {sorted(extra, key=repr)[:5]} and {lacks.name} does "
                "not. Index both by seed, as pandas' pivot does, and give None for a missing "
                "run, or say paired=False"
            )
