"""A control as it was given. Which seeds its cell has is known only after the comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from discover.plumbing.plain import plain
from discover.verdicts.arms import is_series
from discover.verdicts.cells import Cell, Control
from discover.verdicts.exhibits import Json


@dataclass(frozen=True)
class Requirement:
    why: str
    holds: Json
    seeds: list[Json] | None  # If `holds` carries them
    values: Json

    @classmethod
    def of(cls, holds: Any, why: str, values: Any) -> "Requirement":
        seeds = None
        if is_series(holds) or isinstance(holds, Mapping):
            seeds = [str(key) if isinstance(key, tuple) else plain(key) for key in holds.keys()]  # noqa: SIM118
            holds = holds if is_series(holds) else list(holds.values())
        flags = plain(list(holds) if hasattr(holds, "__next__") else holds)
        return cls(str(why), flags, seeds, plain(values))

    def control(self, cell: Cell, run_seeds: Sequence[Any]) -> Control:
        count = len(cell.a or run_seeds)
        flags = self.holds if isinstance(self.holds, list) else [self.holds] * count
        fits = bool(flags) if cell.items else len(flags) in (count, len(cell.b or run_seeds))
        # A NaN or a non-empty list would count as true, so truthiness is not enough.
        if not fits or not all(isinstance(flag, bool) for flag in flags):
            each = "item or seed" if cell.items else f"of {count} seeds"
            raise ValueError(
                f"require({self.why!r}) takes one bool, or one for each {each}; "
                f"got {self.holds!r:.80}"
            )
        if cell.items:
            return Control(self.why, all(flags), [], self.values)
        if self.seeds and set(self.seeds) == set(cell.seeds):
            by_seed = dict(zip(self.seeds, flags, strict=True))
            flags = [by_seed[seed] for seed in cell.seeds]
        return Control(self.why, all(flags), flags, self.values)
