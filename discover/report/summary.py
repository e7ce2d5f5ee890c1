"""Sum up a run once, for the page, the terminal and every export alike."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from discover.report import answer, basis, outline
from discover.report.findings import Finding, finding_of, joined, with_verdict
from discover.report.replicates import MOST_NAMED, has_its_own
from discover.report.text import counted, first_of, listed, printable, sentence
from discover.stats.cases import NOT_REACHED, NOT_SELECTED
from discover.stats.results import Answer, Remark, Results
from discover.stats.verdicts import recorded_verdicts

# The words for one claim and for several
COUNTS = {
    "broken": ("is broken", "are broken"),
    "holds": ("holds", "hold"),
    "mixed": ("is mixed", "are mixed"),
    "fails": ("fails", "fail"),
    "untestable": ("is void", "are void"),
    "open": ("is undecided", "are undecided"),
    "partial": ("ran in part", "ran in part"),
    "not-run": ("did not run", "did not run"),
}
MOST_COVERED = 12
TERMINAL_COLOURS = {"holds": "green", "fails": "red", "broken": "red"}


@dataclass(frozen=True)
class Notice:
    """What a reader must know before any finding."""

    headline: str  # It follows the run's name.
    text: str
    is_grave: bool = False


@dataclass(frozen=True)
class RunSummary:
    results: Results

    @cached_property
    def of(self) -> dict[str, Finding]:
        """Return each claim's finding, by its id."""
        return {claim.id: finding_of(claim, self.results) for claim in self.results.claims}

    @cached_property
    def groups(self) -> dict[str, list[Finding]]:
        arranged = outline.groups(self.results.claims).items()
        return {group: [self.of[claim.id] for claim in members] for group, members in arranged}

    @property
    def findings(self) -> list[Finding]:
        """List the findings in the order of the page."""
        return [found for members in self.groups.values() for found in members]

    @property
    def answers(self) -> list[Answer]:
        return self.results.answers or answer.answers(self.findings)

    @property
    def scorecard(self) -> dict[str, list[Finding]]:
        rows = {name: [f for f in its if f.claim.scorecard] for name, its in self.groups.items()}
        return {name: its for name, its in rows.items() if its}

    def lines(self, asked: Answer) -> list[str]:
        """Write an answer as plain text. An audit's headline has its outcomes in its words."""
        if self.results.answers and not asked.question:
            return [remark.text for remark in asked.remarks]
        return list(map(self.plain, asked.remarks))

    def plain(self, remark: Remark) -> str:
        """Write a remark as plain text. A claim's name is in quotes, as it may be false."""
        found = self.of.get(remark.claim)
        return joined(f"“{found.name}”: {found.badge}." if found else "", remark.text)

    @property
    def notices(self) -> Iterator[Notice]:
        results = self.results
        if results.judged_by_older_rules:
            yield Notice(
                "was judged by older rules",
                "Its verdicts and numbers are as they were stored, and any warnings stand in the "
                "cases' own rows. The terms on its page are today's, which are stricter. Run it "
                "again to have it judged by those.",
            )
        if not results.complete:
            text = joined(*_first(results.problems), "Claims may be missing.")
            yield Notice("is incomplete", text, is_grave=True)
        if not any(found.has_run for found in self.findings):
            yield Notice("tested nothing", "It answers no question.", is_grave=True)
        if results.selection:
            yield Notice(
                "selected only part of the suite", sentence(f"Its command was: {results.selection}")
            )
        if skipped := list(filter(None, map(_skipped, self.findings))):
            claims = counted(len(skipped), "claim")
            why = "“What is left open?” says why." if results.answers else joined(*_first(skipped))
            yield Notice(f"did not run {claims}, wholly or in part", why)
        if results.reused_runs:
            calls = [f"{count:,} of {call}" for call, count in results.reused_calls.items()]
            yield Notice(
                f"reused {counted(results.reused_runs, 'result')} from an earlier run",
                joined(
                    f"The cache gave {listed(calls)}." if calls else "",
                    "Their code and arguments are unchanged. Anything else that they read was not "
                    "checked.",
                ),
            )

    @property
    def extent(self) -> str:
        """Say how much ran, as in "4 of 25 claims ran, on 5 seeds"."""
        results, ran = self.results, sum(found.has_run for found in self.findings)
        claims = counted(len(results.claims), "claim")
        if ran < len(results.claims):
            claims = f"{ran:,} of {claims} ran"
        cases = basis.weighed(results.claims)
        if any(has_its_own(case, results) for case in cases):
            return f"{claims}, on {basis.amounts(cases, results)} a case"
        return f"{claims}, on {counted(len(results.seeds), results.replicate)}" if cases else claims

    @property
    def counts(self) -> str:
        """Count the standings, as in "3 hold, 1 fails". A claim that ran in part counts apart."""
        found = Counter(
            "partial" if one.is_partial and one.standing != "broken" else one.standing
            for one in self.findings
        )
        return ", ".join(
            f"{found[name]:,} {words[found[name] > 1]}"
            for name, words in COUNTS.items()
            if found[name]
        )

    @property
    def tally(self) -> str:
        return sentence(": ".join(filter(None, [self.extent, self.counts])))

    @property
    def estimates(self) -> str:
        cases = basis.weighed(self.results.claims)
        return " or ".join(sorted(set(map(basis.estimates, cases)))) or "medians"

    @property
    def covered(self) -> list[str]:
        """List what the cases that ran were about."""
        cases = basis.weighed(self.results.claims)
        return list(dict.fromkeys(subject for case in cases for subject in case.covers))

    @property
    def scope(self) -> list[str]:
        """Return the paragraphs of the scope. An audit has its own among its answers."""
        if self.results.answers:
            return []
        written = [paragraph for paragraph in self.results.scope.split("\n\n") if paragraph]
        is_whole = self.results.complete and not self.results.selection
        if written and not (is_whole and all(one.is_whole for one in self.findings)):
            written[0] = f"Not all of the suite ran. The whole has this scope: {written[0]}"
        if not self.covered:
            return written
        names = listed(first_of(self.covered, MOST_COVERED))
        if unnamed := sum(not case.covers for case in basis.weighed(self.results.claims)):
            return [f"This run tested {names}, and has {counted(unnamed, 'other case')}.", *written]
        return [f"This run tested only {names}.", *written]

    @property
    def footnote(self) -> str:
        """Write what a table needs when it is taken away from its page."""
        notices = (f"This run {notice.headline}." for notice in self.notices)
        return joined(*notices, self.tally, f"Ranges are over the cases' {self.estimates}.")


