"""Sentences labelled with roles: a table with a column per role, or with a column of roles."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from discover.readers.flat_rows import Records, filler_of, with_roles_apart
from discover.readers.frames import open_table
from discover.readers.printed import decoded
from discover.readers.questions import Question, checked, literal, questions_of
from discover.readers.text import Reading, composed
from discover.readers.words import LETTER, Span

FIELDS = ("sentence", "roles", "answer", "questions", "choices")
ODD_SPACE = re.compile(rf"\A | \Z|\xa0|({LETTER}|[.,?!:])\0+{LETTER}")  # NUL joins two texts.
MAX_LINES = 2_000_000


@dataclass(frozen=True)
class Labelled:
    line: int
    text: str
    fillers: dict[str, str]  # By role
    answer: str | None = None  # The text that the model should go on with
    spans: dict[str, Span] = field(default_factory=dict)  # Of the roles that gave theirs
    words: dict[str, str] = field(default_factory=dict)  # Of the features that gave theirs
    choices: list[Any] | None = None  # Beside `answer`
    questions: tuple[Question, ...] = ()
    hypothesis: str = ""  # The name of these roles, if the row has rivals
    rivals: tuple["Labelled", ...] = ()  # The same sentence, under other hypotheses

    @property
    def hypotheses(self) -> tuple["Labelled", ...]:
        return (self, *self.rivals)

    @property
    def asked(self) -> tuple[Question, ...]:
        """A plain answer follows the sentence with no question between."""
        return self.questions if self.answer is None else (checked("", self.answer, self.choices),)

    @property
    def has_a_role_called_answer(self) -> bool:
        return "answer" in map(str.lower, self.fillers)


def _fields(record: dict[str, Any]) -> dict[str, Any]:
    """Give our own fields under their usual names, and as values where a CSV has printed them."""
    row = {}
    for name, value in record.items():
        name = own if (own := str(name).lower()) in (*FIELDS, "text", "question") else str(name)
        value = None if isinstance(value, float) and math.isnan(value) else decoded(value)
        row[name] = literal(value) if name in ("roles", "questions", "choices") else value
    text = row.pop("sentence" if "sentence" in row else "text", None)
    if not isinstance(text, str) or not text.strip():
        raise ValueError('needs a "sentence"')
    return row | {"sentence": text}


def _labelled(line: int, row: dict[str, Any], named: list[str]) -> Labelled:
    text, roles, answer, questions, choices = map(row.get, FIELDS)
    question = str(row.get("question"))  # One with a leading space is meant to follow the text.
    is_read = question in str(text) and (question[:1] != " " or str(text).endswith(question))
    if answer is not None and " " in question.strip() and not is_read:
        raise ValueError(
            'the model would never read this "question". Join it to the sentence, or give it '
            'with its answer in "questions"'
        )
    if not isinstance(roles, dict):
        raise ValueError(f'"roles" must be like {{"subject": "cook"}}, not {roles!r:.40}')
    if answer is not None or choices is not None:
        answer = checked("", answer, choices).answer
        if questions:
            raise ValueError('has both "questions" and an "answer": give each question its own')
    first, *rivals = (
        replace(_with_roles(line, str(text), its_roles, named), hypothesis=name)
        for name, its_roles in _by_hypothesis(roles).items()
    )
    asked = questions_of([] if questions is None else questions)
    return replace(first, answer=answer, choices=choices, questions=asked, rivals=tuple(rivals))


def _by_hypothesis(roles: dict[str, Any]) -> dict[str, Any]:
    return roles if roles and all(map(_is_a_hypothesis, roles.values())) else {"": roles}


def _is_a_hypothesis(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() != {"start", "end"} and "filler" not in value


def _with_roles(line: int, text: str, roles: dict[str, Any], named: list[str]) -> Labelled:
    fillers, spans, words = {}, {}, {}
    for role, value in ((role, roles[role]) for role in roles if not named or role in named):
        feature = None
        if isinstance(value, dict) and "filler" in value:
            feature, value = value["filler"], value.get("word")
            if not (feature and value and isinstance(feature, str)):
                raise ValueError(f'{role} must be like {{"filler": "plural", "word": "keys"}}')
        if printed := re.fullmatch(r"\[ *(\d+)[, ]+(\d+)\]", str(value)):  # As a CSV has a span
            value = list(map(int, printed.groups()))
        match value:
            case [int(start), int(end)] | {"start": int(start), "end": int(end)}:
                if not 0 <= start < end <= len(text):
                    raise ValueError(f"the span of {role}, {value}, is not in the sentence")
                spans[role] = len(composed(text[:start])), len(composed(text[:end]))
                fillers[role] = composed(text[start:end])
            case list() | dict():
                raise ValueError(f"{role} must be a word, a span such as [4, 8], or null")
            case _ if word := filler_of(value, text):
                fillers[role] = word
        if feature and role in fillers:
            words[role], fillers[role] = fillers[role], composed(feature)
    if not fillers:
        raise ValueError("needs a role whose word is in it, or --role-columns")
    return Labelled(line, composed(text), fillers, spans=spans, words=words)


def read_sentences(path: Path, reading: Reading | None = None) -> list[Labelled]:
    reading = reading or Reading()
    table = open_table(path, reading, ("sentence", "text"), is_prose=True)
    if not {"sentence", "text"} & {*map(str.lower, table.names)}:
        raise ValueError(f"{path} needs a header with a column 'sentence', and one for each role")
    if len(table.lines) > MAX_LINES:
        raise ValueError(f"{path} is over the limit of {MAX_LINES:,} lines")
    places = {name: place for place, name in enumerate(table.names) if name}  # An index has none.
    rows = zip(table.lines, *map(table.values, places.values()), strict=True)
    records = {line: dict(zip(places, row, strict=True)) for line, *row in rows}
    return sentences_of(records, path, reading)


def sentences_of(records: Records, source: object, reading: Reading) -> list[Labelled]:
    """Interpret a file's records, or a caller's. `source` names them in messages."""
    rows = {}
    for line, record in records.items():
        with _on_line(source, line):
            rows[line] = _fields(record)
    if not any(isinstance(row.get("roles"), dict) for row in rows.values()):
        rows = with_roles_apart(rows, source, reading)
    if unread := dict.fromkeys(name for row in rows.values() for name in row if name not in FIELDS):
        reading.notes.append(f"{source}: did not use {', '.join(unread)}")
    given = (row["roles"] for row in rows.values() if isinstance(row.get("roles"), dict))
    names = (name for roles in given for one in _by_hypothesis(roles).values() for name in one)
    named = reading.roles_among(dict.fromkeys(names), source)
    sentences: list[Labelled] = []
    for line, row in rows.items():
        with _on_line(source, line):
            sentences.append(last := _labelled(line, row, named))
            its, usual = ([one.hypothesis for one in s.hypotheses] for s in (last, sentences[0]))
            if its != usual:
                raise ValueError(f"has the hypotheses {its}, and the first row {usual}")
    for line in [one.line for one in sentences if _has_an_odd_space(one)][:1]:
        reading.notes.append(
            f"{source}, line {line}: a text has a space at one end or one that does not break, or "
            "a question or an answer has no leading space. The model reads them as they are"
        )
    return sentences


@contextmanager
def _on_line(source: object, line: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{source}, line {line}: {error}") from None


def _has_an_odd_space(sentence: Labelled) -> bool:
    joined = (f"{sentence.text}\0{asked.text}\0{asked.answer}" for asked in sentence.asked)
    return any(map(ODD_SPACE.search, (sentence.text, *joined)))
