"""One case of a claim, with its controls, impostors and attachments.

`verdicts.json` calls a case a cell and an attachment an exhibit. docs/reference.md has each field.
"""

from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import UNSET, UnsetType

from discover.stats.outcome import (
    Comparison,
    Outcome,
    PerSeed,
    direction_of,
    threshold_of,
)

Json = Any  # Text, a number, null, or lists and objects of those: whatever a user attached
NOT_SELECTED = "not selected"  # The reason of a case that the run was not asked for
NOT_REACHED = "the run stopped first"


class _Exhibit(msgspec.Struct, frozen=True, tag_field="kind"):
    title: str


class Note(_Exhibit, frozen=True, tag="note"):
    """Its title is its text."""


class Values(_Exhibit, frozen=True, tag="values"):
    named: dict[str, Json]


class Table(_Exhibit, frozen=True, tag="table"):
    rows: list[dict[str, Json]]
    appendix: Json = False


class Series(msgspec.Struct, frozen=True):
    name: str
    x: list[float]
    y: list[list[float | None]]  # A line for each replicate


class Curve(_Exhibit, frozen=True, tag="curve"):
    series: list[Series]
    x_label: Json = ""
    y_label: Json = ""
    log_x: Json = False
    marked: tuple[float, str] | UnsetType = UNSET  # An x, and its name


class Colours(msgspec.Struct, frozen=True):
    """What it takes to draw a heat map as a figure."""

    x_label: str
    y_label: str
    scale: str
    low: float
    high: float


class Heatmap(_Exhibit, frozen=True, tag="heatmap", omit_defaults=True):
    rows: dict[str, dict[str, Json]]
    colours: Colours | None = None


class Points(_Exhibit, frozen=True, tag="points"):
    points: list[tuple[str, float, float]]


Exhibit = Note | Values | Table | Curve | Heatmap | Points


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


@dataclass(frozen=True, kw_only=True)
class Case(Outcome):
    """An outcome, with the parameters, words, controls and attachments that its test gave."""

    params: dict[str, Json] = field(default_factory=dict)
    comparison: Comparison | None = None
    what: str = ""
    why: str = ""
    scale: str = ""
    names: tuple[str, ...] = ()
    item_rows: ItemRows | UnsetType = UNSET  # They may be millions, and are never stored.
    covers: list[str] = field(default_factory=list)
    controls: list[Control] = field(default_factory=list)
    impostors: list[ImpostorResult] = field(default_factory=list)
    exhibits: list[Exhibit] = field(default_factory=list)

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
        """Return the sign by which a − b is multiplied to give the effect."""
        return direction_of(self.comparison, self.lower_is_better)

    @property
    def threshold(self) -> float:
        """Return what the effect must be above, or an equivalence's size must be under."""
        return threshold_of(self.comparison, self.margin or 0.0)
