"""Where the tokens of prompts lie, in terms that carry over from one prompt to another.

This needs a tokenizer and no model, so what is built on it cannot know any state.
"""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Literal, NamedTuple

from discover.auditor.subjects import CannotTest, Row
from discover.lm.model.tokenizing import tokenized
from discover.lm.prompts import Moved, Prompt
from discover.readers.questions import Question
from discover.readers.words import Span

MAX_PLACES = 1024
MOST_ESCORTS = 4  # Unlabelled tokens that go along with a moved phrase, on either side
Ids = tuple[int, ...]


class Place(NamedTuple):
    part: Literal["word", "text", "question"]
    words: int  # So many labelled words have begun.
    # Text is counted from its start. Words and questions are counted back from their last token,
    # which has read all of them.
    step: int

    @property
    def own_word(self) -> int | None:
        return self.words - 1 if self.part == "word" else None


class Asked(NamedTuple):
    """A question's tokens."""

    ids: Ids
    answer: Ids  # With choices, only as far as it takes to tell it from the others
    others: tuple[Ids, ...] | None  # For each of those tokens, what other choices have there


@dataclass(frozen=True)
class Layout:
    ids: Ids  # Of the context
    places: tuple[Place, ...]
    ends: tuple[int, ...]  # Of each token, in the text
    questions: tuple[Asked, ...]
    homes: tuple[Place, ...]  # Where each token's state is kept. A move leaves it at its old place.

    @property
    def longest(self) -> int:
        """Count the most tokens that the model reads, up to an answer's last."""
        fed = (len(asked.ids) + len(asked.answer) - 1 for asked in self.questions)
        return len(self.ids) + max(fed, default=0)

    def with_a_question(self) -> "Layout":
        """Read on to the end of the first."""
        ids = self.questions[0].ids
        places = tuple(Place("question", 0, step) for step in reversed(range(len(ids))))
        ends = self.ends + self.ends[-1:] * len(ids)
        return Layout(
            self.ids + ids, self.places + places, ends, self.questions, self.homes + places
        )

    def after(self, start: int) -> "Layout":
        ids, places, ends = self.ids[start:], self.places[start:], self.ends[start:]
        return Layout(ids, places, ends, self.questions, self.homes[start:])


def layout_of(tokenizer: Any, prompt: Prompt) -> Layout:
    """Tokenize a prompt. A token that straddles the context's end belongs to the question."""
    if not getattr(tokenizer, "is_fast", False):
        raise CannotTest("the tokenizer cannot say where its tokens lie in the text")
    ids, spans = _tokens(tokenizer, prompt.text)
    texts = [prompt.text + question.text for question in prompt.questions]
    wholes = [_tokens(tokenizer, text)[0] for text in texts]
    length = len(os.path.commonprefix([ids, *wholes]))  # noqa: RUF071
    if not length:
        raise CannotTest(f"the context {prompt.text[-40:]!r} has no tokens of its own")
    questions = [
        Asked(whole[length:], *_answer(tokenizer, text, whole, question))
        for text, whole, question in zip(texts, wholes, prompt.questions, strict=True)
    ]
    ends = tuple(end for _, end in spans[:length])
    places = _places(spans[:length], prompt.spans)
    return Layout(ids[:length], places, ends, tuple(questions), places)


def _tokens(tokenizer: Any, text: str) -> tuple[Ids, list[Span]]:
    """Keep any BOS that the tokenizer adds, but no EOS: the model is to go on."""
    tokens = tokenized(tokenizer, text)
    end = max((i + 1 for i, added in enumerate(tokens.is_added) if not added), default=0)
    return tuple(tokens.ids[:end]), tokens.spans[:end]


def _answer(
    tokenizer: Any, text: str, ids: Ids, question: Question
) -> tuple[Ids, tuple[Ids, ...] | None]:
    def going_on_with(choice: str) -> Ids:
        whole, _ = _tokens(tokenizer, text + choice)
        found = whole[len(ids) :]
        if whole[: len(ids)] != ids:  # A token would straddle the join.
            found = tuple(tokenizer(choice, add_special_tokens=False)["input_ids"])
        if not found:
            raise CannotTest(f"the answer or choice {choice!r} has no tokens")
        return found

    answer = going_on_with(question.answer)
    if not question.choices:
        return answer, None
    branches = []
    for choice in (choice for choice in question.choices if choice != question.answer):
        other = going_on_with(choice)
        shared = len(os.path.commonprefix([answer, other]))  # noqa: RUF071
        if shared == min(len(answer), len(other)):
            raise CannotTest(
                f"the tokens of {question.answer!r} and {choice!r} do not part, so the model "
                "cannot choose between them: end each choice with a full stop"
            )
        branches.append((shared, other[shared]))
    steps = range(max(branches)[0] + 1)
    others = tuple(tuple(token for at, token in branches if at == step) for step in steps)
    return answer[: len(steps)], others


