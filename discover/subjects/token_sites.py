"""Where the tokens of prompts lie, in terms that carry over from one prompt to another.

This needs a tokenizer and no model, so what is built on it cannot know any state.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from discover.subjects.prompts import Mention, Prompt
from discover.subjects.subject import CannotTest, Row
from discover.subjects.tokenizing import tokenized

MAX_PLACES = 1024


class InWord(NamedTuple):
    """A token of a role's word. Its last token holds the whole word, so the count is from there."""

    role: Hashable
    mention: int  # 0 where the role is first mentioned
    from_the_end: int


class InText(NamedTuple):
    """A token of the wording."""

    words_before: int
    index: int  # type: ignore[assignment]


Place = InWord | InText


@dataclass(frozen=True)
class Layout:
    """One prompt's tokens after the common prefix."""

    ids: tuple[int, ...]
    places: tuple[Place, ...]
    answer_ids: tuple[int, ...]


class TokenSites:
    """The common prefix of some prompts, and every place that a later token of theirs has."""

    def __init__(self, tokenizer: Any, prompts: Sequence[Prompt], max_tokens: int) -> None:
        if not getattr(tokenizer, "is_fast", False):
            raise CannotTest("the tokenizer cannot say where its tokens lie in the text")
        self._tokenizer = tokenizer
        self._max_tokens = max_tokens
        whole = {prompt: self._whole_layout(prompt) for prompt in prompts}
        common = os.path.commonprefix([layout.ids for layout in whole.values()])  # noqa: RUF071
        before_any_word = min(map(_first_word, whole.values()))
        self.prefix: tuple[int, ...] = tuple(common[:before_any_word])
        self._layouts = {prompt: self._after_the_prefix(layout) for prompt, layout in whole.items()}

        ids_at: dict[Place, list[int]] = defaultdict(list)
        for layout in self._layouts.values():
            for place, token in zip(layout.places, layout.ids, strict=True):
                ids_at[place].append(token)
        if len(ids_at) > MAX_PLACES:
            raise CannotTest(
                f"the prompts have {len(ids_at):,} places after their common prefix, "
                f"and the limit is {MAX_PLACES:,}"
            )
        self.numbers = {place: number for number, place in enumerate(ids_at)}
        # Places of the wording that hold one token in every prompt
        self.constant = {
            place
            for place, ids in ids_at.items()
            if isinstance(place, InText) and ids == ids[:1] * len(self._layouts)
        }

    def layout(self, row: Row) -> Layout:
        assert isinstance(row, Prompt)
        if row not in self._layouts:
            self._layouts[row] = self._after_the_prefix(self._whole_layout(row))
        return self._layouts[row]

    def covers(self, row: Row) -> bool:
        """An edited prompt may not be, if its new word has more tokens than any in that role."""
        try:
            return all(place in self.numbers for place in self.layout(row).places)
        except CannotTest:
            return False

    def numbers_of(self, row: Row) -> list[int]:
        return [self.numbers[place] for place in self.layout(row).places]

    def _after_the_prefix(self, layout: Layout) -> Layout:
        start = len(self.prefix)
        if layout.ids[:start] != self.prefix:
            raise CannotTest("an edit changed the tokens of the common prefix")
        return Layout(layout.ids[start:], layout.places[start:], layout.answer_ids)

    def _whole_layout(self, prompt: Prompt) -> Layout:
        text, mentions = prompt.wording.fill(prompt.words)
        ids, spans = self._tokens(text)
        with_answer, _ = self._tokens(text + prompt.answer)
        answer_ids = with_answer[len(ids) :]
        if with_answer[: len(ids)] != ids:  # A token would straddle the join.
            answer_ids = self._tokenizer(prompt.answer, add_special_tokens=False)["input_ids"]
        if not ids or not answer_ids:
            raise CannotTest(f"the prompt {text[-40:]!r} or its answer has no tokens")
        if len(ids) + len(answer_ids) - 1 > self._max_tokens:
            raise CannotTest(
                f"a prompt and its answer are over the model's {self._max_tokens} tokens"
            )
        return Layout(tuple(ids), tuple(_places(spans, mentions)), tuple(answer_ids))

    def _tokens(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        """With any BOS that the tokenizer adds, but no EOS: the model is to go on."""
        tokens = tokenized(self._tokenizer, text)
        end = max((i + 1 for i, added in enumerate(tokens.is_added) if not added), default=0)
        return tokens.ids[:end], tokens.spans[:end]


def _first_word(layout: Layout) -> int:
    """The last token, if it mentions none: some token must be left to run on from."""
    words = (i for i, place in enumerate(layout.places) if isinstance(place, InWord))
    return next(words, len(layout.places) - 1)


def _places(spans: Sequence[tuple[int, int]], mentions: Sequence[Mention]) -> list[Place]:
    # For each token, how many mentions have begun by its end, and whether it is in the last one.
    owners = []
    for start, end in spans:
        begun = sum(mention.start < end for mention in mentions)
        owners.append((begun, begun > 0 and start < mentions[begun - 1].end))
    left = Counter(owners)
    passed: Counter[int] = Counter()
    places: list[Place] = []
    for begun, is_in_word in owners:
        if is_in_word:
            role = mentions[begun - 1].role
            earlier = sum(mention.role == role for mention in mentions[: begun - 1])
            left[begun, True] -= 1
            places.append(InWord(role, earlier, left[begun, True]))
        else:
            places.append(InText(begun, passed[begun]))
            passed[begun] += 1
    return places
