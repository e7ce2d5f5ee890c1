"""Put an audit's first screen together: an answer to each question, from the claims that ran."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from discover.auditing.claim import AuditClaim
from discover.auditing.questions import Question, Said
from discover.report.account import Account
from discover.report.answer import authors_words
from discover.report.findings import Finding, joined, with_verdict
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
    if own == Question.USE and told.leads:
        yield Question.IN_SHORT, Remark("", found.claim.id)
    texts = (text for question, text in told.said if question == own)
    yield own, Remark(joined(*texts, authors_words(found), found.warning), found.claim.id)
    yield from ((question, Remark(text)) for question, text in told.said if question != own)


def _left_open(account: Account, told: Sequence[Told]) -> Iterator[str]:
    """Each cause once, with the advice of the claim that had the fewest rows."""
    topics: dict[str, list[str]] = defaultdict(list)
    cells: dict[str, list[Cell]] = defaultdict(list)
    for one in told:
        for cell in _unsettled(account.of[one.claim.proposition.id]):
            failed = (control.why for control in cell.controls if not control.held)
            cause = next(failed, cell.reason)
            topics[cause].append(one.claim.question.topic)
            cells[cause].append(cell)
    for cause, names in topics.items():
        fewest = min(cells[cause], key=lambda cell: cell.controls[0].values if cell.controls else 0)
        yield sentence(f"for {listed(list(dict.fromkeys(names)))}: {fewest.reason}")


def _unsettled(found: Finding) -> Iterator[Cell]:
    """One case of each kind."""
    for verdict in ("error", "not-run", "void", "inconclusive"):
        if cells := with_verdict(found.claim, verdict):
            yield max(cells, key=lambda cell: cell.seeds_to_decide or float("inf"))
