"""The claims that a report's first screen has room for, and what it says of each."""

import re
from collections.abc import Sequence
from itertools import chain, zip_longest

from discover.report import impostors
from discover.report.cases import where
from discover.report.contrasts import Contrast, contrasts
from discover.report.findings import Finding, joined
from discover.report.sizes import sound
from discover.report.text import number, number_range, percent
from discover.stats.results import Answer, Claim, Remark
from discover.stats.wording import NUMBERS, SLOT

MOST_CLAIMS = 5
ORDER = ("broken", "fails", "mixed", "untestable", "open", "holds")
IN_THE_HEADLINE = 2  # Claims, where a scorecard shares the first screen


def answers(findings: list[Finding]) -> list[Answer]:
    """Give the headline, which has no question. Beside a scorecard, a conclusion follows it."""
    if not any(found.claim.scorecard for found in findings):
        return [Answer("", _remarks(_chosen(findings)))]
    chosen = [found for found in _chosen(findings) if found.claim.lead or _is_a_surprise(found)]
    chosen.sort(key=lambda found: found.standing != "broken")
    headline, rest = chosen[:IN_THE_HEADLINE], chosen[IN_THE_HEADLINE:]
    return [
        Answer("", _remarks(headline)),
        Answer("What else was shown", _remarks([f for f in rest if f.standing == "holds"])),
        Answer("What was not shown", _remarks([f for f in rest if f.standing != "holds"])),
    ]


def _is_a_surprise(found: Finding) -> bool:
    return bool(found.standing == "broken" or found.news)


def _remarks(findings: list[Finding]) -> list[Remark]:
    return [Remark(_said(found), found.claim.id) for found in findings]


def passed_by(rows: list[Finding]) -> list[str]:
    """Name the impostors once for a whole table, if one passes every case of each of its rows."""
    names = [next(iter(impostors.always_passing(found.claim.cases)), "") for found in rows]
    have_held = all(found.standing in ("holds", "mixed") for found in rows)
    return list(dict.fromkeys(names)) if rows[1:] and all(names) and have_held else []


def in_brief(found: Finding, named: Sequence[str] = ()) -> str:
    """Word a row of the scorecard: its size, and an impostor that passes, unless one is `named`."""
    size = next((size.phrase for size in found.sizes if size.phrase), found.obstacle)
    passing = [] if named else impostors.passing(found.claim.cases)[:1]
    return joined(authors_words(found, "–") or size, *passing)


def _said(found: Finding) -> str:
    if text := authors_words(found):
        passing = found.impostors if found.claim.scorecard else ""  # Its wording is only a size.
        return joined(text, passing, found.changes, found.basis)
    size = next((size.phrase for size in found.sizes if size.phrase), "")
    is_told_by_its_size = size and found.standing not in ("broken", "untestable")
    detail = size if is_told_by_its_size else found.obstacle
    if is_told_by_its_size and found.sizes[0].contrast.first.comparison == "no-worse":
        detail = "" if found.changes else detail  # That has the same numbers, in points.
    advice = found.advice if found.claim.verdict == "inconclusive" else ""
    return joined(found.among_its_cases, detail, found.remarks, advice)


def _chosen(findings: list[Finding]) -> list[Finding]:
    """Take the claims that lead, in order. Others fill the room, or add a worse outcome."""
    ran = [found for found in findings if found.has_run]
    leading = sorted((one for one in ran if one.claim.lead), key=lambda one: one.claim.lead or 0)
    others = _by_turns([found for found in ran if not found.claim.lead])
    chosen = others[: max(0, MOST_CLAIMS - len(leading))]
    for standing in ("broken", "fails"):
        if all(found.standing != standing for found in (*leading, *chosen)):
            chosen += [found for found in others if found.standing == standing][:1]
    chosen.sort(key=lambda found: ORDER.index(found.standing))
    return [*leading, *chosen]


def _by_turns(findings: list[Finding]) -> list[Finding]:
    """Put one claim of each standing before a second of any, so that bad news gets room.

    Beside a claim that fails, an undecided one is no worse news, and waits with the second ones.
    """
    by_standing: dict[str, list[Finding]] = {name: [] for name in ORDER}
    for found in sorted(findings, key=_precedence):
        by_standing[found.standing].append(found)
    waiting = by_standing.pop("open") if by_standing["fails"] else []
    turns = list(zip_longest(*by_standing.values()))
    first = filter(None, chain.from_iterable(turns[:1]))
    later = [*waiting, *filter(None, chain.from_iterable(turns[1:]))]
    return [*first, *sorted(later, key=_precedence)]


def _precedence(found: Finding) -> int:
    """A claim that is worded for every standing answers the title, however it turns out."""
    return -len(found.claim.wording) if authors_words(found) else 0


def authors_words(found: Finding, to: str = " to ") -> str:
    """Fill in the claim's own wording, unless cases were left out: it is of the whole claim."""
    text = "" if found.is_partial else found.claim.wording.get(found.standing, "")
    return SLOT.sub(lambda slot: _filled(found.claim, slot, to), text)


def _filled(claim: Claim, slot: re.Match[str], to: str) -> str:
    """Fill a slot. Numbers are ranges over the cases, on the claim's first scale."""
    among, _, name = slot[1].rpartition(".")
    others = [case for case in claim.cases if case.verdict != "supported"]
    if name in NUMBERS:
        held = [case for case in claim.cases if case.verdict == "supported"]
        cases = {"held": held, "others": others}.get(among, claim.cases)
        found = contrasts(sound(cases)) or contrasts(cases)
        scores = _scores(found[0], name) if found else []
        return number_range(scores, percent if slot[2] else number, to)
    words = {
        "held": f"{len(claim.cases) - len(others):,}",
        "cases": f"{len(claim.cases):,}",
        "others": where(claim, others, 3),
    }
    return words.get(name, slot[0])


def _scores(contrast: Contrast, name: str) -> list[float | None]:
    if name not in ("impostor", "admitted"):
        return contrast.scores(name)
    found = impostors.records(contrast.cases)
    wanted = [record for record in found if record.admitted == (name == "admitted")]
    return [score for record in wanted for score in record.scores()]
