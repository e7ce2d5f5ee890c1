"""A control as it was given. Which seeds its cell has is known only after the comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import replace

from discover.plumbing.plain import plain
from discover.verdicts.arms import is_series
from discover.verdicts.cells import Cell, Control
from discover.verdicts.exhibits import Json


@dataclass(frozen=True)
class BySeed:
    """One value, or one for each seed or item."""

    given: Json
    seeds: list[Json] | None  # If the values carry them

    @classmethod
    def of(cls, values: Any) -> "BySeed":
        seeds = None
        if is_series(values) or isinstance(values, Mapping):
            keys = values.keys()
            seeds = [str(key) if isinstance(key, tuple) else plain(key) for key in keys]
        return cls(plain(list(values) if hasattr(values, "__next__") else values), seeds)

    def in_order(self, seeds: Sequence[Json]) -> Json:
        values = list(self.given.values()) if isinstance(self.given, dict) else self.given
        if not self.seeds or set(self.seeds) != set(seeds):
            return values
        by_seed = dict(zip(self.seeds, values, strict=True))
        return [by_seed[seed] for seed in seeds]


@dataclass(frozen=True)
class Requirement:
    why: str
    holds: BySeed
    values: BySeed
    bar: BySeed
    applies: BySeed

    def control(self, cell: Cell, run_seeds: Sequence[Any]) -> Control:
        flags = self._flags(self.holds, cell, run_seeds)
        is_named = isinstance(self.values.given, dict)  # Its names are kept.
        values = self.values.given if is_named else self.values.in_order(cell.seeds)
        control = Control(self.why, True, values=values)
        if self.applies.given is not None:
            applies = self._flags(self.applies, cell, run_seeds)
            if isinstance(self.applies.given, bool):
                applies = applies[:1] * len(flags)
            if len(applies) != len(flags):
                raise ValueError(f"require({self.why!r}) needs as many of applies as of holds")
            flags = [holds or not needed for holds, needed in zip(flags, applies, strict=True)]
            control = replace(control, applies=[any(applies)] if cell.items else applies)
        if self.bar.given is not None:
            control = replace(control, bar=self._bar(cell))
        return replace(control, held=all(flags), per_seed=[] if cell.items else flags)

    def _flags(self, given: BySeed, cell: Cell, run_seeds: Sequence[Any]) -> list[bool]:
        count, flags = len(cell.a or run_seeds), given.in_order(cell.seeds)
        flags = flags if isinstance(flags, list) else [flags] * count
        fits = bool(flags) if cell.items else len(flags) in (count, len(cell.b or run_seeds))
        # A NaN or a non-empty list would count as true, so truthiness is not enough.
        if not fits or not all(isinstance(flag, bool) for flag in flags):
            each = "item or seed" if cell.items else f"of {count} seeds"
            raise ValueError(
                f"require({self.why!r}) takes one bool, or one for each {each}; "
                f"got {given.given!r:.80}"
            )
        return flags

    def _bar(self, cell: Cell) -> float | list[float]:
        try:
            bar: float | list[float] = msgspec.convert(
                self.bar.in_order(cell.seeds), float | list[float]
            )
        except msgspec.ValidationError:
            raise ValueError(
                f"require({self.why!r}): bar must be a finite number, or one for each seed; "
                f"got {self.bar.given!r:.80}"
            ) from None
        return bar
