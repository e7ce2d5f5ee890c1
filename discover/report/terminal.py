"""A run's account as lines for a terminal, each with its colour."""

from collections.abc import Iterator

from discover.report.findings import Finding, joined
from discover.report.printable import printable
from discover.report.summary import RunSummary
from discover.stats.kinds import recorded_verdicts

COLOURS = {"holds": "green", "fails": "red", "broken": "red"}


def lines(summary: RunSummary) -> Iterator[tuple[str, str]]:
    return ((printable(line), colour) for line, colour in _lines(summary))


def _lines(summary: RunSummary) -> Iterator[tuple[str, str]]:
    for notice in summary.notices:
        if notice.is_grave:
            yield f"THIS RUN {notice.headline.upper()}. {notice.text}", "red"
        else:
            yield f"This run {notice.headline}. {notice.text}", "yellow"
    ids = max((len(found.claim.id) for found in summary.findings), default=0)
    badges = max((len(found.badge) for found in summary.findings), default=0)
    for found in summary.findings:
        said = joined(found.among_its_cases, found.basis)
        colour = "yellow" if found.is_partial else COLOURS.get(found.standing, "yellow")
        yield f"{found.claim.id:<{ids}}  {found.badge:<{badges}}  {said}".rstrip(), colour
        for remark in () if summary.results.answers else filter(None, _remarks(found)):
            yield f"{'':<{ids}}  {remark}", "yellow"
    yield summary.tally, "bold"


def _remarks(found: Finding) -> list[str]:
    """What its author has recorded as void is no news."""
    is_news = found.has_run and "void" not in recorded_verdicts(found.claim.recorded)
    return [found.obstacle * is_news, found.changes, found.advice, found.news]
