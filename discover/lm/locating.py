"""Where the roles' words stand in their sentences."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from discover.readers.sentences import Labelled
from discover.readers.words import LETTER, Span, occurrences

SAMPLE = 2000  # Of the sentences, to find where features stand
# Where a feature stands: at another role's word, at the sentence's word of that index, or nowhere
Anchor = str | int | None


class Located(NamedTuple):
    first: Span
    again: list[Span]  # Later mentions that no other role takes


@dataclass(frozen=True)
class Locator:
    """Finds each role's word. A feature is a filler that is no word of the text."""

    prefix: str = ""  # Common to the sentences. It may hold worked examples, in no role.
    features: dict[str, Anchor] = field(default_factory=dict)  # By role, where no word is given

    @classmethod
    def of(cls, sentences: Sequence[Labelled]) -> "Locator":
        of_words, sample = cls(_prefix(sentences)), sentences[:SAMPLE]
        found = list(map(of_words.locate, sample))
        features = {}
        for role in dict.fromkeys(role for sentence in sample for role in sentence.fillers):
            rows = [(s, at) for s, at in zip(sample, found, strict=True) if role in s.fillers]
            if 2 * sum(role in at for _, at in rows) < len(rows):
                features[role] = of_words._first_word_that_tells(role, rows)
        return cls(of_words.prefix, features)

    def locate(self, sentence: Labelled) -> dict[str, Located]:
        """Roles that have one word take its mentions in turn. A role that has none is left out."""
        found = {role: Located(span, []) for role, span in sentence.spans.items()}
        words = {
            role: sentence.words.get(role, filler)
            for role, filler in sentence.fillers.items()
            if role not in found and (role not in self.features or role in sentence.words)
        }
        takers: Counter[str] = Counter(words.values())
        taken: Counter[str] = Counter()
        for role, word in words.items():
            if spans := self.mentions(word, sentence):
                again = [] if taken[word] else spans[takers[word] :]
                found[role] = Located(spans[taken[word] % len(spans)], again)
                taken[word] += 1
        for role, rule in self.features.items():
            if role in sentence.fillers and (span := self._by_rule(rule, sentence, found)):
                found.setdefault(role, Located(span, []))
        return found

    def mentions(self, word: str, sentence: Labelled) -> list[Span]:
        """Find a word after the prefix if it is there, but not as the "York" of "New York"."""
        text = sentence.text
        start = self._start(text)
        spans = occurrences(word, text, start) or occurrences(word, text, in_any_case=True)
        longer = (other for other in sentence.fillers.values() if word in other != word)
        wholes = [at for other in longer for at in occurrences(other, text)]
        return [span for span in spans if not any(span[0] in range(*at) for at in wholes)] or spans

    def _start(self, text: str) -> int:
        return len(self.prefix) if text.startswith(self.prefix) else 0

    def _by_rule(self, rule: Anchor, sentence: Labelled, found: dict[str, Located]) -> Span | None:
        if isinstance(rule, int):
            start = self._start(sentence.text)
            words = list(re.compile(f"{LETTER}+").finditer(sentence.text, start))
            return words[rule].span() if -len(words) <= rule < len(words) else None
        return found[rule].first if rule in found else None

    def _first_word_that_tells(
        self, role: str, rows: list[tuple[Labelled, dict[str, Located]]]
    ) -> Anchor:
        """Find the word that always goes with one filler, too often for that to be chance."""
        first, in_the_first = rows[0]
        count = len(re.findall(f"{LETTER}+", first.text[len(self.prefix) :]))
        rules: list[Anchor] = [*in_the_first, *range(count), *range(-count, 0)]
        rules.sort(key=lambda rule: self._by_rule(rule, first, in_the_first) or (0, 0))
        for rule in rules:
            spans = [(self._by_rule(rule, row, found), row) for row, found in rows]
            pairs = {(row.text[slice(*span)], row.fillers[role]) for span, row in spans if span}
            words = {word for word, _ in pairs}
            if all(span for span, _ in spans) and 1 < len(words) == len(pairs) <= len(rows) / 2:
                return rule
        return None


def _prefix(rows: Sequence[Labelled]) -> str:
    end = len(os.path.commonprefix([row.text for row in rows]))  # noqa: RUF071
    # Fillers can begin alike, as "the cat" and "the cow" do.
    cut_through = (
        start
        for row in rows
        for word in row.fillers.values()
        for start, stop in occurrences(word, row.text, max(0, end - len(word)))
        if start < end < stop
    )
    return re.sub(rf"{LETTER}+\Z", "", rows[0].text[: min(cut_through, default=end)])


def where_features_stand(locator: Locator, sentences: Sequence[Labelled]) -> Iterator[str]:
    """Say what was inferred, by an example."""
    for role in locator.features:
        sentence = next(sentence for sentence in sentences if role in sentence.fillers)
        place = "the whole sentence"
        if found := locator.locate(sentence).get(role):
            place = (
                f"the word that is “{sentence.text[slice(*found.first)]}” on line {sentence.line}"
            )
        yield f"The fillers of {role} are no words of the text, and count as features of {place}."
