"""The answer at the top of a report: a few sentences, from this run's results alone."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import chain, zip_longest

from discover.report import basis, impostors, wording
from discover.report.cases import introduction, where
from discover.report.contrasts import Contrast, contrasts
from discover.report.numbers import counted, listed, number, number_range, percent, sentence
from discover.report.outline import in_page_order
from discover.report.replicates import has_its_own
from discover.verdicts.results import Claim, Results
from discover.verdicts.slots import NUMBERS, SLOT

MOST_SENTENCES = 5
# In the order of the answer, with the words for one claim and for several
OUTCOMES = {
    "broken": ("broke", "broke"),
    "holds": ("holds", "hold"),
    "mixed": ("holds in part", "hold in part"),
    "fails": ("fails", "fail"),
    "untestable": ("could not be tested", "could not be tested"),
    "open": ("is undecided", "are undecided"),
    "not-run": ("was not run", "were not run"),
}


@dataclass(frozen=True)
class Line:
    text: str
    claim: Claim | None = None


def counts(results: Results) -> list[tuple[str, str]]:
    """Each outcome that occurs, with words such as "3 hold"."""
    found = Counter(map(wording.outcome, results.claims))
    return [
        (name, f"{found[name]:,} {words[found[name] > 1]}")
        for name, words in OUTCOMES.items()
        if found[name]
    ]


def extent(results: Results) -> str:
    """As in "4 of 25 claims ran, on 5 seeds"."""
    ran = sum(map(wording.has_run, results.claims))
    claims = counted(len(results.claims), "claim")
    if ran < len(results.claims):
        claims = f"{ran:,} of {claims} ran"
    cells = basis.weighed(results.claims)
    if any(has_its_own(cell, results) for cell in cells):
        return f"{claims}, on {basis.amounts(cells, results)} a case"
    return f"{claims}, on {counted(len(results.seeds), results.replicate)}"


def footnote(results: Results) -> str:
    """For a table that is taken away from its page."""
    ranges = f"Ranges are over the cases' {estimates(results)}."
    return " ".join(filter(None, [_caveat(results), sentence(extent(results)), ranges]))


def estimates(results: Results) -> str:
    kinds = {"means" if cell.items else "medians" for cell in basis.weighed(results.claims)}
    return " or ".join(sorted(kinds)) or "medians"


def answer(results: Results) -> list[Line]:
    lines = [Line(text) for text in filter(None, [_caveat(results)])]
    for claim in _chosen(results, len(lines)):
        parts = _about(claim), sentence(basis.in_words(claim, results)), wording.warning(claim)
        lines.append(Line(" ".join(filter(None, parts)), claim))
    return lines


def _caveat(results: Results) -> str:
    cells = [cell for claim in results.claims for cell in claim.cells]
    ran = sum(cell.verdict != "not-run" for cell in cells)
    if not ran:
        return "Nothing was tested, so this run answers nothing."
    if not results.complete:
        return "This run broke before its end, so what follows is only part of the answer."
    if results.selection:
        return "Only part of the suite was run, so what follows is only part of the answer."
    return ""


def _chosen(results: Results, used: int) -> list[Claim]:
    """The claims that lead, in their order. Others fill the room, or add a worse outcome."""
    ran = list(filter(wording.has_run, in_page_order(results.claims)))
    leading = sorted((claim for claim in ran if claim.lead), key=lambda claim: claim.lead or 0)
    others = _by_turns([claim for claim in ran if not claim.lead])
    chosen = others[: max(0, MOST_SENTENCES - used - len(leading))]
    for outcome in ("broken", "fails"):
        if outcome not in map(wording.outcome, [*leading, *chosen]):
            chosen += [claim for claim in others if wording.outcome(claim) == outcome][:1]
    chosen.sort(key=lambda claim: list(OUTCOMES).index(wording.outcome(claim)))
    return [*leading, *chosen]


def _by_turns(claims: list[Claim]) -> list[Claim]:
    """One claim of each outcome before a second of any, so that bad news is never crowded out.

    Beside a claim that fails, an undecided one is no worse news, and waits with the second ones.
    """
    by_outcome: dict[str, list[Claim]] = {name: [] for name in OUTCOMES}
    for claim in sorted(claims, key=_precedence):
        by_outcome[wording.outcome(claim)].append(claim)
    waiting = by_outcome.pop("open") if by_outcome["fails"] else []
    turns = list(zip_longest(*by_outcome.values()))
    first = filter(None, chain.from_iterable(turns[:1]))
    later = [*waiting, *filter(None, chain.from_iterable(turns[1:]))]
    return [*first, *sorted(later, key=_precedence)]


def _precedence(claim: Claim) -> int:
    """A claim that is worded for every standing answers the title, however it turns out."""
    return -len(claim.wording) if _authors_wording(claim) else 0


def _authors_wording(claim: Claim) -> str:
    """It was written for the whole claim, so it does not serve where cases were left out."""
    if wording.with_verdict(claim, "not-run"):
        return ""
    return claim.wording.get(wording.outcome(claim), "")


def _about(claim: Claim) -> str:
    if text := _authors_wording(claim):
        return SLOT.sub(lambda slot: _filled(claim, slot), text)
    name = " ".join((claim.title or claim.statement).split()).rstrip(".")
    name = name if len(name) <= 200 else f"{name[:199]}…"
    disclaimer = f", which {claim.disclaimed_by} never claimed," if claim.disclaimed_by else ""
    found = wording.sound_contrasts(claim)
    if wording.outcome(claim) in ("broken", "untestable") or not found:
        detail = wording.obstacle(claim)[:300]
    else:
        is_part = len(found[0].cells) < len(claim.cells)
        detail = f"{introduction(claim, found[0].cells, 2)}, " * is_part + found[0].in_words
    text = f"“{name}”{disclaimer} {listed(wording.clauses(claim, 2))}"
    if wording.outcome(claim) == "open" and wording.with_verdict(claim, "refuted"):
        text += ", which could be chance"
    said = sentence(f"{text}: {detail}" if detail else text)
    return " ".join([said, *impostors.passing(claim.cells)])


def _filled(claim: Claim, slot: re.Match[str]) -> str:
    """Numbers are ranges over the cases, on the claim's first scale."""
    name = slot[1]
    if name in NUMBERS:
        found = wording.sound_contrasts(claim) or contrasts(claim.cells)
        return number_range(
            _scores(found[0], name) if found else [], percent if slot[2] else number
        )
    others = [cell for cell in claim.cells if cell.verdict != "supported"]
    words = {
        "held": f"{len(claim.cells) - len(others):,}",
        "cases": f"{len(claim.cells):,}",
        "others": where(claim, others, 3),
    }
    return words.get(name, slot[0])


def _scores(contrast: Contrast, name: str) -> list[float | None]:
    if name not in ("impostor", "admitted"):
        return contrast.scores(name)
    found = impostors.records(contrast.cells)
    wanted = [record for record in found if record.admitted == (name == "admitted")]
    return [score for record in wanted for score in record.scores()]
