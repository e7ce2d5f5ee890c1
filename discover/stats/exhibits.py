"""What a case can show beside its comparison, as `verdicts.json` holds it."""

from typing import Any

import msgspec
from msgspec import UNSET, UnsetType

Json = Any  # Text, a number, null, or lists and objects of those: whatever a user attached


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
