"""The six verdicts, a claim's overall verdict or standing, and which verdicts fail a run."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, get_args

# A claim takes the first of these that any of its cases has.
Verdict = Literal["error", "refuted", "void", "not-run", "inconclusive", "supported"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
# What a run asks of a claim: support, its record, or only that it is better than this verdict.
Demand = Literal["strict", "recorded", "void", "refuted"]

# For each verdict that can be recorded, those that then let a run pass.
TOLERATED = {
    "supported": {"supported"},
    "refuted": {"refuted", "inconclusive"},
    "void": {"void"},
    "inconclusive": {"supported", "refuted", "inconclusive"},
}
Standing = Literal["broken", "holds", "mixed", "fails", "untestable", "open"]
STANDING_OF: dict[str, Standing] = {  # Where all of a claim's cases have that verdict
    "supported": "holds",
    "refuted": "fails",
    "inconclusive": "open",
    "void": "untestable",
    "error": "broken",
}
# The one word that a reader meets for each, whether it is a case's verdict or a claim's standing
OUTCOMES = {
    **dict.fromkeys(("supported", "holds"), "holds"),
    **dict.fromkeys(("refuted", "fails"), "fails"),
    **dict.fromkeys(("inconclusive", "open"), "undecided"),
    **dict.fromkeys(("void", "untestable"), "void"),
    **dict.fromkeys(("error", "broken"), "broken"),
    "mixed": "mixed",
    "not-run": "not run",
}


def combined(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=VERDICTS.index)


def recorded_verdicts(recorded: str | Iterable[str] | None) -> tuple[str, ...]:
    if recorded is None:
        return ()
    return (recorded,) if isinstance(recorded, str) else tuple(recorded)


def fails_run(verdict: Verdict, recorded: str | Iterable[str] | None, demand: Demand) -> bool:
    if demand == "strict":
        return verdict != "supported"
    if demand != "recorded" and VERDICTS.index(verdict) > VERDICTS.index(demand):
        return False
    records = recorded_verdicts(recorded) or ("supported",)
    return verdict != "not-run" and not any(verdict in TOLERATED[record] for record in records)


def must_fail(
    verdict: Verdict, has_others: bool, recorded: str | Iterable[str] | None, demand: Demand
) -> bool:
    """Return whether a claim with this verdict so far fails the run, whatever its other cases."""
    possible = VERDICTS[: VERDICTS.index(verdict) + 1] if has_others else (verdict,)
    return all(fails_run(other, recorded, demand) for other in possible if other != "not-run")


def standing(verdicts: Sequence[Verdict], at_least: int | None = None) -> Standing:
    """Sum up a claim's cases. It is said to hold in `at_least` of them, or by default in all."""
    counts = Counter(verdicts)
    ran = counts.keys() - {"not-run"}
    claimed = at_least or len(verdicts)
    if "error" in ran:
        return "broken"
    if counts["supported"] >= claimed:
        return "holds"
    if "supported" in ran:
        return "mixed" if len(ran) > 1 else "open"
    # A case that is void or did not run may be one of those that hold.
    if len(verdicts) - counts["refuted"] < claimed:
        return "fails"
    return "untestable" if ran == {"void"} else "open"
