"""A model and its rows, in any of the forms in which a caller may give them."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from discover.lm.model import loading
from discover.lm.model.language_model import LanguageModel, in_evaluation
from discover.lm.rows import Rows
from discover.readers.sentences import Labelled, read_sentences, sentences_of
from discover.readers.text import Reading

GivenRows = Iterable[Mapping[str, Any]] | str | os.PathLike[str]


@contextmanager
def opened(model: Any, tokenizer: Any, to_answer: bool) -> Iterator[tuple[LanguageModel, str]]:
    """Give it with its name. A loaded model is left as it came."""
    if isinstance(model, str | os.PathLike):
        subject = LanguageModel.load(os.fspath(model), to_answer=to_answer)
        subject.tokenizer = subject.tokenizer if tokenizer is None else tokenizer
        yield subject, os.fspath(model)
    elif hasattr(model, "config") and hasattr(model, "modules"):
        with in_evaluation(model):
            name = getattr(model, "name_or_path", "") or type(model).__name__
            given = loading.as_given(model, tokenizer)
            yield LanguageModel(given.model, given.tokenizer, origin=given.origin), name
    else:
        raise ValueError(
            f"model must be a name, a folder or a Hugging Face model, not {model!r:.40}"
        )


def sentences_from(rows: GivenRows, reading: Reading) -> list[Labelled]:
    if isinstance(rows, str | os.PathLike):
        return read_sentences(Path(rows), reading)
    return sentences_of(_records(rows), "rows", reading)


def _records(rows: Any) -> dict[int, dict[str, Any]]:
    if hasattr(rows, "to_dict") and hasattr(rows, "notna"):
        rows = rows.astype(object).where(rows.notna(), None).to_dict("records")
    records = dict(enumerate(rows, start=1))
    if not records or not all(isinstance(record, Mapping) for record in records.values()):
        raise ValueError('rows must be dicts, such as {"sentence": "…", "roles": {"subject": "…"}}')
    return records


def refuse_unknown_words(model: LanguageModel, rows: Rows) -> None:
    """The model would see one word in the place of them all."""
    words = [
        row.text[found.first[0] : found.first[1]]
        for sentence in rows.sentences
        for row, locator in zip(sentence.hypotheses, rows.locators, strict=True)
        for found in locator.locate(row).values()
    ]
    for question in (question for sentence in rows.sentences for question in sentence.asked):
        words += [question.answer, *question.choices]
    if unknown := model.unknown(words):
        raise ValueError(
            f"the tokenizer turns {len(unknown)} of the roles' words and answers into its unknown "
            f"token, so the model never sees them: {', '.join(map(repr, unknown[:10]))}"
        )
