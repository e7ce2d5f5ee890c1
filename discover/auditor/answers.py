"""Put an audit's first screen together: an answer to each question, from the claims that ran."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from discover.auditor.claim import AuditClaim
from discover.auditor.questions import Question, Said
from discover.report.answer import authors_words
from discover.report.findings import joined, with_verdict
from discover.report.numbers import listed, sentence
from discover.report.summary import RunSummary
from discover.stats.cases import Case
from discover.stats.results import Answer, Remark


@dataclass(frozen=True)
class Told:
    """A claim that was selected, with what it has to say."""

    claim: AuditClaim
    said: list[Said]
    leads: bool  # It comes before whatever else answers its question.


def answers(summary: RunSummary, told: Sequence[Told], general: Sequence[Said]) -> list[Answer]:
    placed = [
        *(remark for one in told if one.leads for remark in _of_a_claim(summary, one)),
        *((question, Remark(text)) for question, text in general if question != Question.OPEN),
        *(remark for one in told if not one.leads for remark in _of_a_claim(summary, one)),
        *((Question.OPEN, Remark(text)) for text in _left_open(summary, told)),
        *((question, Remark(text)) for question, text in general if question == Question.OPEN),
    ]
    by_question = defaultdict(list)
    for question, remark in placed:
        if remark.text or remark.claim:
            by_question[question].append(remark)
    return [Answer(one.heading, by_question[one]) for one in Question if by_question[one]]


def _of_a_claim(summary: RunSummary, told: Told) -> Iterator[tuple[Question, Remark]]:
    own, found = told.claim.question, summary.of[told.claim.proposition.id]
    cases = found.cases * (len({case.verdict for case in found.claim.cases}) > 1)
    if own == Question.USE and told.leads:
        yield Question.IN_SHORT, Remark(cases, found.claim.id)
        cases = ""
    texts = [text for question, text in told.said if question == own]
    said = joined(*texts, authors_words(found), cases)
    is_left_open = found.standing in ("untestable", "not-run")
    yield own, Remark(said or "The reason is below." * is_left_open, found.claim.id)
    yield from ((question, Remark(text)) for question, text in told.said if question != own)


def _left_open(summary: RunSummary, told: Sequence[Told]) -> Iterator[str]:
    """Each cause once, with the advice of the case that needs the most data."""
    topics: dict[str, dict[str, None]] = defaultdict(dict)
    cases: dict[str, list[Case]] = defaultdict(list)
    for one in told:
        claim = summary.of[one.claim.proposition.id].claim
        for case in with_verdict(claim, "error", "not-run", "void", "inconclusive"):
            cause = _cause(case, one.claim)
            topics[cause][one.claim.question.topic] = None
            cases[cause].append(case)
    for cause, names in topics.items():
        neediest = max(cases[cause], key=_need)
        file = f", in {neediest.params['file']}" if "file" in neediest.params else ""
        yield sentence(f"for {listed(list(names))}{file}: {neediest.reason}")


def _cause(case: Case, claim: AuditClaim) -> str:
    if case.verdict == "inconclusive":
        return claim.advice
    return next((control.why for control in case.controls if not control.held), case.reason)


def _need(case: Case) -> tuple[float, float]:
    rows = np.min(case.controls[0].values) if case.controls else 0  # That were scored
    return case.seeds_to_decide or math.inf, -float(rows)
