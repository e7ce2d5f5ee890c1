"""Where the roles' words stand in their sentences."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from discover.language.wordings import end_of_the_prefix
from discover.readers.sentences import Labelled
from discover.subjects.words import Span, occurrences

ABSENT = "not in the sentence"


def _spans(sentence: Labelled, role: str, start: int) -> list[Span]:
    """After the prefix if it is there, since worked examples may have any word."""
    if role in sentence.spans:
        return [sentence.spans[role]]
    word, text = sentence.fillers[role], sentence.text
    found = occurrences(word, text, start) or occurrences(word, text, in_any_case=True)
    return [match.span() for match in found]


@dataclass(frozen=True)
class Readout:
    """Where a sentence's state is read."""

    token: int | str = -1  # An index among its own tokens, or the role whose word to read at
    is_pooled: bool = False

    def __str__(self) -> str:
        if self.is_pooled:
            return "averaged over all tokens"
        return (
            f"at token {self.token}"
            if isinstance(self.token, int)
            else f"at the word in the role {self.token}"
        )

    def in_sentences(self, sentences: Sequence[Labelled]) -> int | list[Span] | Literal["mean"]:
        if self.is_pooled:
            return "mean"
        if isinstance(self.token, int):
            return self.token
        role, start = self.token, end_of_the_prefix(sentences)
        spans = []
        for sentence in sentences:
            where = f"--token: the sentence on line {sentence.line}"
            if role not in sentence.fillers:
                raise ValueError(f"{where} has no role {role!r}")
            word, found = sentence.fillers[role], _spans(sentence, role, start)
            if not found:
                raise ValueError(f"{where} does not contain the word {word!r}")
            if len(found) > 1:
                raise ValueError(
                    f"{where} has {word!r} {len(found)} times. Say which is the {role} by its "
                    f'span, in JSON lines: "roles": {{"{role}": {list(found[0])}}}'
                )
            spans += found
        return spans


def word_order(sentences: Sequence[Labelled]) -> list[list[str]]:
    """For each sentence's roles, in the order of their names: which word of them comes first.

    Roles that have one word take its occurrences in turn.
    """
    start = end_of_the_prefix(sentences)
    labels = []
    for sentence in sentences:
        used: Counter[str] = Counter()
        places = {}
        for role, word in sentence.fillers.items():
            if spans := _spans(sentence, role, start):
                places[role] = spans[used[word] % len(spans)]
                used[word] += 1
        order = {
            role: f"word {n}" for n, role in enumerate(sorted(places, key=places.__getitem__), 1)
        }
        labels.append([order.get(role, ABSENT) for role in sorted(sentence.fillers)])
    return labels