def _first(sentences: list[str]) -> list[str]:
    return first_of(sentences, MOST_NAMED, f"And {len(sentences) - MOST_NAMED:,} more.")


def _skipped(found: Finding) -> str:
    """Say why a claim was skipped. Cases left out or never reached have a notice already."""
    unrun = with_verdict(found.claim, "not-run")
    reasons = [case.reason for case in unrun if case.reason not in (NOT_SELECTED, NOT_REACHED)]
    if not reasons:
        return ""
    name, reason = found.name[:200], reasons[0][:300].removesuffix(".")
    if not found.has_run:
        return f"“{name}” did not run ({reason})."
    count = f"{len(reasons):,} of {len(found.claim.cases):,}"
    return f"“{name}” did not run in {count} cases ({reason})."


def terminal_lines(summary: RunSummary) -> Iterator[tuple[str, str]]:
    return ((printable(line), colour) for line, colour in _terminal_lines(summary))


def _terminal_lines(summary: RunSummary) -> Iterator[tuple[str, str]]:
    for notice in summary.notices:
        if notice.is_grave:
            yield f"THIS RUN {notice.headline.upper()}. {notice.text}", "red"
        else:
            yield f"This run {notice.headline}. {notice.text}", "yellow"
    ids = max((len(found.claim.id) for found in summary.findings), default=0)
    badges = max((len(found.badge) for found in summary.findings), default=0)
    for found in summary.findings:
        said = joined(found.among_its_cases, found.basis)
        colour = "yellow" if found.is_partial else TERMINAL_COLOURS.get(found.standing, "yellow")
        yield f"{found.claim.id:<{ids}}  {found.badge:<{badges}}  {said}".rstrip(), colour
        for remark in () if summary.results.answers else filter(None, _remarks(found)):
            yield f"{'':<{ids}}  {remark}", "yellow"
    yield summary.tally, "bold"


def _remarks(found: Finding) -> list[str]:
    """What its author has recorded as void is no news."""
    is_news = found.has_run and "void" not in recorded_verdicts(found.claim.recorded)
    return [found.obstacle if is_news else "", found.changes, found.advice, found.news]
