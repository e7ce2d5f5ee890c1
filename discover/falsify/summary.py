"""The lines that the terminal shows at the end of a run."""

from collections import Counter
from collections.abc import Iterator

from discover.report import basis
from discover.report.numbers import counted
from discover.report.wording import advice, obstacle, standing_with_counts, warning
from discover.verdicts.kinds import recorded_verdicts
from discover.verdicts.looks import needed
from discover.verdicts.results import Claim, Results

COLOURS = {"holds": "green", "fails": "red", "broken": "red"}


def summary_lines(results: Results) -> Iterator[tuple[str, str]]:
    """Each line, with its colour."""
    for problem in results.problems:
        yield f"INCOMPLETE: {problem}", "red"
    width = max((len(claim.id) for claim in results.claims), default=0)
    for claim in results.claims:
        line = f"{claim.id:<{width}}  {_finding(claim)}  {basis.in_words(claim, results)}"
        yield line.rstrip(), COLOURS.get(claim.standing or "", "yellow")
        is_news = claim.verdict == "void" and "void" not in recorded_verdicts(claim.recorded)
        void = f"Void: {obstacle(claim)}." if is_news else ""
        for remark in filter(None, [void, warning(claim), advice(claim)]):
            yield f"{'':<{width}}  {remark}", "yellow"
    count = len(results.seeds)
    if needed(count) is None and basis.uses_the_runs_seeds(results):
        how = "--claims-seeds lists them, as in 0-4."
        yield f"A verdict takes five seeds, and this run had {count}. {how}", "yellow"
    if results.reused_runs:
        reused = counted(results.reused_runs, "result")
        yield f"{reused} of over_seeds came from an earlier run (--claims-cache).", "yellow"


def _finding(claim: Claim) -> str:
    counts = Counter(cell.verdict for cell in claim.cells)
    cells = ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items()))
    line = f"{claim.verdict:<12}  {standing_with_counts(claim):<26}  cells: {cells}"
    records = recorded_verdicts(claim.recorded)
    if records and claim.verdict not in records:
        line += f"  (recorded as {' or '.join(records)})"
    return line
