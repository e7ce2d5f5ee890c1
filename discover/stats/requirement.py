"""A control as it was given. Which seeds its case has is known only after the comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import UNSET

from discover.runs.plain import plain
from discover.stats.arms import is_series
from discover.stats.cases import Case, Control, Json
from discover.stats.keys import names_of


@dataclass(frozen=True)
class BySeed:
    """One value, or one for each seed or item."""

    given: Json
    keys: tuple[int | str, ...]  # If the values carry them

    @classmethod
    def of(cls, values: Any) -> "BySeed":
        is_keyed = is_series(values) or isinstance(values, Mapping)
        keys = names_of(values.keys()) if is_keyed else ()
        return cls(plain(list(values) if hasattr(values, "__next__") else values), keys)

    def in_order(self, keys: Sequence[int | str], own: Sequence[int | str]) -> Json:
        """`own` are the keys that a plain list is taken to have."""
        values = list(self.given.values()) if isinstance(self.given, dict) else self.given
        own = self.keys or own
        if not (isinstance(values, list) and len(values) == len(own) and set(own) == set(keys)):
            return values
        by_key = dict(zip(own, values, strict=True))
        return [by_key[key] for key in keys] if len(by_key) == len(own) else values


@dataclass(frozen=True)
class Requirement:
    why: str
    holds: BySeed
    values: BySeed
    bar: BySeed
    applies: BySeed

    def control(self, case: Case, run_seeds: Sequence[Any]) -> Control:
        own = self.holds.keys
        order = case.seeds if not own or set(own) == set(case.seeds) else own
        if self.applies.keys and set(self.applies.keys) != set(order):
            raise ValueError(f"require({self.why!r}): applies must have the keys of holds")
        holds, values, bar, applies = (
            given.in_order(order, own)
            for given in (self.holds, self.values, self.bar, self.applies)
        )
        # Paired flags are the case's seeds'. Those of independent runs may be either arm's.
        are_runs = case.is_unpaired and own and set(own) <= {*case.seeds, *case.b_seeds}
        keys = order if are_runs else ()
        flags = self._flags(holds, case, run_seeds)
        if applies is not None:
            applies = [applies] * len(flags) if isinstance(applies, bool) else applies
            if len(self._flags(applies, case, run_seeds)) != len(flags):
                raise ValueError(f"require({self.why!r}) needs as many of applies as of holds")
            flags = [held or not needed for held, needed in zip(flags, applies, strict=True)]
        if case.items and len({*flags}) == 1 and len({*(applies or [True])}) == 1:
            flags, keys, applies = flags[:1], (), applies and applies[:1]  # Items may be millions.
        return Control(
            self.why,
            all(flags),
            flags,
            self.values.given if isinstance(self.values.given, dict) else values,
            bar=UNSET if bar is None else bar,
            keys=[*keys] or UNSET,
            applies=UNSET if applies is None else applies,
        )

    def _flags(self, given: Json, case: Case, run_seeds: Sequence[Any]) -> list[bool]:
        count = len(case.a or run_seeds)
        flags = given if isinstance(given, list) else [given] * count
        may_be_items = case.items or not case.comparison
        fits = bool(flags) if may_be_items else len(flags) in (count, len(case.b or run_seeds))
        # A NaN or a non-empty list would count as true, so truthiness is not enough.
        if not fits or not all(isinstance(flag, bool) for flag in flags):
            each = "item or seed" if case.items else f"of {count} seeds"
            raise ValueError(
                f"require({self.why!r}) takes one bool, or one for each {each}, as x > 0.5 gives"
            )
        return flags
