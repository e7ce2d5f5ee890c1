"""Sentences labelled with roles: a table with a column per role, or with a column of roles."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from discover.plumbing.plain import plain
from discover.readers.columns import INDEX_NAME
from discover.readers.frames import open_table
from discover.readers.printed import decoded
from discover.readers.questions import checked, literal, questions_of
from discover.readers.text import Reading, composed
from discover.subjects.prompts import Question
from discover.subjects.words import LETTER, Span, occurrences

TEXT_NAMES = ("sentence", "text")
ANSWER = "answer"
LISTS = ("questions", "choices")
ABSENT = re.compile(r"#?N/?A|<NA>|nan|null|none|-|", re.IGNORECASE)
NO_VALUE = re.compile(r"#?N/?A|<NA>|NaN|nan|NULL")
# Of a sentence's last letter and its answer: a space would stand between them.
NEW_WORD = re.compile(rf"""[^\s(\[{{“‘](?:{LETTER}|[$#<(\[“+-])""")
ODD_SPACE = re.compile(r"\A | \Z|\xa0")
MAX_LINES = 2_000_000
Records = dict[int, dict[str, Any]]  # By line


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
        return _key(self.fillers, ANSWER) is not None


def _key(names: Iterable[str], *wanted: str) -> str | None:
    return next((name for one in wanted for name in names if name.lower() == one), None)


def _cell(value: Any) -> Any:
    return None if isinstance(value, float) and math.isnan(value) else decoded(value)


def _labelled(line: int, record: dict[str, Any]) -> Labelled:
    """Where "roles" sets them apart, none can be mistaken for the answer or for a remark."""
    text = record.pop(_key(record, *TEXT_NAMES) or "", None)
    if not isinstance(text, str) or not text.strip():
        raise ValueError('needs a "sentence"')
    question = record.get(_key(record, "question") or "")
    if _key(record, ANSWER) and _is_unread(str(question), text):
        raise ValueError(
            'the model would never read this "question". Join it to the sentence, or give it '
            'with its answer in "questions"'
        )
    roles = literal(record.pop("roles")) if isinstance(literal(record.get("roles")), dict) else None
    questions, choices = (_list(record, name, roles is not None) for name in LISTS)
    if roles is None:
        sentence = _with_roles(line, text, plain(record), are_named=False)
    else:
        answer = record.pop(_key(record, ANSWER) or "", None)
        if answer is not None and not (isinstance(answer, str) and answer):
            raise ValueError(f'the answer must be text, as " cat pen", or null; not {answer!r:.40}')
        is_nested = bool(roles) and all(map(_is_a_hypothesis, roles.values()))
        first, *rivals = (
            replace(_with_roles(line, text, its_roles, are_named=True), hypothesis=name)
            for name, its_roles in (roles if is_nested else {"": roles}).items()
        )
        sentence = replace(first, answer=answer and composed(answer), rivals=tuple(rivals))
    return replace(sentence, questions=questions_of(questions or []), choices=choices)


def _is_unread(question: str, text: str) -> bool:
    """One with a leading space is meant to follow the text. Any other may stand anywhere in it."""
    words = question.strip()
    is_read = text.rstrip().endswith(words) if question[:1].isspace() else words in text
    return " " in words and not is_read


def _list(record: dict[str, Any], name: str, is_reserved: bool) -> list[Any] | None:
    """Take it out of the record. Among a table's columns, one of that name may be a role."""
    key = _key(record, name) or ""
    value = literal(record.get(key))
    found = value if isinstance(value, list) else None
    if found is None and is_reserved and record.get(key) is not None:
        raise ValueError(f'"{name}" must be a list, not {record[key]!r:.40}')
    if found is not None or is_reserved:
        record.pop(key, None)
    return found


def _is_a_hypothesis(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() != {"start", "end"} and "filler" not in value


def _with_roles(line: int, text: str, roles: dict[str, Any], are_named: bool) -> Labelled:
    fillers, spans, words = {}, {}, {}
    for role, value in roles.items():
        feature = None
        if are_named and isinstance(value, dict) and "filler" in value:
            feature, value = value["filler"], value.get("word")
            if not (feature and value and isinstance(feature, str)):
                raise ValueError(f'{role} must be like {{"filler": "plural", "word": "keys"}}')
        match value:
            case [int(start), int(end)] | {"start": int(start), "end": int(end)} if are_named:
                if not 0 <= start < end <= len(text):
                    raise ValueError(f"the span of {role}, {value}, is not in the sentence")
                spans[role] = len(composed(text[:start])), len(composed(text[:end]))
                fillers[role] = composed(text[start:end])
            case list() | dict() if are_named:
                raise ValueError(f"{role} must be a word, a span such as [4, 8], or null")
            case _ if value is not None and role.lower() == ANSWER and not are_named:
                fillers |= {role: composed(str(value))} if value != "" else {}
            case _ if value is not None:
                word = composed(str(value)).strip()
                # pandas makes floats of whole numbers where their column has a gap.
                word = word if word in text else re.sub(r"^(-?\d+)\.0$", r"\1", word)
                if not ABSENT.fullmatch(word) or word in re.findall(r"[\w/-]+", text):
                    fillers[role] = word
        if feature and role in fillers:
            words[role], fillers[role] = fillers[role], composed(feature)
    return Labelled(line, composed(text), fillers, spans=spans, words=words)


def _is_a_roles_word(sentence: Labelled) -> bool:
    """Whether an "answer" that stands among the roles is a word of the sentence, like theirs."""
    fillers = dict(sentence.fillers)
    value = fillers.pop(_key(fillers, ANSWER) or "", "")
    others = set(fillers.values())
    repeats_others = value not in others and others & set(value.split())
    is_in_the_text = value.casefold() in sentence.text.casefold()
    is_an_answer = value[:1].isspace() or repeats_others or sentence.choices
    return is_in_the_text and not is_an_answer


def _with_answers(sentences: list[Labelled], source: object, reading: Reading) -> list[Labelled]:
    """Take the answers from among the roles. Bare words get the space that a word needs."""
    answers = [one.fillers.pop(_key(one.fillers, ANSWER) or "", None) for one in sentences]
    are_bare = not any(answer[0].isspace() for answer in filter(None, answers))
    found = []
    for sentence, answer in zip(sentences, answers, strict=True):
        if answer and NO_VALUE.fullmatch(answer) and are_bare:
            raise ValueError(
                f"{source}, line {sentence.line}: the answer {answer!r} may mean that there is "
                "none. Leave the field empty, or give every answer its leading space"
            )
        space = " " * bool(are_bare and answer and NEW_WORD.match(sentence.text[-1] + answer))
        choices = sentence.choices and [f"{space}{one}" for one in sentence.choices]
        if answer not in (sentence.choices or ()):
            choices = sentence.choices
        found.append(replace(sentence, answer=answer and space + answer, choices=choices))
    if [sentence.answer for sentence in found] != answers:
        reading.notes.append(f"{source}: no answer begins with a space, so words were given one")
    return found


def _is_a_role(name: str, sentences: list[Labelled]) -> bool:
    """Most of its words, or their stems, are in their sentences."""

    def is_in(word: str, text: str) -> bool:
        has_its_stem = len(word) > 2 and word[: max(3, len(word) - 1)] in text
        return word != text and (has_its_stem or bool(occurrences(word, text)))

    sample = [s for s in sentences if name in s.fillers][:1000]
    found = sum(is_in(s.fillers[name].casefold(), s.text.casefold()) for s in sample)
    return 2 * found >= len(sample) and not INDEX_NAME.fullmatch(name.lower())


def _roles(path: object, sentences: list[Labelled], are_named: bool, reading: Reading) -> list[str]:
    names = list(dict.fromkeys(name for sentence in sentences for name in sentence.fillers))
    roles = [name for name in names if are_named or _is_a_role(name, sentences)]
    why = ", whose text is not in the sentences (see --role-columns)"
    if reading.role_columns:
        roles, why = [name.strip() for name in reading.role_columns.split(",")], ""
        for unknown in set(roles) - set(names):
            raise ValueError(f"--role-columns: {path} has no {unknown!r}, but {', '.join(names)}")
    left_out = ", ".join(name for name in names if name and name not in roles)
    left_out = left_out and f"; left out {left_out}{why}"
    reading.notes.append(f"{path}: roles from {', '.join(roles)}{left_out}")
    return roles


def read_sentences(path: Path, reading: Reading | None = None) -> list[Labelled]:
    reading = reading or Reading()
    table = open_table(path, reading, TEXT_NAMES)
    if len(table.lines) > MAX_LINES:
        raise ValueError(f"{path} is over the limit of {MAX_LINES:,} lines")
    places = {name: place for place, name in enumerate(table.names) if name}  # An index has none.
    if len(places) < sum(map(bool, table.names)):
        raise ValueError(f"{path}: two columns have the same name")
    rows = zip(table.lines, *map(table.values, places.values()), strict=True)
    records = {line: dict(zip(places, row, strict=True)) for line, *row in rows}
    return sentences_of(records, path, reading)


def sentences_of(records: Records, source: object, reading: Reading) -> list[Labelled]:
    """Interpret a file's records, or a caller's. `source` names them in messages."""
    are_named = False
    sentences = []
    unread: dict[str, Any] = {}
    for line, record in records.items():
        with _on_line(source, line):
            left = {str(name): _cell(value) for name, value in record.items()}
            are_named |= isinstance(literal(left.get("roles")), dict)
            sentences.append(_labelled(line, left))
        unread |= left
    if not are_named and not all(map(_is_a_roles_word, sentences)):
        sentences = _with_answers(sentences, source, reading)

    roles = _roles(source, sentences, are_named, reading)
    for sentence in sentences:
        for name in sentence.fillers.keys() - roles:
            del sentence.fillers[name]
        with _on_line(source, sentence.line):
            _check(sentence, sentences[0])
    if are_named and unread:
        reading.notes.append(f"{source}: did not read the fields {', '.join(map(str, unread))}")
    for sentence in islice(filter(_lacks_a_space, sentences), 1):
        reading.notes.append(
            f"{source}, line {sentence.line}: a question or an answer is joined to the text "
            "before it with no space. If a word begins there, give it its leading space"
        )
    for sentence in islice((one for one in sentences if ODD_SPACE.search(one.text)), 1):
        reading.notes.append(
            f"{source}, line {sentence.line}: the sentence has a space at one end, or one that "
            "does not break. The model reads it as it is"
        )
    return sentences


@contextmanager
def _on_line(source: object, line: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{source}, line {line}: {error}") from None


def _check(sentence: Labelled, first: Labelled) -> None:
    if not all(hypothesis.fillers for hypothesis in sentence.hypotheses):
        raise ValueError("needs a role whose word is in it, or --role-columns")
    names, usual = ([one.hypothesis for one in row.hypotheses] for row in (sentence, first))
    if names != usual:
        raise ValueError(f"has the hypotheses {names}, and the first row {usual}, in that order")
    if sentence.questions and sentence.answer is not None:
        raise ValueError('has both "questions" and an "answer": give each question its own')
    if sentence.choices is not None:
        checked("", sentence.answer, sentence.choices)


def _lacks_a_space(sentence: Labelled) -> bool:
    joins = (
        before[-1:] + after[:1]
        for text, answer, *_ in sentence.asked
        for before, after in ((sentence.text, text), (sentence.text + text, answer))
    )
    return any(re.fullmatch(f"({LETTER}|[.,?!:]){LETTER}", join) for join in joins)
