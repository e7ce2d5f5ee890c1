"""Sentences about one claim, generated from its results."""

import math
from collections.abc import Sequence

from discover.report import impostors
from discover.report.cases import case_name, introduction, where
from discover.report.contrasts import Contrast, contrasts
from discover.report.numbers import counted, sentence
from discover.verdicts.cells import Cell
from discover.verdicts.exhibits import Curve
from discover.verdicts.kinds import TOLERATED, recorded_verdicts
from discover.verdicts.results import Claim

VERBS = {
    "supported": "holds",
    "refuted": "fails",
    "inconclusive": "is undecided",
    "void": "could not be tested",
    "error": "broke",
    "not-run": "was not run",
}
# A file from the first release has verdicts alone.
STANDING_OF = {
    "supported": "holds",
    "refuted": "fails",
    "inconclusive": "open",
    "void": "untestable",
    "error": "broken",
}
SHORTFALLS = {
    "too small": "the difference is too small",
    "wrong sign": "the difference goes the other way",
    "too high": "it is too high",
    "too low": "it is too low",
    "too spread out": "the differences are too spread out",
    "runs missing": "too many runs are missing",
}
MOST_CONTRASTS = 3
MOST_SERIES = 12  # In one figure


def with_verdict(claim: Claim, *verdicts: str) -> list[Cell]:
    return [cell for cell in claim.cells if cell.verdict in verdicts]


def has_run(claim: Claim) -> bool:
    return any(cell.verdict != "not-run" for cell in claim.cells)


def status(claim: Claim) -> str:
    """What its badge says: its standing, or in a file from the first release its verdict."""
    return (has_run(claim) and claim.standing) or claim.verdict


def outcome(claim: Claim) -> str:
    """Its status as a standing, or else "not-run"."""
    if claim.standing is None and claim.verdict != "error" and with_verdict(claim, "supported"):
        return "holds" if claim.verdict == "supported" else "mixed"
    return STANDING_OF.get(status(claim), status(claim))


def clauses(claim: Claim, most: int = 4) -> list[str]:
    """As in "holds in 10 of 12 cases", and then "fails in 2 (interleave)"."""
    total = len(claim.cells)
    found: list[str] = []
    for verdict, verb in VERBS.items():
        chosen = with_verdict(claim, verdict)
        if len(chosen) == total:
            everywhere = " in both cases" if total == 2 else f" in all {total:,} cases"
            return [verb if total == 1 or " not " in verb else verb + everywhere]
        if chosen:
            count = f"{len(chosen):,}" if found else f"{len(chosen):,} of {total:,} cases"
            is_the_rule = verdict == "supported" and 2 * len(chosen) > total
            named = "" if is_the_rule or not most else f" ({where(claim, chosen, most)})"
            found.append(f"{verb} in {count}{named}")
    if claim.at_least and with_verdict(claim, "supported"):
        found[0] += f", where {claim.at_least} were claimed"
    return found


def finding(claim: Claim, most: int = 4) -> str:
    first, *rest = clauses(claim, most)
    first = first.removeprefix("is ").removeprefix("was ")
    text = " ".join([sentence(first), *(f"It {clause}." for clause in rest)])
    if outcome(claim) == "open" and with_verdict(claim, "refuted"):
        text += " Among so many cases, those that fail could do so by chance."
    return text


def sound_contrasts(claim: Claim) -> list[Contrast]:
    """Without the cases whose controls failed: their numbers say nothing of the claim."""
    cells = with_verdict(claim, "supported", "refuted", "inconclusive", "void")
    return contrasts([cell for cell in cells if all(control.held for control in cell.controls)])


def sizes(claim: Claim) -> list[str]:
    """How large its effects are: a sentence for each scale."""
    found = sound_contrasts(claim)
    lines = []
    for contrast in found[:MOST_CONTRASTS]:
        is_part = len(contrast.cells) < len(claim.cells)
        place = f"{introduction(claim, contrast.cells)}, " if is_part else ""
        holding = [cell for cell in contrast.cells if cell.verdict == "supported"]
        others = [cell for cell in contrast.cells if cell.verdict != "supported"]
        if holding and others:  # One range over both would say nothing of either.
            lines.append(sentence(f"{place}in the cases that hold, {Contrast(holding).in_words}"))
            lines.append(sentence(f"elsewhere {Contrast(others).measured}"))
        else:
            lines.append(sentence(place + contrast.in_words))
    if len(found) > MOST_CONTRASTS:
        lines.append(f"{len(found) - MOST_CONTRASTS} more kinds of comparison are in the CSV.")
    return [*lines, *impostors.passing(claim.cells)]


