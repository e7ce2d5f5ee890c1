"""How large a claim's effects are on one scale, in a short phrase."""

from collections.abc import Sequence
from dataclasses import dataclass

from discover.report.cases import case_name, where
from discover.report.contrasts import Contrast, demand_of_a_bar
from discover.report.numbers import counted, exact, number_range, sentence, with_bounds
from discover.verdicts.cells import Cell
from discover.verdicts.results import Claim

FEW_CASES = 3  # So many are named, each with its scores. More get one range.


@dataclass(frozen=True)
class Size:
    contrast: Contrast
    phrase: str  # Empty where no case is sound


def sound(cells: Sequence[Cell]) -> list[Cell]:
    """Without those that broke or failed a control, whose numbers say nothing of the claim."""
    unbroken = (cell for cell in cells if cell.verdict != "error")
    return [cell for cell in unbroken if all(control.held for control in cell.controls)]


def size_of(claim: Claim, contrast: Contrast) -> Size:
    """As in "Accuracy, ours against theirs: 0.900 against 0.250. Needed: a lead over 0.1."."""
    cells = sound(contrast.cells)
    if not cells:
        return Size(contrast, "")
    if len(cells) <= FEW_CASES and len({cell.verdict for cell in cells}) > 1:
        scores = "; ".join(f"{_scores([cell])} ({case_name(claim, cell)})" for cell in cells)
    else:
        place = f" ({where(claim, cells, 2)})" if len(cells) < len(claim.cells) else ""
        scores = _scores(cells) + place
    if len(cells) == 1 and contrast.has_a_rival and cells[0].effect is not None:
        scores += f", a {_difference(cells[0], cells[0].effect)}"
    if missing := sum((*cell.a, *cell.b).count(None) for cell in cells):
        scores += f", with {counted(missing, 'run')} missing"
    demands = list(dict.fromkeys(map(_needed, cells)))
    needed = " or ".join(demands) if len(demands) < 3 else "each case's own bar"
    said = f"{sentence(f'{_heading(contrast)}: {scores}')} Needed: {needed}."
    is_scattered = any(cell.shortfall == "too spread out" for cell in cells)
    return Size(contrast, said + " Single differences are too large, both ways." * is_scattered)


def _heading(contrast: Contrast) -> str:
    scale = contrast.first.scale
    if contrast.has_a_rival:
        return ", ".join(filter(None, [scale, f"{contrast.method} against {contrast.rival}"]))
    return scale or f"the score of {contrast.method}"


def _scores(cells: Sequence[Cell]) -> str:
    contrast = Contrast(cells)
    arms = ["a", "b"] if contrast.has_a_rival else ["a"]
    return " against ".join(number_range(contrast.scores(arm), contrast.show) for arm in arms)


def _difference(cell: Cell, effect: float) -> str:
    """Where lower is the aim, the effect is a drop, and a negative one is called a rise."""
    sign = -1 if cell.direction < 0 and effect < 0 else 1
    noun = "difference" if cell.direction > 0 else "drop" if sign > 0 else "rise"
    ends = [sign * end for end in cell.interval if end is not None]
    return f"{Contrast([cell]).kind_of(noun)} of {with_bounds(sign * effect, ends)}"


def _needed(cell: Cell) -> str:
    if cell.bar is not None:
        return demand_of_a_bar(cell)
    margin = exact(cell.margin or 0.0)
    if cell.comparison == "no-worse":
        change = "rise" if cell.lower_is_better else "loss"
        return f"a {change} under {margin}" if cell.margin else f"no {change}"
    forms = {"greater": "a lead over", "less": "a drop over", "equivalent": "a gap under"}
    return f"{forms[cell.comparison or 'greater']} {margin}"
