"""Sentences labelled with roles: a table with a column per role, or JSON lines."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from discover.readers.columns import INDEX_NAME
from discover.readers.text import DELIMITERS, Line, read_lines, split_rows

TEXT_NAMES = ("sentence", "text")
ANSWER = "answer"


@dataclass(frozen=True)
class Labelled:
    line: int
    text: str
    fillers: dict[str, str]  # By role
    answer: str | None = None  # The text that the model should go on with

    @property
    def has_a_role_called_answer(self) -> bool:
        return _answer_key(self.fillers) is not None


def _answer_key(names: Iterable[str]) -> str | None:
    return next((name for name in names if name.lower() == ANSWER), None)


def _from_json(path: Path, line: Line) -> tuple[Labelled, bool]:
    """And whether its roles are set apart, so that none can be mistaken for the answer."""
    try:
        record = json.loads(line.text)
        text = record.pop(next(name for name in TEXT_NAMES if name in record))
        beside_the_roles = "roles" in record
        answer = record.get(_answer_key(record)) if beside_the_roles else None
        fillers = dict(record.get("roles", record))
        if not all(isinstance(value, str) for value in (text, *fillers.values())):
            raise TypeError
    except (AttributeError, StopIteration, TypeError, ValueError):
        raise ValueError(
            f'{path}, line {line.number}: expected {{"sentence": "…", "roles": {{"subject": "…"}}}}'
        ) from None
    if answer is not None and not (isinstance(answer, str) and answer):
        raise ValueError(
            f'{path}, line {line.number}: the answer must be text, such as " cat pen", or null; '
            f"not {answer!r:.40}"
        )
    return Labelled(line.number, text, fillers, answer), beside_the_roles


def _is_a_roles_word(sentence: Labelled) -> bool:
    """Whether an "answer" that stands among the roles is a word of the sentence, like theirs."""
    fillers = dict(sentence.fillers)
    value = fillers.pop(_answer_key(fillers) or "")
    others = list(fillers.values())
    repeats_others = value not in others and any(word in value.split() for word in others)
    is_in_the_text = value.casefold() in sentence.text.casefold()
    return is_in_the_text and not value[:1].isspace() and not repeats_others


def _with_answers(sentences: list[Labelled], trimmed: bool) -> list[Labelled]:
    """Where answers stand among the roles. A table's fields are `trimmed` of their spaces."""
    among_roles = [sentence for sentence in sentences if sentence.has_a_role_called_answer]
    if all(map(_is_a_roles_word, among_roles)):
        return sentences
    moved = []
    for sentence in sentences:
        fillers = dict(sentence.fillers)
        answer = fillers.pop(_answer_key(fillers) or "", None) or sentence.answer
        if answer and trimmed:
            answer = f" {answer}"
        moved.append(replace(sentence, fillers=fillers, answer=answer))
    return moved


def _from_table(path: Path, lines: list[Line]) -> list[Labelled]:
    headers = (
        (delimiter, row)
        for delimiter in DELIMITERS
        for row in split_rows(lines[:20], delimiter)
        if len(row.fields) > 1 and any(field.lower() in TEXT_NAMES for field in row.fields)
    )
    delimiter, header = min(headers, key=lambda found: found[1].number, default=("", None))
    if header is None:
        raise ValueError(
            f"{path} needs a header with a column 'sentence' and a column for each role"
        )
    text = next(field for field in header.fields if field.lower() in TEXT_NAMES)
    named = [name for name in header.fields if name]
    if len(set(named)) < len(named):
        raise ValueError(f"{path}, line {header.number}: two columns have the same name")
    roles = [n for n in named if n != text and not INDEX_NAME.fullmatch(n.lower())]
    sentences = []
    for row in split_rows([line for line in lines if line.number > header.number], delimiter):
        if len(row.fields) > len(header.fields):
            raise ValueError(
                f"{path}, line {row.number}: {len(row.fields)} fields, but the header has "
                f"{len(header.fields)}. Quote a sentence that contains {delimiter!r}"
            )
        if any(field.startswith('"') and field.count('"') % 2 for field in row.fields):
            raise ValueError(
                f"{path}, line {row.number}: a quotation is left open. Keep a sentence on one line"
            )
        fields = dict(zip(header.fields, row.fields, strict=False))
        fillers = {role: fields[role] for role in roles if fields.get(role)}
        if row.fields != header.fields:
            sentences.append(Labelled(row.number, fields.get(text, ""), fillers))
    return sentences


def read_sentences(path: Path) -> list[Labelled]:
    lines = read_lines(path)
    is_json = lines[0].text.lstrip().startswith("{")
    if is_json:
        records = [_from_json(path, line) for line in lines]
        sentences = [sentence for sentence, _ in records]
        if not any(is_set_apart for _, is_set_apart in records):
            sentences = _with_answers(sentences, trimmed=False)
    else:
        sentences = _with_answers(_from_table(path, lines), trimmed=True)
    if not sentences:
        raise ValueError(f"{path} has a header, but no sentences")
    for sentence in sentences:
        if not sentence.text.strip() or not sentence.fillers:
            raise ValueError(
                f"{path}, line {sentence.line}: needs a sentence and at least one role"
            )
    return sentences
