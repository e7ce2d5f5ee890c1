"""One case of a claim, as a type. docs/reference.md describes each field."""

import msgspec
from msgspec import UNSET, UnsetType

from discover.stats.exhibits import Exhibit, Json
from discover.stats.kinds import Verdict
from discover.stats.measured import Comparison, Items, Rule, direction_of, threshold_of

NOT_SELECTED = "not selected"  # The reason of a case that the run was not asked for
NOT_REACHED = "the run stopped first"
PerSeed = tuple[float | None, ...]  # None for a run that diverged or is missing


class Control(msgspec.Struct, frozen=True):
    why: str
    held: bool
    per_seed: list[bool] = []
    values: Json = None
    bar: Json | UnsetType = UNSET  # What the values had to pass
    keys: list[int | str] | UnsetType = UNSET  # Of `per_seed`, if they are independent runs'
    applies: list[bool] | UnsetType = UNSET  # Where it does not, it counts as held.


class ImpostorResult(msgspec.Struct, frozen=True, kw_only=True):
    """The case's own test, on a subject of which the claim is false."""

    name: str
    admitted: bool = False  # The claim says that this one may pass.
    passes: bool
    stopped_by: str = ""  # The first control that it failed
    effect: float | None = None
    a: PerSeed = ()
    b: PerSeed = ()


class ItemRows(msgspec.Struct, frozen=True):
    """The columns of a case in `items.csv`. A column that does not apply is empty."""

    item: list[int | str]
    cluster: list[int | str] = []
    a: list[float | None] = []
    b: list[float | None] = []
    difference: list[float | None] = []
    change: list[str] = []


class Case(msgspec.Struct, frozen=True, kw_only=True):
    params: dict[str, Json] = {}
    verdict: Verdict
    reason: str = ""
    comparison: Comparison | None = None
    what: str = ""
    why: str = ""
    scale: str = ""
    names: tuple[str, ...] = ()
    effect: float | None = None
    interval: tuple[float | None, float | None] = (None, None)
    margin: float | None = None
    p_value: float | None = None
    p_refute: float | None = None
    per_seed: PerSeed = ()
    agreeing: int | None = None
    shortfall: str | None = None
    mean: float | None = None
    standardised: float | None = None
    rule: Rule | None = None
    alpha: float | None = None
    looks: tuple[int, ...] = ()
    seeds: tuple[int | str, ...] = ()
    b_seeds: tuple[int | str, ...] = ()
    a: PerSeed = ()
    b: PerSeed = ()
    bar: float | None = None
    ideal: PerSeed = ()
    seeds_to_decide: int | None = None
    lower_is_better: bool = False
    best_of: int = 1
    unit: str = ""
    items: Items | None = None
    item_rows: ItemRows | UnsetType = UNSET  # They may be millions, and are never stored.
    covers: list[str] = []
    controls: list[Control] = []
    impostors: list[ImpostorResult] = []
    exhibits: list[Exhibit] = []

    @property
    def is_weighed(self) -> bool:
        return bool(self.a)

    @property
    def is_unpaired(self) -> bool:
        if self.items:
            return self.items.b_count is not None
        return self.rule not in (None, "sign")

    @property
    def direction(self) -> int:
        """The effect is this times a − b."""
        return direction_of(self.comparison, self.lower_is_better)

    @property
    def threshold(self) -> float:
        """What the effect must be above, or for an equivalence what its size must be under."""
        return threshold_of(self.comparison, self.margin or 0.0)
