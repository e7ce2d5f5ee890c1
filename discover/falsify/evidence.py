"""What one cell of a claim has to say. Calls only record: the verdict comes afterwards."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from discover.falsify.plain import plain
from discover.falsify.results import Cell
from discover.falsify.rule import Comparison, weigh


def _drawable(values: Any) -> Any:
    """Nested lists of numbers, with None where there is nothing to draw."""
    values = values.tolist() if hasattr(values, "tolist") else values
    if isinstance(values, list | tuple | range):
        return list(map(_drawable, values))
    return float(values) if values is not None and math.isfinite(float(values)) else None


class Evidence:
    """The `evidence` fixture. A cell makes exactly one comparison, and may attach any exhibits.

    Exhibits of one kind and title are joined across the cells of a claim.
    """

    def __init__(self, seeds: Sequence[Any]) -> None:
        self._count = len(seeds)
        self._comparisons: list[Cell] = []
        self._controls: list[dict[str, Any]] = []
        self._exhibits: list[dict[str, Any]] = []
        self._problems: list[str] = []

    def greater(self, a: Any, b: Any, margin: float = 0, *, why: str = "", what: str = "") -> None:
        """Claim that a − b is above `margin`. `why` explains the margin; `what` names a − b."""
        self._compare("greater", a, b, margin, why, what)

    def less(self, a: Any, b: Any, margin: float = 0, *, why: str = "", what: str = "") -> None:
        """Claim that b − a is above `margin`."""
        self._compare("less", a, b, margin, why, what)

    def equivalent(self, a: Any, b: Any, margin: float, *, why: str = "", what: str = "") -> None:
        """Claim that the size of a − b is under `margin`."""
        self._compare("equivalent", a, b, margin, why, what)

    def require(self, holds: Any, why: str = "a precondition", *, values: Any = None) -> None:
        """A control or precondition: one bool, or one per seed. Unless all hold, the cell is void.

        `values` are the numbers that it was judged on, for the report.
        """
        flags = plain(list(holds) if hasattr(holds, "__next__") else holds)
        each = flags if isinstance(flags, list) else [flags] * self._count
        # A NaN or a non-empty list would count as true, so truthiness is not enough.
        if len(each) != self._count or not all(isinstance(flag, bool) for flag in each):
            self._problems.append(
                f"require({why!r}) takes one bool, or one for each of {self._count} seeds; "
                f"got {flags!r:.80}"
            )
            return
        control = {"why": str(why), "held": all(each), "per_seed": each, "values": plain(values)}
        self._controls.append(control)

    def note(self, text: str) -> None:
        self._exhibits.append({"kind": "note", "title": str(text)})

    def values(self, title: str, named: Mapping[str, Any]) -> None:
        """Named quantities, each one number or one per seed. Shown as a row of medians."""
        self._attach(
            "values", title, lambda: {"named": {str(k): _drawable(v) for k, v in named.items()}}
        )

    def table(
        self, title: str, rows: Sequence[Mapping[str, Any]], *, appendix: bool = False
    ) -> None:
        """Rows of text or numbers, by column name. An appendix comes after all the claims."""
        self._attach(
            "table", title, lambda: {"rows": [plain(dict(r)) for r in rows], "appendix": appendix}
        )

    def curve(
        self,
        title: str,
        x: Any,
        series: Mapping[str, Any],
        *,
        x_label: str = "",
        y_label: str = "",
        log_x: bool = False,
    ) -> None:
        """Each series has one value per x, or one such list per seed."""

        def content() -> dict[str, Any]:
            lines, xs = [], _drawable(x)
            for name, values in series.items():
                ys = _drawable(values)
                ys = ys if ys and isinstance(ys[0], list) else [ys]
                if not xs or None in xs or any(len(own) != len(xs) for own in ys):
                    raise ValueError(f"the series {name!r} needs one value for each finite x")
                lines.append({"name": str(name), "x": xs, "y": ys})
            return {"series": lines, "x_label": x_label, "y_label": y_label, "log_x": log_x}

        self._attach("curve", title, content)

    def heatmap(self, title: str, rows: Mapping[str, Mapping[str, Any]]) -> None:
        """Row name → column name → one number, or one per seed."""
        self._attach(
            "heatmap",
            title,
            lambda: {
                "rows": {
                    str(name): {str(column): _drawable(value) for column, value in row.items()}
                    for name, row in rows.items()
                }
            },
        )

    def points(self, title: str, named: Mapping[str, Any]) -> None:
        """Labelled points in a plane: name → (x, y)."""

        def content() -> dict[str, Any]:
            places = [[str(name), *_drawable(place)] for name, place in named.items()]
            if not places or any(len(place) != 3 or None in place for place in places):
                raise ValueError("each point needs a finite x and y")
            return {"points": places}

        self._attach("points", title, content)

    def _attach(self, kind: str, title: str, content: Callable[[], dict[str, Any]]) -> None:
        try:
            self._exhibits.append({"kind": kind, "title": str(title), **plain(content())})
        except (AttributeError, TypeError, ValueError) as error:
            self._problems.append(f"{kind}({title!r}): {error}")

    def _compare(
        self, kind: Comparison, a: Any, b: Any, margin: float, why: str, what: str
    ) -> None:
        fields: Cell = {"comparison": kind, "why": str(why), "what": str(what)}
        self._comparisons.append(fields)
        try:
            outcome = weigh(a, b, comparison=kind, margin=margin)
        except (ValueError, OverflowError) as error:
            self._problems.append(str(error))
            return
        if len(outcome.per_seed) == self._count:
            fields.update(plain(asdict(outcome)))
        else:
            self._problems.append(
                f"a has {len(outcome.per_seed)} values for {self._count} seeds: give one per seed"
            )

    def _conclude(self) -> Cell:
        cell: Cell = {"controls": self._controls, "exhibits": self._exhibits}
        problems = list(self._problems)
        if len(self._comparisons) == 1:
            cell.update(self._comparisons[0])
        elif self._comparisons:
            problems.append(f"a cell makes one comparison, and this made {len(self._comparisons)}")
        else:
            problems.append("the test weighed no evidence: call greater, less or equivalent")
        failed = [control["why"] for control in self._controls if not control["held"]]
        if problems:
            cell.update({"verdict": "error", "reason": "; ".join(problems), "shortfall": None})
        elif failed:
            cell.update({"verdict": "void", "reason": "; ".join(failed), "shortfall": None})
        return cell
