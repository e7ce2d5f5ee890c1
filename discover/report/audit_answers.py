"""Put an audit's findings into its answer, and the questions that follow it."""

from collections.abc import Callable

from msgspec import structs

from discover.report.answer import authors_words
from discover.report.pages import environment
from discover.report.summary import RunSummary
from discover.report.text import listed, percent, runs_of
from discover.stats.results import Answer, Remark, Results


def with_answers(results: Results, **findings: object) -> Results:
    """Render `audit.txt.j2`, which calls `ask` for each question and `remark` for each paragraph.

    The answers are stored with the results, so that the page can be rebuilt from the JSON alone.
    """
    summary, answers = RunSummary(results), list[Answer]()

    def ask(question: str) -> None:
        answers.append(Answer(question, []))

    def remark(claim: str = "", *, caller: Callable[[], str]) -> str:
        text = " ".join(filter(None, map(str.strip, caller().splitlines())))
        if text or claim:
            answers[-1].remarks.append(Remark(text, claim))
        return ""

    pages = environment(None).overlay(line_statement_prefix="%")
    pages.filters |= {one.__name__: one for one in (authors_words, listed, percent, runs_of)}
    pages.globals |= {"percent": percent, "ask": ask, "remark": remark}
    pages.get_template("audit.txt.j2").render(findings, found=summary.of)
    given = [answer for answer in answers if answer.remarks]
    in_full = (answer.remarks for answer in given if answer.question)
    scope = "\n\n".join(" ".join(map(summary.plain, remarks)) for remarks in in_full)
    return structs.replace(results, answers=given, scope=scope)