def _places(tokens: Sequence[Span], words: Sequence[Span]) -> tuple[Place, ...]:
    # For each token, how many words have begun by its end, and whether it is in the last one.
    owners = []
    for start, end in tokens:
        begun = sum(word_start < end for word_start, _ in words)
        owners.append((begun, begun > 0 and start < words[begun - 1][1]))
    sizes = Counter(owners)
    passed: Counter[tuple[int, bool]] = Counter()
    places = []
    for owner in owners:
        begun, is_in_a_word = owner
        if is_in_a_word:
            places.append(Place("word", begun, sizes[owner] - passed[owner] - 1))
        else:
            places.append(Place("text", begun, passed[owner]))
        passed[owner] += 1
    return tuple(places)


def _old_places(row: Moved, old: Layout, new: Layout) -> tuple[Place, ...]:
    """Find the run of tokens that has moved, with any "the" or comma that went along."""
    words = [place.own_word for place in new.places]
    numbers = [word if word is None else row.sources[word] for word in words]
    was = list(zip(old.ids, (place.own_word for place in old.places), strict=True))
    becomes = list(zip(new.ids, numbers, strict=True))
    moved = {row.sources[word] for word in row.moved}
    run, new_run = ([i for i, at in enumerate(its) if at[1] in moved] for its in (was, becomes))
    escorts = sorted(product(range(MOST_ESCORTS + 1), repeat=2), key=sum)
    for before, after in escorts if run else ():
        block = range(max(run[0] - before, 0), min(run[-1] + 1 + after, len(was)))
        rest, at = [i for i in range(len(was)) if i not in block], new_run[0] - before
        order = [*rest[:at], *block, *rest[at:]]
        if [was[i] for i in order] == becomes:
            return tuple(old.places[i] for i in order)
    raise CannotTest("a move must keep every token, and shift one run of them")


class TokenSites:
    """The common prefix of some prompts, and every place that a later token of theirs has."""

    def __init__(
        self,
        tokenizer: Any,
        prompts: Sequence[Prompt],
        max_tokens: int,
        reads_a_question: bool = False,
    ) -> None:
        """With `reads_a_question`, the tokens of each prompt's first question are sites too."""
        self.tokenizer = tokenizer
        self._max_tokens = max_tokens
        self._reads_a_question = reads_a_question
        whole = {prompt: self._checked(prompt) for prompt in prompts}
        common = os.path.commonprefix([layout.ids for layout in whole.values()])  # noqa: RUF071
        self.prefix: Ids = tuple(common[: min(map(_first_word, whole.values()))])
        self._layouts = {prompt: whole[prompt].after(len(self.prefix)) for prompt in whole}
        places = dict.fromkeys(place for row in whole for place in self.read(row).places)
        if len(places) > MAX_PLACES:
            raise CannotTest(
                f"the prompts have {len(places):,} places after their common prefix, "
                f"and the limit is {MAX_PLACES:,}"
            )
        self.numbers = {place: number for number, place in enumerate(places)}

    def context(self, row: Row) -> Layout:
        """Give its tokens after the prefix."""
        assert isinstance(row, Prompt)
        if row not in self._layouts:
            whole = self._checked(row)
            if whole.ids[: len(self.prefix)] != self.prefix:
                raise CannotTest("an edit changed the tokens of the common prefix")
            layout = whole.after(len(self.prefix))
            if isinstance(row, Moved):
                layout = replace(layout, homes=_old_places(row, self.context(row.origin), layout))
            self._layouts[row] = layout
        return self._layouts[row]

    def read(self, row: Row) -> Layout:
        """Give all its tokens that are sites."""
        layout = self.context(row)
        return layout.with_a_question() if self._reads_a_question else layout

    def covers(self, row: Row) -> bool:
        """Return whether all its places are known. A new word may be longer than any other."""
        try:
            return all(place in self.numbers for place in self.read(row).homes)
        except CannotTest:
            return False

    def numbers_of(self, layout: Layout) -> list[int]:
        return [self.numbers[place] for place in layout.homes]

    def _checked(self, prompt: Prompt) -> Layout:
        layout = layout_of(self.tokenizer, prompt)
        if layout.longest > self._max_tokens:
            raise CannotTest(
                f"a prompt and its answer are over the model's {self._max_tokens} tokens"
            )
        return layout


def _first_word(layout: Layout) -> int:
    """Give the last token, if it has no word: some token must be left to replace."""
    words = (i for i, place in enumerate(layout.places) if place.part == "word")
    return next(words, len(layout.places) - 1)
