"""The six verdicts, how cells combine into a claim, and which verdicts fail a run."""

from collections.abc import Iterable

# A claim takes the first of these that any of its cells has.
VERDICTS = ("error", "refuted", "void", "not-run", "inconclusive", "supported")

TOLERATED = {
    "supported": {"supported"},
    "refuted": {"refuted", "inconclusive"},
    "void": {"void"},
    "inconclusive": {"supported", "refuted", "inconclusive"},
}


def combined(verdicts: Iterable[str]) -> str:
    return min(verdicts, key=VERDICTS.index)


def recorded_verdicts(recorded: str | Iterable[str] | None) -> tuple[str, ...]:
    if recorded is None:
        return ()
    return (recorded,) if isinstance(recorded, str) else tuple(recorded)


def fails_run(verdict: str, recorded: str | Iterable[str] | None, strict: bool) -> bool:
    if strict:
        return verdict != "supported"
    records = recorded_verdicts(recorded) or ("supported",)
    return verdict != "not-run" and not any(verdict in TOLERATED[record] for record in records)
