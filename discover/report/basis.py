"""What a verdict rests on: its unit, how many there were, and what was estimated."""

from collections import defaultdict
from collections.abc import Sequence

from discover.report.contrasts import Contrast
from discover.report.numbers import counted, listed, number_range
from discover.report.replicates import has_its_own
from discover.verdicts.cells import Cell
from discover.verdicts.keys import plural
from discover.verdicts.results import Claim, Results

MOST_KINDS = 3


def unit(cell: Cell, results: Results) -> str:
    if cell.unit:
        return cell.unit
    return results.replicate if not cell.a or (cell.seeds and not cell.is_unpaired) else "run"


def estimates(cell: Cell) -> str:
    """Say what kind of number a case's scores are, in the plural."""
    if not cell.items:
        return "medians"
    return "scores" if cell.items.metric else "means"


def weighed(claims: Sequence[Claim]) -> list[Cell]:
    return [cell for claim in claims for cell in claim.cells if cell.is_weighed]


def uses_the_runs_seeds(results: Results) -> bool:
    cells = weighed(results.claims)
    return not cells or not all(has_its_own(cell, results) and not cell.looks for cell in cells)


def _count(cell: Cell) -> int:
    return cell.items.count if cell.items else len(cell.a)


def size(cell: Cell, results: Results) -> str:
    """As in "15 seeds, 1 missing", or "500 items in 60 passages, on 5 seeds"."""
    name = unit(cell, results)
    text = counted(_count(cell), name)
    if cell.is_unpaired and cell.bar is None:
        others = cell.items.b_count if cell.items else len(cell.b)
        text = f"{_count(cell):,} and {others:,} independent {plural(name)}"
    if not cell.items:
        missing = (*cell.a, *cell.b).count(None)
        return text + (f", {missing} missing" if missing else "")
    if cell.items.clusters:
        text += f" in {counted(cell.items.clusters, cell.items.cluster_unit)}"
    if cell.items.repeats > 1:
        text += f", each the mean of up to {cell.items.repeats:,} rows"
    if counts := sorted({len(seeds) for seeds in (cell.seeds, cell.b_seeds) if seeds}):
        text += f", on {listed(list(map(str, counts)))} seeds"
    return text


def amounts(cells: Sequence[Cell], results: Results) -> str:
    """As in "5 to 20 seeds or 198 items"."""
    by_unit: dict[str, list[int]] = {}
    for cell in cells:
        by_unit.setdefault(unit(cell, results), []).append(_count(cell))
    kinds = [f"{number_range(counts)} {plural(name)}" for name, counts in by_unit.items()]
    return " or ".join(kinds[:MOST_KINDS] + ["others"] * (len(kinds) > MOST_KINDS))


def in_words(claim: Claim, results: Results) -> str:
    """As in "judged on the typical one of 12 datasets". Empty where that is the run's own seeds."""
    cells = weighed([claim])
    if not any(has_its_own(cell, results) or cell.best_of > 1 for cell in cells):
        return ""
    parts, by_estimate = [], defaultdict(list)
    for cell in cells:
        estimate = f"{cell.items.metric or 'the mean'} over" if cell.items else "the typical one of"
        by_estimate[estimate].append(cell)
    for estimate, chosen in list(by_estimate.items())[:MOST_KINDS]:
        if len(sizes := {size(cell, results) for cell in chosen}) == 1:
            parts.append(f"{estimate} {sizes.pop()}")
        else:
            parts.append(f"{estimate} {amounts(chosen, results)} a case")
    text = f"judged on {', or '.join(parts)}"
    if any(cell.rule in ("approximate mean", "bootstrap") for cell in cells):
        text += ", by an approximate test"
    if methods := [cell.best_of for cell in cells if cell.best_of > 1]:
        text += f", and corrected for picking the best of {number_range(methods)}"
    return text


def caption(contrast: Contrast, results: Results) -> str:
    """Of its figure."""
    first = contrast.first
    if first.items:
        points = f"A point is {first.items.metric or 'a mean'}"
        points = "A point for each seed's mean" if first.seeds else points
        return f"{points} over the {plural(first.unit)}. The line shows the verdict's two bounds."
    name = unit(first, results)
    text = f"A point for each {name}."
    if contrast.has_a_rival:
        how = "ranks" if first.is_unpaired else "pairs"
        text += (
            f" The bar is drawn from the rival's median, but the verdict {how} the {plural(name)}."
        )
    return text
