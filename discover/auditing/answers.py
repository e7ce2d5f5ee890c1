"""Put an audit's first screen together: an answer to each question, from the claims that ran."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from discover.auditing.claim import AuditClaim
from discover.auditing.questions import Question, Said
from discover.report.account import Account
from discover.report.answer import authors_words
from discover.report.findings import joined, with_verdict
from discover.report.numbers import listed, sentence
from discover.verdicts.cells import Cell
from discover.verdicts.results import Answer, Remark


@dataclass(frozen=True)
class Told:
    """A claim that was selected, with what it has to say."""

    claim: AuditClaim
    said: list[Said]
    leads: bool  # It comes before whatever else answers its question.


def answers(account: Account, told: Sequence[Told], general: Sequence[Said]) -> list[Answer]:
    placed = [
        *(remark for one in told if one.leads for remark in _of_a_claim(account, one)),
        *((question, Remark(text)) for question, text in general if question != Question.OPEN),
        *(remark for one in told if not one.leads for remark in _of_a_claim(account, one)),
        *((Question.OPEN, Remark(text)) for text in _left_open(account, told)),
        *((question, Remark(text)) for question, text in general if question == Question.OPEN),
    ]
    by_question = defaultdict(list)
    for question, remark in placed:
        if remark.text or remark.claim:
            by_question[question].append(remark)
    return [Answer(one.heading, by_question[one]) for one in Question if by_question[one]]


def _of_a_claim(account: Account, told: Told) -> Iterator[tuple[Question, Remark]]:
    own, found = told.claim.question, account.of[told.claim.proposition.id]
    cases = found.cases * (len({cell.verdict for cell in found.claim.cells}) > 1)
    if own == Question.USE and told.leads:
        yield Question.IN_SHORT, Remark(cases, found.claim.id)
        cases = ""
    texts = [text for question, text in told.said if question == own]
    said = joined(*texts, authors_words(found), cases)
    is_left_open = found.standing in ("untestable", "not-run")
    yield own, Remark(said or "The reason is below." * is_left_open, found.claim.id)
    yield from ((question, Remark(text)) for question, text in told.said if question != own)


def _left_open(account: Account, told: Sequence[Told]) -> Iterator[str]:
    """Each cause once, with the advice of the case that needs the most data."""
    topics: dict[str, dict[str, None]] = defaultdict(dict)
    cells: dict[str, list[Cell]] = defaultdict(list)
    for one in told:
        claim = account.of[one.claim.proposition.id].claim
        for cell in with_verdict(claim, "error", "not-run", "void", "inconclusive"):
            cause = _cause(cell, one.claim)
            topics[cause][one.claim.question.topic] = None
            cells[cause].append(cell)
    for cause, names in topics.items():
        neediest = max(cells[cause], key=_need)
        file = f", in {neediest.params['file']}" if "file" in neediest.params else ""
        yield sentence(f"for {listed(list(names))}{file}: {neediest.reason}")


def _cause(cell: Cell, claim: AuditClaim) -> str:
    if cell.verdict == "inconclusive":
        return claim.advice
    return next((control.why for control in cell.controls if not control.held), cell.reason)


def _need(cell: Cell) -> tuple[float, float]:
    rows = np.min(cell.controls[0].values) if cell.controls else 0  # That were scored
    return cell.seeds_to_decide or math.inf, -float(rows)
