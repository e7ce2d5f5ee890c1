"""Sentences labelled with roles: a table with a column per role, or JSON lines."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from discover.plumbing.plain import plain
from discover.readers.arrays import is_parquet, read_parquet
from discover.readers.columns import INDEX_NAME
from discover.readers.text import DELIMITERS, Reading, read_fields, read_text
from discover.subjects.words import Span, occurrences

TEXT_NAMES = ("sentence", "text")
ANSWER = "answer"
ABSENT = re.compile(r"#?N/?A|<NA>|nan|null|none|-|", re.IGNORECASE)
MAX_SENTENCES = 1_000_000
Records = dict[int, dict[str, Any]]  # By line


@dataclass(frozen=True)
class Labelled:
    line: int
    text: str
    fillers: dict[str, str]  # By role
    answer: str | None = None  # The text that the model should go on with
    spans: dict[str, Span] = field(default_factory=dict)  # Of the roles that gave theirs

    @property
    def has_a_role_called_answer(self) -> bool:
        return _key(self.fillers, ANSWER) is not None


def _key(names: Iterable[str], *wanted: str) -> str | None:
    return next((name for one in wanted for name in names if name.lower() == one), None)


def _from_json(path: Path, text: str) -> Records:
    records = {}
    for number, line in enumerate(text.split("\n"), start=1):
        try:
            records.update({number: dict(json.loads(line))} if line.strip() else {})
        except (TypeError, ValueError, RecursionError):
            raise ValueError(
                f'{path}, line {number}: expected {{"sentence": "…", "roles": {{"subject": "…"}}}}'
            ) from None
    return records


def _from_table(path: Path, text: str) -> Records:
    head = "\n".join(text.split("\n", 20)[:20])
    headers = (
        (line, delimiter, [name.strip() for name in row])
        for delimiter in DELIMITERS
        for line, *row in read_fields(path, head, delimiter).itertuples()
        if sum(map(bool, row)) > 1 and _key([name.strip() for name in row], *TEXT_NAMES)
        if delimiter != " " or head[0] == '"'
    )
    start, delimiter, names = min(headers, key=lambda found: found[0], default=(0, "", []))
    if not names:
        raise ValueError(
            f"{path} needs a header with a column 'sentence' and a column for each role"
        )
    names = names[: max(i for i, name in enumerate(names) if name) + 1]
    if len(set(filter(None, names))) < sum(map(bool, names)):
        raise ValueError(f"{path}, line {start}: two columns have the same name")
    rows = {
        line: [entry.strip() for entry in row]
        for line, *row in read_fields(path, text, delimiter).itertuples()
        if line > start
    }
    if (
        rows
        and all(row[0].isdecimal() for row in rows.values())
        and any(any(row[len(names) :]) for row in rows.values())
        and names[0].lower() in TEXT_NAMES
    ):
        names = ["", *names]  # R leaves the index column out of its header.
    for line, row in rows.items():
        if any(row[len(names) :]):
            raise ValueError(
                f"{path}, line {line}: more fields than the header's {len(names)}. "
                f"Quote a sentence that contains {delimiter!r}"
            )
    return {
        line: dict(zip(names, row, strict=False))
        for line, row in rows.items()
        if any(row) and row[: len(names)] != names
    }


def _labelled(line: int, record: dict[str, Any]) -> Labelled:
    """Where "roles" sets them apart, none can be mistaken for the answer or for a remark."""
    text = record.pop(_key(record, *TEXT_NAMES) or "", None)
    roles = record.get("roles") if isinstance(record.get("roles"), dict) else None
    answer = None if roles is None else record.get(_key(record, ANSWER) or "")
    if not isinstance(text, str) or not text.strip():
        raise ValueError('needs a "sentence"')
    if answer is not None and not (isinstance(answer, str) and answer):
        raise ValueError(
            f'the answer must be text, such as " cat pen", or null; not {answer!r:.40}'
        )
    fillers, spans = {}, {}
    for role, value in (record if roles is None else roles).items():
        value = plain(value)
        match value:
            case [int(start), int(end)] | {"start": int(start), "end": int(end)} if roles:
                if not 0 <= start < end <= len(text):
                    raise ValueError(
                        f"the span of {role}, {start} to {end}, is not in the sentence"
                    )
                fillers[role], spans[role] = text[start:end], (start, end)
            case str() if not ABSENT.fullmatch(value) or occurrences(value, text):
                fillers[role] = value
            case str() | None:
                pass
            case _ if roles:
                raise ValueError(
                    f"the role {role} must be a word, a span such as [4, 8], or null; "
                    f"not {value!r:.40}"
                )
    return Labelled(line, text, fillers, answer, spans)


def _with_answers(sentences: list[Labelled], trimmed: bool) -> list[Labelled]:
    """Where answers stand among the roles. A table's fields are `trimmed` of their spaces."""

    def without_it(sentence: Labelled) -> tuple[dict[str, str], str | None]:
        fillers = dict(sentence.fillers)
        return fillers, fillers.pop(_key(fillers, ANSWER) or "", None)

    def is_a_roles_word(sentence: Labelled) -> bool:
        fillers, value = without_it(sentence)
        if value is None:
            return True
        repeats_others = value not in fillers.values() and set(value.split()) & set(
            fillers.values()
        )
        return (
            value.casefold() in sentence.text.casefold()
            and not value[0].isspace()
            and not repeats_others
        )

    if all(map(is_a_roles_word, sentences)):
        return sentences
    moved = ((sentence, *without_it(sentence)) for sentence in sentences)
    return [
        replace(s, fillers=fillers, answer=answer and " " * trimmed + answer)
        for s, fillers, answer in moved
    ]


