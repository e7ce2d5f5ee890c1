"""Arrange results for the templates: the conclusion, the overview, and each claim's parts."""

import statistics
from collections import Counter
from typing import Any

from discover.falsify.results import Claim, cell_name
from discover.report.wording import name_cells, number

HEADINGS = {
    "error": "Broke while running",
    "supported": "Shown",
    "refuted": "Refuted",
    "inconclusive": "Still open",
    "void": "Could not be tested this way",
    "not-run": "Not run",
}


def median(values: Any) -> float | None:
    """None if any value is missing: a median of the rest would look better than the run was."""
    values = values if isinstance(values, list) else [values]
    numeric = bool(values) and all(isinstance(value, int | float) for value in values)
    return statistics.median(values) if numeric else None


def companions(claims: list[Claim]) -> dict[str, list[Claim]]:
    """For each claim's id, the claims that ask to be shown beside it."""
    beside: dict[str, list[Claim]] = {claim["id"]: [] for claim in claims}
    for claim in claims:
        if claim["beside"] in beside and claim["beside"] != claim["id"]:
            beside[claim["beside"]].append(claim)
    return beside


def groups(claims: list[Claim]) -> dict[str, list[Claim]]:
    """Claims by group, each followed by its companions."""
    beside = companions(claims)
    attached = {claim["id"] for own in beside.values() for claim in own}
    arranged: dict[str, list[Claim]] = {}
    placed: set[str] = set()
    # Companions come round again last, so that a chain or a ring of them loses none.
    for claim in sorted(claims, key=lambda claim: claim["id"] in attached):
        for member in (claim, *beside[claim["id"]]):
            if member["id"] not in placed:
                placed.add(member["id"])
                arranged.setdefault(claim["group"], []).append(member)
    return arranged


def conclusion(claims: list[Claim]) -> list[tuple[str, str, list[Claim]]]:
    ordered = [claim for members in groups(claims).values() for claim in members]
    sections = [(v, h, [c for c in ordered if c["verdict"] == v]) for v, h in HEADINGS.items()]
    return [section for section in sections if section[2]]


def partly_open(claims: list[Claim]) -> list[Claim]:
    """Claims whose own verdict hides a cell that the seeds left undecided."""
    return [
        claim
        for claim in claims
        if claim["verdict"] != "inconclusive"
        and any(cell["verdict"] == "inconclusive" for cell in claim["cells"])
    ]


def overview(claims: list[Claim]) -> dict[str, Any] | None:
    """What a source said of each claim, with a column for each label of its companions."""
    beside = companions(claims)
    attached = {claim["id"] for own in beside.values() for claim in own}
    rows = [c for members in groups(claims).values() for c in members if c["id"] not in attached]
    if not attached and not any(claim["source"] for claim in rows):
        return None
    return {
        "rows": rows,
        "heading": next((claim["label"] for claim in rows if claim["label"]), "verdict"),
        "labels": list(dict.fromkeys(c["label"] for row in rows for c in beside[row["id"]])),
    }


def controls(claim: Claim) -> list[dict[str, Any]]:
    """Each control once, with the cells where it failed and the range of its values."""
    merged: dict[str, dict[str, list[Any]]] = {}
    for cell in claim["cells"]:
        for control in cell["controls"]:
            own = merged.setdefault(control["why"], {"failed": [], "values": []})
            values = control["values"]
            own["values"] += values if isinstance(values, list) else [values]
            own["failed"] += [] if control["held"] else [cell]
    summaries = []
    for why, own in merged.items():
        values = [value for value in own["values"] if isinstance(value, int | float)]
        ends = dict.fromkeys(map(number, (min(values), max(values)))) if values else {}
        where = name_cells(own["failed"], claim["cells"], 6)
        summaries.append(
            {"why": why, "held": not own["failed"], "where": where, "range": " to ".join(ends)}
        )
    return summaries


def exhibits(claims: list[Claim], appendix: bool = False) -> list[dict[str, Any]]:
    """Exhibits of one kind and title, joined across cells. What cells repeat appears once."""
    joined: dict[tuple[str, str], dict[str, Any]] = {}
    for cell in (cell for claim in claims for cell in claim["cells"]):
        for exhibit in cell["exhibits"]:
            if exhibit.get("appendix", False) != appendix:
                continue
            kind = exhibit["kind"]
            if kind == "values":
                parts = [(cell_name(cell), exhibit["named"])]
            elif kind == "heatmap":
                parts = list(exhibit["rows"].items())
            else:
                parts = exhibit.get("rows") or exhibit.get("series") or exhibit.get("points") or []
            own = joined.setdefault((kind, exhibit["title"]), {**exhibit, "parts": {}})
            seen: Counter[str] = Counter()
            for part in parts:  # Equal rows within one table are all meant.
                seen[repr(part)] += 1
                own["parts"][repr(part), seen[repr(part)]] = part
    for exhibit in joined.values():
        parts = exhibit["parts"] = list(exhibit["parts"].values())
        if exhibit["kind"] in ("table", "values", "heatmap"):
            rows = parts if exhibit["kind"] == "table" else [row for _, row in parts]
            exhibit["columns"] = list(dict.fromkeys(column for row in rows for column in row))
        if exhibit["kind"] == "heatmap":
            # From 0 to 1 wherever the values allow, so that maps can be compared.
            span = [0.0, 1.0, *(median(cell) or 0.0 for _, row in parts for cell in row.values())]
            exhibit["span"] = min(span), max(span)
    return list(joined.values())


def shade(value: float | None, exhibit: dict[str, Any]) -> float:
    """A heat map's opacity."""
    low, high = exhibit["span"]
    return 0.0 if value is None else round(0.55 * (value - low) / (high - low), 3)
