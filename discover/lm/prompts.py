"""Rows that are text: a context with labelled words, and the questions that are asked of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from discover.auditor.subjects import Row
from discover.readers.questions import Question
from discover.readers.words import Span, occurrences


class Label(NamedTuple):
    role: str
    filler: str
    word: int | None  # Its number among the labelled words. A feature may belong to none.
    is_a_feature: bool = False  # The filler is not the word itself.
    hypothesis: int = 0  # The claims are about the first.


@dataclass(frozen=True)
class Prompt(Row):
    """A context with its questions. Its text is its one symbol, so equal contexts are copies."""

    spans: tuple[Span, ...] = ()  # Of the labelled words, in order
    labels: tuple[Label, ...] = ()
    questions: tuple[Question, ...] = ()

    @classmethod
    def of(
        cls,
        text: str,
        spans: Iterable[Span],
        labels: Iterable[Label],
        questions: Iterable[Question],
    ) -> "Prompt":
        return cls((text,), None, tuple(spans), tuple(labels), tuple(questions))

    @property
    def text(self) -> str:
        return str(self.symbols[0])

    @cached_property
    def words(self) -> list[str]:
        """Spell each labelled word as its filler does, without any capital from its place."""
        spelt = {label.word: label.filler for label in self.labels if not label.is_a_feature}
        return [spelt.get(n, self.text[start:end]) for n, (start, end) in enumerate(self.spans)]

    @cached_property
    def gaps(self) -> tuple[str, ...]:
        """Return the text before, between and after the labelled words."""
        bounds = [0, *(bound for span in self.spans for bound in span), len(self.text)]
        pairs = zip(bounds[::2], bounds[1::2], strict=True)
        return tuple(self.text[start:end] for start, end in pairs)

    def labels_of(self, hypothesis: int = 0) -> list[Label]:
        return [label for label in self.labels if label.hypothesis == hypothesis]

    def pattern(self, text: str) -> "Pattern":
        """Put in place of each of the context's words the number of its first mention there."""
        numbers = {word: self.words.index(word) for word in self.words}
        found = [(*span, word) for word in numbers for span in occurrences(word, text)]
        found.sort(key=lambda one: (one[0], -one[1]))  # "New York" before "New"
        parts: list[str | Mention] = []
        end = 0
        for start, stop, word in found:
            if start >= end:
                parts += [text[end:start], Mention(numbers[word], text[start:stop] != word)]
                end = stop
        return (*parts, text[end:])


@dataclass(frozen=True, kw_only=True)
class Moved(Prompt):
    """A context in which some words of another have new roles, and stand where those do."""

    origin: Prompt
    sources: tuple[int, ...]  # Each word's number in the origin
    moved: frozenset[int]  # The numbers of those that have new roles


class Mention(NamedTuple):
    word: int
    has_gained_a_capital: bool

    def of(self, words: list[str]) -> str:
        word = words[self.word]
        return word[:1].upper() + word[1:] if self.has_gained_a_capital else word


Pattern = tuple[str | Mention, ...]


def filled(pattern: Pattern, words: list[str]) -> str:
    return "".join(part if isinstance(part, str) else part.of(words) for part in pattern)


@dataclass(frozen=True)
class Task:
    """What the controls need to know of a set of questions."""

    guessing: float  # The share of answers that a guess among the choices gets right
    has_a_role_that_answers: bool  # Its word is the answer to every question.

    @classmethod
    def of(cls, prompts: Sequence[Prompt]) -> "Task":
        asked = [(prompt, question) for prompt in prompts for question in prompt.questions]
        guessing = np.mean([1 / len(q.choices) if q.choices else 0.0 for _, q in asked])
        answering = [
            {label.role for label in prompt.labels_of() if label.filler == q.answer.strip(" .\n")}
            for prompt, q in asked
        ]
        return cls(float(guessing), bool(set.intersection(*answering)))