def _is_a_role(name: str, sentences: list[Labelled]) -> bool:
    """Most of its words, or their stems, are in their sentences."""
    found = [
        word != s.text
        and bool(
            occurrences(word, s.text)
            or (len(word) > 2 and word.casefold()[: max(3, len(word) - 1)] in s.text.casefold())
        )
        for s in sentences[:: len(sentences) // 1000 + 1]
        if (word := s.fillers.get(name))
    ]
    return 2 * sum(found) >= len(found) and not INDEX_NAME.fullmatch(name.lower())


def read_sentences(path: Path, reading: Reading | None = None) -> list[Labelled]:
    reading = reading or Reading()
    text = "" if is_parquet(path) else read_text(path, reading)
    is_a_table = bool(text) and not text.lstrip().startswith("{")
    if text.count("\n") > 20 * MAX_SENTENCES:
        raise ValueError(f"{path} is over the limit of {MAX_SENTENCES:,} sentences")
    if text:
        records = _from_table(path, text) if is_a_table else _from_json(path, text)
    else:
        records = read_parquet(path).rename(columns=str).to_dict("index")
    if not 0 < len(records) <= MAX_SENTENCES:
        raise ValueError(
            f"{path} has {len(records):,} sentences, and may have 1 to {MAX_SENTENCES:,}"
        )
    are_set_apart = any(isinstance(record.get("roles"), dict) for record in records.values())
    sentences = []
    for line, record in records.items():
        try:
            sentences.append(_labelled(line, record))
        except ValueError as error:
            raise ValueError(f"{path}, line {line}: {error}") from None
    sentences = sentences if are_set_apart else _with_answers(sentences, trimmed=is_a_table)

    names = list(dict.fromkeys(name for sentence in sentences for name in sentence.fillers))
    roles = [name for name in names if are_set_apart or _is_a_role(name, sentences)]
    if reading.role_columns:
        roles = [name.strip() for name in reading.role_columns.split(",")]
        for unknown in set(roles) - set(names):
            raise ValueError(
                f"--role-columns: {path} has no column {unknown!r}; it has {', '.join(names)}"
            )
    left_out = ", ".join(name for name in names if name and name not in roles)
    why = (
        "" if reading.role_columns else ", whose text is not in the sentences (see --role-columns)"
    )
    reading.notes.append(
        f"{path}: roles from {', '.join(roles)}" + f"; left out {left_out}{why}" * bool(left_out)
    )
    sentences = [
        replace(s, fillers={role: word for role, word in s.fillers.items() if role in roles})
        for s in sentences
    ]
    for sentence in (sentence for sentence in sentences if not sentence.fillers):
        raise ValueError(
            f"{path}, line {sentence.line}: needs at least one role whose word is in the "
            "sentence. Or give --role-columns"
        )
    return sentences
