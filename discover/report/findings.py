"""What a run found of one claim. Every output takes its words for a claim from here."""

import math
from dataclasses import dataclass

from discover.report import basis, impostors, sizes
from discover.report.cases import case_name, where
from discover.report.contrasts import contrasts
from discover.report.sizes import Size, size_of
from discover.report.text import sentence
from discover.stats.cases import Case
from discover.stats.results import Claim, Results
from discover.stats.verdicts import OUTCOMES, STANDING_OF, TOLERATED, recorded_verdicts

VERBS = {
    "supported": "holds",
    "refuted": "fails",
    "inconclusive": "is undecided",
    "void": "is void",
    "error": "is broken",
}
SHORTFALLS = {
    "too small": "the difference is too small",
    "wrong sign": "the difference goes the other way",
    "too high": "it is too high",
    "too low": "it is too low",
    "too spread out": "the differences are too spread out",
    "runs missing": "too many runs are missing",
}
BESIDE_A_BASELINE = {
    "too small": "the baseline does nearly as well",
    "wrong sign": "the baseline does as well, or better",
}
MOST_SIZES = 3
LONGEST_REASON = 500


@dataclass(frozen=True)
class Finding:
    """Each text is whole sentences, or empty."""

    claim: Claim
    name: str
    standing: str  # In the cases that ran, or "not-run"
    is_partial: bool  # Some of its cases ran, and some did not.
    badge: str  # The standing with its counts, as in "mixed: 7 of 12"
    cases: str  # Which of them hold, fail and so on
    sizes: list[Size]  # One for each scale
    obstacle: str  # Why it broke, could not be tested or did not run
    advice: str  # What would decide it
    basis: str
    impostors: str  # Those that pass
    agreement: str  # With a source that never claimed it
    changes: str  # What its worst case lost, in points and by item
    news: str  # If its author last found otherwise

    @property
    def has_run(self) -> bool:
        return self.standing != "not-run"

    @property
    def is_whole(self) -> bool:
        return self.has_run and not self.is_partial

    @property
    def among_its_cases(self) -> str:
        """Return `cases`, where it adds anything to the badge."""
        return self.cases if self.has_run and len(self.claim.cases) > 1 else ""

    @property
    def remarks(self) -> str:
        return joined(self.changes, self.impostors, self.basis, self.agreement)

    @property
    def how_large(self) -> str:
        return joined(*(size.phrase for size in self.sizes), self.obstacle)


def joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def finding_of(claim: Claim, results: Results) -> Finding:
    ran = [case for case in claim.cases if case.verdict != "not-run"]
    is_partial = 0 < len(ran) < len(claim.cases)
    standing = _standing(claim, ran)
    name = " ".join((claim.title or claim.statement).split()).removesuffix(".")
    label = sentence(claim.label).removesuffix(".") if claim.beside else ""
    return Finding(
        claim=claim,
        name=f"{label}: {name}" if label else name,
        standing=standing,
        is_partial=is_partial,
        badge=_badge(claim, standing, ran),
        cases=_cases(claim, ran),
        sizes=[size_of(claim, contrast) for contrast in contrasts(ran)[:MOST_SIZES]],
        obstacle=_obstacle(claim, standing),
        advice=_advice(claim),
        basis=sentence(basis.in_words(claim, results)),
        impostors=joined(*impostors.passing(claim.cases)),
        agreement=_agreement(claim, standing) if len(ran) == len(claim.cases) else "",
        changes=sizes.of_the_worst_case(claim),
        news=_news(claim),
    )


def with_verdict(claim: Claim, *verdicts: str) -> list[Case]:
    return [case for case in claim.cases if case.verdict in verdicts]


def _standing(claim: Claim, ran: list[Case]) -> str:
    verdicts = {case.verdict for case in ran}
    if not ran:
        return "not-run"
    if len(ran) < len(claim.cases) and len(verdicts) == 1:
        return STANDING_OF[ran[0].verdict]
    return claim.standing


