"""Sentences labelled with roles: a table with a column per role, or JSON lines."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from discover.plumbing.plain import plain
from discover.readers.arrays import is_parquet, read_parquet
from discover.readers.columns import INDEX_NAME
from discover.readers.text import (
    Reading,
    composed,
    delimiters,
    is_json,
    read_fields,
    read_json_lines,
    read_text,
)
from discover.subjects.words import Span, occurrences

TEXT_NAMES = ("sentence", "text")
ANSWER = "answer"
ABSENT = re.compile(r"#?N/?A|<NA>|nan|null|none|-|", re.IGNORECASE)
MAX_LINES = 2_000_000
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


def _header(path: Path, text: str) -> tuple[int, str, list[str]]:
    """Its line, its delimiter and its names."""
    head = "\n".join(text.split("\n", 20)[:20])
    found = []
    for delimiter in delimiters(head):
        for line, *row in read_fields(path, head, delimiter).itertuples():
            names = [name.removeprefix("# ").strip() for name in row]  # numpy writes a #.
            if sum(map(bool, names)) > 1 and _key(names, *TEXT_NAMES):
                width = max(place for place, name in enumerate(names, start=1) if name)
                found.append((line, delimiter, names[:width]))
    if not found:
        raise ValueError(f"{path} needs a header with a column 'sentence', and one for each role")
    return min(found, key=lambda header: header[0])


def _from_table(path: Path, text: str) -> Records:
    start, delimiter, names = _header(path, text)
    if len(set(filter(None, names))) < sum(map(bool, names)):
        raise ValueError(f"{path}, line {start}: two columns have the same name")
    fields = read_fields(path, text, delimiter).loc[start + 1 :]
    rows = {line: list(map(str.strip, row)) for line, *row in fields.itertuples()}
    if all(row[0].isdecimal() and any(row[len(names) :]) for row in rows.values()):
        names = ["", *names]  # R leaves the index column out of its header.
    for line in (line for line, row in rows.items() if any(row[len(names) :])):
        raise ValueError(
            f"{path}, line {line}: more fields than the header's {len(names)}. "
            f"Quote a sentence that contains {delimiter!r}"
        )
    rows = {line: row for line, row in rows.items() if any(row) and row[: len(names)] != names}
    return {line: dict(zip(names, row, strict=False)) for line, row in rows.items()}


def _labelled(line: int, record: dict[str, Any]) -> Labelled:
    """Where "roles" sets them apart, none can be mistaken for the answer or for a remark."""
    text = record.pop(_key(record, *TEXT_NAMES) or "", None)
    roles = record.get("roles") if isinstance(record.get("roles"), dict) else None
    answer = None if roles is None else record.get(_key(record, ANSWER) or "")
    if not isinstance(text, str) or not text.strip():
        raise ValueError('needs a "sentence"')
    if answer is not None and not (isinstance(answer, str) and answer):
        raise ValueError(f'the answer must be text, as " cat pen", or null; not {answer!r:.40}')
    fillers, spans = {}, {}
    for role, value in plain(record if roles is None else roles).items():
        match value:
            case [int(start), int(end)] | {"start": int(start), "end": int(end)} if roles:
                if not 0 <= start < end <= len(text):
                    raise ValueError(f"the span of {role}, {value}, is not in the sentence")
                spans[role] = len(composed(text[:start])), len(composed(text[:end]))
                fillers[role] = composed(text[start:end])
            case list() | dict() if roles:
                raise ValueError(f"{role} must be a word, a span such as [4, 8], or null")
            case _ if value is not None:
                word = composed(f"{value:g}" if isinstance(value, float) else str(value))
                word = word if role.lower() == ANSWER else word.strip()
                if not ABSENT.fullmatch(word) or word in re.findall(r"[\w/-]+", text):
                    fillers[role] = word
    return Labelled(line, composed(text), fillers, answer and composed(answer), spans)


def _is_a_roles_word(sentence: Labelled) -> bool:
    """Whether an "answer" that stands among the roles is a word of the sentence, like theirs."""
    fillers = dict(sentence.fillers)
    value = fillers.pop(_key(fillers, ANSWER) or "", "")
    others = set(fillers.values())
    repeats_others = value not in others and others & set(value.split())
    is_in_the_text = value.casefold() in sentence.text.casefold()
    return is_in_the_text and not value[:1].isspace() and not repeats_others


def _with_its_answer(sentence: Labelled, is_trimmed: bool) -> Labelled:
    """From among its roles. A table's fields are trimmed of their spaces."""
    fillers = dict(sentence.fillers)
    answer = fillers.pop(_key(fillers, ANSWER) or "", None)
    return replace(sentence, fillers=fillers, answer=answer and " " * is_trimmed + answer)


def _is_a_role(name: str, sentences: list[Labelled]) -> bool:
    """Most of its words, or their stems, are in their sentences."""

    def is_in(word: str, text: str) -> bool:
        has_its_stem = len(word) > 2 and word[: max(3, len(word) - 1)] in text
        return word != text and (has_its_stem or bool(occurrences(word, text)))

    sample = [s for s in sentences if name in s.fillers][:1000]
    found = sum(is_in(s.fillers[name].casefold(), s.text.casefold()) for s in sample)
    return 2 * found >= len(sample) and not INDEX_NAME.fullmatch(name.lower())


def _roles(path: Path, sentences: list[Labelled], are_named: bool, reading: Reading) -> list[str]:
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
    text = "" if is_parquet(path) else read_text(path, reading)
    is_named_json = path.suffix.lower() in (".json", ".jsonl")
    is_a_table = not (is_named_json or is_json(text) or text.lstrip()[:1] in ("", "{"))
    if text.count("\n") > MAX_LINES:
        raise ValueError(f"{path} is over the limit of {MAX_LINES:,} lines")
    if text:
        records = _from_table(path, text) if is_a_table else read_json_lines(path, text)
    else:
        records = read_parquet(path).rename(columns=str).to_dict("index")
    if not records:
        raise ValueError(f"{path} has a header, but no sentences")
    are_named = any(isinstance(record.get("roles"), dict) for record in records.values())
    sentences = []
    for line, record in records.items():
        try:
            sentences.append(_labelled(line, record))
        except ValueError as error:
            raise ValueError(f"{path}, line {line}: {error}") from None
    if not are_named and not all(map(_is_a_roles_word, sentences)):
        sentences = [_with_its_answer(sentence, is_a_table) for sentence in sentences]

    roles = _roles(path, sentences, are_named, reading)
    for sentence in sentences:
        for name in sentence.fillers.keys() - roles:
            del sentence.fillers[name]
        if not sentence.fillers:
            where = f"{path}, line {sentence.line}"
            raise ValueError(f"{where}: needs a role whose word is in it, or --role-columns")
    return sentences
