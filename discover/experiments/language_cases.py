"""The tasks that GPT-2 is given. Each seed draws its own words and rows.

The prompts were chosen on pilot seed 1000, by the model's own accuracy alone.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from discover.subjects.language_model import LanguageModel
from discover.subjects.prompts import Prompt, Wording
from discover.subjects.splitting import shuffled

THINGS = """
table river window garden bottle mountain paper candle bridge mirror basket forest engine pillow
ladder island button castle pencil market jacket tunnel carpet hammer desert lemon rocket temple
blanket camera valley kitchen wallet anchor barrel cloud guitar helmet jungle kettle magnet needle
ocean pepper rabbit shovel tiger violin wagon
""".split()  # noqa: SIM905
NAMES = """
Mary John Tom James Dan Martin Amy Joseph Jim Peter Paul Bob Alice Anna Kate Sarah Laura Emma David
Michael Mark Steve Lisa Susan Rachel Emily Jack Sam Ben Henry Alex Helen
""".split()  # noqa: SIM905

ITEMS = " {first} {second} {third} {fourth}"
LIST = (
    "In: apple house train music\nOut: apple house train music\n"
    f"In: snow chair dog letter\nOut: snow chair dog letter\nIn:{ITEMS}\nOut:"
)
THREE_ITEMS = " {first} {second} {third}"
SHORT_LIST = (
    "In: apple house train: apple house train\nIn: snow chair letter: snow chair letter\n"
    f"In: green never music: green never music\nIn:{THREE_ITEMS}:"
)
LONG_LIST = (
    "In: apple house train music\nNote: It was late.\nOut: apple house train music\n"
    "In: snow chair dog letter\nNote: We had nothing more to say, so we went home.\n"
    f"Out: snow chair dog letter\nIn:{ITEMS}\nNote: The morning was cold, and the road to town was "
    "long. We walked for most of it, and we spoke very little on the way. At noon it began to "
    "rain, so we stopped under a roof and waited for an hour. When the sky cleared we went on, a "
    "little faster than before, because it was getting late. Nobody met us when we came in. We sat "
    "down, took off our shoes, and agreed that we would not do it again.\nOut:"
)
_GIFTS = (
    "When Carl and Nina met, Nina gave a pen to Carl. "
    "When Ruth and Ivan met, Ruth gave a pen to Ivan. When"
)
GIFTS = (
    _GIFTS + " {subject} and {receiver} met, {subject} gave a pen to",
    _GIFTS + " {receiver} and {subject} met, {subject} gave a pen to",
)
WORDS_TO_FIT = 1500
NEW_WORDS = 100


@dataclass(frozen=True)
class Rows:
    fit: list[Prompt]
    test: list[Prompt]
    has_new_words: bool = False  # The fit has no word of the test rows.


@dataclass(frozen=True)
class LanguageCase:
    wordings: Sequence[str]
    answer: str
    # The words for the fit's rows, and those for the test rows if they are others
    words: Callable[[LanguageModel, np.random.Generator], tuple[list[str], list[str] | None]]
    fit_rows: int
    test_rows: int
    is_mapped: bool = False  # Edits are also tried at one site after another.

    def draw(self, model: LanguageModel, rng: np.random.Generator) -> Rows:
        words, new_words = self.words(model, rng)
        if new_words:
            fit = self._rows(words, self.fit_rows, rng)
            return Rows(fit, self._rows(new_words, self.test_rows, rng), has_new_words=True)
        rows = self._rows(words, self.fit_rows + self.test_rows, rng)
        return Rows(rows[: self.fit_rows], rows[self.fit_rows :])

    def _rows(self, words: list[str], count: int, rng: np.random.Generator) -> list[Prompt]:
        """No two have the same words in the same roles, and none has a word twice."""
        wordings = list(map(Wording.parse, self.wordings))
        roles = tuple(dict.fromkeys(slot.role for slot in wordings[0].slots))
        drawn: dict[tuple[str, ...], None] = {}
        while len(drawn) < count:
            drawn[tuple(words[i] for i in rng.choice(len(words), len(roles), replace=False))] = None
        answer = Wording.parse(self.answer)
        pairs = zip(drawn, cycle(wordings), strict=False)
        return [Prompt(symbols, roles, wording, answer) for symbols, wording in pairs]


def some_of(
    words: list[str], count: int
) -> Callable[[LanguageModel, np.random.Generator], tuple[list[str], None]]:
    return lambda model, rng: (shuffled(words, rng)[:count], None)


def common_words(model: LanguageModel, rng: np.random.Generator) -> tuple[list[str], list[str]]:
    """Words of one token, from the start of the vocabulary, where the common ones are."""
    tokens = (model.tokenizer.decode([token]) for token in range(12_000))
    unused = (
        token[1:]
        for token in tokens
        if re.fullmatch(" [a-z]{4,}", token) and token not in SHORT_LIST
    )
    words = shuffled(list(unused), rng)
    return words[:WORDS_TO_FIT], words[WORDS_TO_FIT:][:NEW_WORDS]


# The sizes are what ten minutes on two cores allow.
CASES = {
    "list": LanguageCase([LIST], ITEMS, some_of(THINGS, 20), 320, 40, is_mapped=True),
    "indirect object": LanguageCase(GIFTS, " {receiver}", some_of(NAMES, 20), 240, 50),
    "long list": LanguageCase([LONG_LIST], ITEMS, some_of(THINGS, 6), 48, 16),
    "new words": LanguageCase([SHORT_LIST], THREE_ITEMS, common_words, 1800, 50),
}
