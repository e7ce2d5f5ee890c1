"""Sentences generated from results."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from discover.falsify.results import Cell, Claim, cell_name
from discover.falsify.verdicts import recorded_verdicts

CELL_PHRASES = {
    "error": "broke on",
    "refuted": "fails on",
    "void": "void on",
    "not-run": "not run on",
    "inconclusive": "undecided on",
    "supported": "holds on",
}


def number(value: Any) -> str:
    """Three decimals where that shows the value, and text as it is."""
    if value is None:
        return "–"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if isinstance(value, int) or (abs(value) >= 2 and abs(value) < 1e9 and value == int(value)):
        text = f"{int(value):,}"
    else:
        text = f"{value:.3f}" if value == 0 or 0.001 <= abs(value) < 1e6 else f"{value:.2g}"
    return text.replace("-", "−")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _handles(cell: Cell) -> list[tuple[str, ...]]:
    """Ways to name a cell, shortest first: one of its values, two of them, or all."""
    labels = [cell_name({"params": {name: value}}) for name, value in cell["params"].items()]
    return [*combinations(labels, 1), *combinations(labels, 2), tuple(labels)]


def name_cells(chosen: Sequence[Cell], cells: Sequence[Cell], most: int) -> str:
    """Name cells briefly: a value or two stand for them, where that covers no other cell."""
    chosen_ids = set(map(id, chosen))
    others = (cell for cell in cells if id(cell) not in chosen_ids)
    taken = {frozenset(handle) for cell in others for handle in _handles(cell)}
    handles = (
        next((handle for handle in own if frozenset(handle) not in taken), own[-1])
        for own in map(_handles, chosen)
    )
    names = list(dict.fromkeys(map("/".join, handles)))
    if len(names) > most:
        return f"{len(chosen)} cells, such as {', '.join(names[: max(1, most - 1)])}"
    return ", ".join(names)


def finding(claim: Claim, most: int = 8) -> str:
    """As in "fails on interleave; holds on reverse"."""
    cells, parts = claim["cells"], []
    if len(cells) == 1 and not cells[0]["params"]:
        return ""
    for verdict, phrase in CELL_PHRASES.items():
        chosen = [cell for cell in cells if cell["verdict"] == verdict]
        if len(chosen) == len(cells) and any(len(cell["params"]) > 1 for cell in cells[1:]):
            parts.append(f"{phrase} all {len(cells)} cells")
        elif chosen:
            parts.append(f"{phrase} {name_cells(chosen, cells, most)}")
    return "; ".join(parts).replace(" on against ", " against ")


def record_remark(claim: Claim) -> str:
    """What a reader should know about the recorded verdict, if anything."""
    records = recorded_verdicts(claim["recorded"])
    if claim["verdict"] == "not-run" or records in ((), (claim["verdict"],)):
        return ""
    varies = ": it varies with the seeds" if "inconclusive" in records else ""
    return f"recorded as {' or '.join(records)}{varies}"


def refutations(claim: Claim, replicate: str) -> list[dict[str, str]]:
    """What would refute the claim: one entry for each kind of comparison that its cells make."""
    kinds: dict[tuple[Any, ...], list[Cell]] = {}
    for cell in claim["cells"]:
        if cell["margin"] is not None:
            key = cell["what"], cell["comparison"], cell["margin"], cell["why"]
            kinds.setdefault(key, []).append(cell)
    entries = []
    for (what, comparison, margin, why), cells in kinds.items():
        side = "or more in size" if comparison == "equivalent" else "or less"
        effect = f"the effect ({what})" if what else "the effect"
        entries.append(
            {
                "cells": name_cells(cells, claim["cells"], 4) if len(kinds) > 1 else "",
                "text": f"{effect} is {margin:g} {side} on significantly many {replicate}s.",
                "why": why,
            }
        )
    return entries