def _badge(claim: Claim, standing: str, ran: list[Case]) -> str:
    if not ran:
        return "not run"
    is_whole = len(ran) == len(claim.cases)
    count = len(with_verdict(claim, "error" if standing == "broken" else "supported"))
    out_of = f"{len(ran):,}" if is_whole else f"the {len(ran):,} that ran"
    if 0 < count < len(ran):
        return f"{OUTCOMES[standing]}: {count:,} of {out_of}"
    return OUTCOMES[standing] if is_whole else f"{OUTCOMES[standing]} in {out_of}"


def _cases(claim: Claim, ran: list[Case]) -> str:
    """Say how the cases went: "Holds in 10 of 12 cases. It fails in 2 (interleave)"."""
    total = len(claim.cases)
    if not ran:
        return "Did not run."
    said: list[str] = []
    for verdict, verb in VERBS.items():
        chosen = with_verdict(claim, verdict)
        is_the_rule = len(chosen) == total or (verdict == "supported" and 2 * len(chosen) > total)
        names = "" if is_the_rule or not chosen else f" ({where(claim, chosen)})"
        if chosen and said:
            said.append(f"It {verb} in {len(chosen):,}{names}.")
        elif chosen:
            share = _share(len(chosen), len(ran), total)
            said.append(sentence(f"{OUTCOMES[verdict]}{share}{names}"))
    if len(ran) < total:
        said.append(f"{total - len(ran):,} of its {total:,} cases did not run.")
    if claim.at_least:
        said.append(f"It was claimed for at least {claim.at_least:,}.")
    return joined(*said)


def _share(count: int, ran: int, total: int) -> str:
    if count < ran < total:
        return f" in {count:,} of the {ran:,} that ran"
    if ran < total:
        return f" in the {ran:,} that ran"
    if count < total:
        return f" in {count:,} of {total:,} cases"
    return {1: "", 2: " in both cases"}.get(total, f" in all {total:,} cases")


def reason(case: Case) -> str:
    """Say why a case is not supported."""
    failed = [control.why for control in case.controls if not control.held]
    if case.verdict == "void" and failed:
        return f"a control failed: {failed[0]}"
    is_a_contest = case.comparison == "greater" and case.bar is None
    words = SHORTFALLS | BESIDE_A_BASELINE if is_a_contest else SHORTFALLS
    return "; ".join(filter(None, [words.get(case.shortfall or ""), case.reason]))


def _obstacle(claim: Claim, standing: str) -> str:
    """Say why the first case that broke, was void or did not run did so."""
    cases = with_verdict(claim, "error") or with_verdict(claim, "void")
    cases = claim.cases if standing == "not-run" else cases
    if not cases:
        return ""
    text = " ".join(reason(cases[0]).split())
    text = text if len(text) <= LONGEST_REASON else f"{text[: LONGEST_REASON - 1]}…"
    is_alike = len(cases) == len(claim.cases)
    return sentence(text if is_alike else f"for {case_name(claim, cases[0])}: {text}")


def _advice(claim: Claim) -> str:
    undecided = [case for case in with_verdict(claim, "inconclusive") if case.reason]
    if not undecided:
        return ""
    hardest = max(undecided, key=lambda case: case.seeds_to_decide or math.inf)
    if len(claim.cases) == 1:
        return f"Undecided: {hardest.reason}."
    which = "The one undecided case" if len(undecided) == 1 else "The hardest undecided case"
    return f"{which} ({case_name(claim, hardest)}): {hardest.reason}."


def _agreement(claim: Claim, standing: str) -> str:
    if not claim.disclaimed_by:
        return ""
    if standing == "fails":
        return f"This agrees with {claim.disclaimed_by}, which never claimed it."
    if standing == "holds":
        return f"This goes further than {claim.disclaimed_by}, which left it open."
    return f"This does not contradict {claim.disclaimed_by}, which never claimed it."


def _news(claim: Claim) -> str:
    records = recorded_verdicts(claim.recorded)
    is_as_before = claim.verdict in records or (
        "inconclusive" in records and claim.verdict in TOLERATED["inconclusive"]
    )
    if claim.verdict == "not-run" or not records or is_as_before:
        return ""
    before = " or ".join(f"“{OUTCOMES[record]}”" for record in records)
    return f"Its worst case was recorded as {before}, and is now “{OUTCOMES[claim.verdict]}”."
