"""What one cell of a claim has to say. Calls only record: the verdict comes afterwards."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
from msgspec.structs import replace

from discover.plumbing.plain import plain
from discover.verdicts import exhibits
from discover.verdicts.results import Cell, Control
from discover.verdicts.rule import Comparison, weigh


def _drawable(values: Any) -> Any:
    """Nested lists of numbers, with None where there is nothing to draw."""
    values = values.tolist() if hasattr(values, "tolist") else values
    if isinstance(values, list | tuple | range):
        return list(map(_drawable, values))
    return float(values) if values is not None and math.isfinite(float(values)) else None


def _drawable_by_name(named: Mapping[str, Any]) -> dict[str, exhibits.Json]:
    return {str(name): _drawable(values) for name, values in named.items()}


class Evidence:
    """The `evidence` fixture. A cell makes exactly one comparison, and may attach any exhibits.

    Exhibits of one kind and title are joined across the cells of a claim.
    """

    def __init__(self, seeds: Sequence[Any]) -> None:
        self._count = len(seeds)
        self._comparisons: list[Cell] = []
        self._controls: list[Control] = []
        self._exhibits: list[exhibits.Exhibit] = []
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
        per_seed = flags if isinstance(flags, list) else [flags] * self._count
        # A NaN or a non-empty list would count as true, so truthiness is not enough.
        if len(per_seed) != self._count or not all(isinstance(flag, bool) for flag in per_seed):
            self._problems.append(
                f"require({why!r}) takes one bool, or one for each of {self._count} seeds; "
                f"got {flags!r:.80}"
            )
            return
        self._controls.append(Control(str(why), all(per_seed), per_seed, plain(values)))

    def note(self, text: str) -> None:
        self._exhibits.append(exhibits.Note(str(text)))

    def values(self, title: str, named: Mapping[str, Any]) -> None:
        """Named quantities, each one number or one per seed. Shown as a row of medians."""
        with self._noting_faults("values", title):
            self._attach(exhibits.Values(str(title), _drawable_by_name(named)))

    def table(
        self, title: str, rows: Sequence[Mapping[str, Any]], *, appendix: bool = False
    ) -> None:
        """Rows of text or numbers, by column name. An appendix comes after all the claims."""
        with self._noting_faults("table", title):
            plain_rows = [plain(dict(row)) for row in rows]
            self._attach(exhibits.Table(str(title), plain_rows, bool(appendix)))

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
        with self._noting_faults("curve", title):
            xs = _drawable(x)
            drawn = []
            for name, values in series.items():
                ys = _drawable(values)
                lines = ys if ys and isinstance(ys[0], list) else [ys]
                if not xs or None in xs or any(len(line) != len(xs) for line in lines):
                    raise ValueError(f"the series {name!r} needs one value for each finite x")
                drawn.append(exhibits.Series(str(name), xs, lines))
            labels = plain(x_label), plain(y_label)
            self._attach(exhibits.Curve(str(title), drawn, *labels, bool(log_x)))

    def heatmap(self, title: str, rows: Mapping[str, Mapping[str, Any]]) -> None:
        """Row name → column name → one number, or one per seed."""
        with self._noting_faults("heatmap", title):
            drawn = {str(name): _drawable_by_name(row) for name, row in rows.items()}
            self._attach(exhibits.Heatmap(str(title), drawn))

    def points(self, title: str, named: Mapping[str, Any]) -> None:
        """Labelled points in a plane: name → (x, y)."""
        with self._noting_faults("points", title):
            places: list[Any] = [(str(name), *_drawable(place)) for name, place in named.items()]
            if not places or any(len(place) != 3 or None in place for place in places):
                raise ValueError("each point needs a finite x and y")
            self._attach(exhibits.Points(str(title), places))

    def _attach(self, exhibit: exhibits.Exhibit) -> None:
        """Checked against its type now, or the stored file could not be opened later."""
        self._exhibits.append(msgspec.convert(msgspec.to_builtins(exhibit), type(exhibit)))

    @contextmanager
    def _noting_faults(self, kind: str, title: str) -> Iterator[None]:
        try:
            yield
        except (AttributeError, TypeError, ValueError, msgspec.ValidationError) as error:
            self._problems.append(f"{kind}({title!r}): {error}")

    def _compare(
        self, comparison: Comparison, a: Any, b: Any, margin: float, why: str, what: str
    ) -> None:
        cell = Cell(verdict="error", comparison=comparison, why=str(why), what=str(what))
        try:
            outcome = weigh(a, b, comparison=comparison, margin=margin)
            if len(outcome.per_seed) != self._count:
                raise ValueError(
                    f"a has {len(outcome.per_seed)} values for {self._count} seeds: "
                    "give one per seed"
                )
            cell = replace(cell, **vars(outcome))
        except (ValueError, OverflowError) as error:
            self._problems.append(str(error))
        self._comparisons.append(cell)


def judge(evidence: Evidence, params: Mapping[str, exhibits.Json] | None = None) -> Cell:
    """The cell that this evidence amounts to. It is no method, as users do not judge their own."""
    problems = list(evidence._problems)
    comparisons = evidence._comparisons
    if not comparisons:
        problems.append("the test weighed no evidence: call greater, less or equivalent")
    elif len(comparisons) > 1:
        problems.append(f"a cell makes one comparison, and this made {len(comparisons)}")
    cell = replace(
        comparisons[0] if len(comparisons) == 1 else Cell(verdict="error"),
        params=dict(params or {}),
        controls=evidence._controls,
        exhibits=evidence._exhibits,
    )
    if problems:
        return replace(cell, verdict="error", reason="; ".join(problems), shortfall=None)
    if failed := [control.why for control in cell.controls if not control.held]:
        return replace(cell, verdict="void", reason="; ".join(failed), shortfall=None)
    return cell