def obstacle(claim: Claim) -> str:
    """Why the first of its cases that broke, or else that could not be tested, was so."""
    cells = with_verdict(claim, "error") or with_verdict(claim, "void")
    if not cells and not has_run(claim):
        cells = claim.cells
    return reason(cells[0]) if cells else ""


def reason(cell: Cell) -> str:
    failed = [control.why for control in cell.controls if not control.held]
    if cell.verdict == "void" and failed:
        return f"a control was not met ({failed[0]})"
    if cell.verdict in ("supported", "refuted"):  # Its own reason is a warning.
        return SHORTFALLS.get(cell.shortfall or "", "")
    return cell.reason


def agreement(claim: Claim) -> str:
    """For a claim that its source said it had not shown."""
    if not claim.disclaimed_by or not has_run(claim):
        return ""
    if outcome(claim) == "fails":
        return f"This agrees with {claim.disclaimed_by}, which never claimed it."
    if outcome(claim) == "holds":
        return f"This goes further than {claim.disclaimed_by}, which left it open."
    return f"This does not contradict {claim.disclaimed_by}, which never claimed it."


def tally(claim: Claim) -> str:
    """As in "10 of 12", where the standing alone would hide that."""
    supported = len(with_verdict(claim, "supported"))
    return f"{supported:,} of {len(claim.cells):,}" if 0 < supported < len(claim.cells) else ""


def standing_with_counts(claim: Claim) -> str:
    if not tally(claim):
        return str(claim.standing)
    claimed = f", and {claim.at_least} were claimed" if claim.at_least else ""
    counts = f"holds in {tally(claim)}{claimed}"
    return counts if claim.standing == "holds" else f"{claim.standing}: {counts}"


def advice(claim: Claim) -> str:
    """How many seeds would decide its undecided cases."""
    undecided = [cell for cell in with_verdict(claim, "inconclusive") if cell.rule]
    if not undecided:
        return ""
    hardest = max(undecided, key=lambda cell: cell.seeds_to_decide or math.inf)
    if len(claim.cells) == 1:
        return f"Undecided: {hardest.reason}."
    which = "The one undecided case" if len(undecided) == 1 else "The hardest undecided case"
    return f"{which} ({case_name(claim, hardest)}): {hardest.reason}."


def warning(claim: Claim) -> str:
    """What a reader must know beside the verdict of its decided cases."""
    warned = [cell for cell in with_verdict(claim, "supported", "refuted") if cell.reason]
    if not warned:
        return ""
    place = "" if len(claim.cells) == 1 else f" ({case_name(claim, warned[0])})"
    others = f" {counted(len(warned), 'case')} have a warning." if len(warned) > 1 else ""
    return f"Warning{place}: {warned[0].reason}.{others}"


def chance(cell: Cell) -> str:
    """The p-value of a refutation where there is one, and else that of support."""
    if cell.verdict == "refuted" or (cell.p_refute or 0.0) <= (cell.alpha or 0.05):
        return (
            f"too few, p = {cell.p_refute:.2g}"
            if cell.per_seed
            else f"short, p = {cell.p_refute:.2g}"
        )
    return f"p = {cell.p_value:.2g}"


def row(claim: Claim, basis: str) -> list[str]:
    """Its row of the table of findings, as plain text."""
    found = " ".join(
        filter(None, [finding(claim), sentence(basis), warning(claim), agreement(claim)])
    )
    size = " ".join(sizes(claim)) or sentence(obstacle(claim)[:300])
    return [claim.title or claim.statement, found, size, status(claim).replace("-", " ")]


def curve_caption(curve: Curve, replicate: str) -> str:
    text = ""
    if any(len(series.y) > 1 for series in curve.series):
        text = f"Lines are medians, in a band from the lowest {replicate} to the highest."
    if len(curve.series) > MOST_SERIES:
        text += f" The JSON has {len(curve.series) - MOST_SERIES} more series."
    return text


def record_remark(claim: Claim) -> str:
    """Where this run's verdict is not the one that the claim's author last found."""
    records = recorded_verdicts(claim.recorded)
    is_as_before = claim.verdict in records or (
        "inconclusive" in records and claim.verdict in TOLERATED["inconclusive"]
    )
    if claim.verdict == "not-run" or not records or is_as_before:
        return ""
    return f"Its author last found it {' or '.join(records)}, and this run {claim.verdict}."


def reasons_for_margins(cells: Sequence[Cell]) -> list[str]:
    return list(map(sentence, dict.fromkeys(cell.why for cell in cells if cell.why)))[:4]
