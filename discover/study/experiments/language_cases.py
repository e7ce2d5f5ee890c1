"""The tasks that GPT-2 is given, as rows for `discover.audit_lm`. Each seed draws its own.

The prompts were chosen on pilot seed 1000, by the model's own accuracy alone.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from discover.auditor.splitting import shuffled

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
CITIES = """
Rome Cairo Paris London Berlin Tokyo Madrid Boston Chicago Moscow Sydney Dublin Vienna Athens Lima
Seattle Denver Dallas Miami Toronto Oslo Prague Lisbon Munich Milan Delhi Seoul Houston Atlanta
Geneva Warsaw Bangkok
""".split()  # noqa: SIM905

# Without the worked examples, GPT-2 picks the right one of the two cities 55% of the time.
HOMES = (
    "Facts: Carl lives in Leeds. Nina lives in Lyon. Carl lives in Leeds.\n"
    "Facts: Ruth lives in Naples. Ivan lives in Perth. Ivan lives in Perth.\n"
    "Facts: {name1} lives in {city1}. {name2} lives in {city2}."
)
ITEMS = " {first} {second} {third} {fourth}"
LIST = (
    "In: apple house train music\nOut: apple house train music\n"
    f"In: snow chair dog letter\nOut: snow chair dog letter\nIn:{ITEMS}\n"
)
LONG_LIST = (
    "In: apple house train music\nNote: It was late.\nOut: apple house train music\n"
    "In: snow chair dog letter\nNote: We had nothing more to say, so we went home.\n"
    f"Out: snow chair dog letter\nIn:{ITEMS}\nNote: The morning was cold, and the road to town was "
    "long. We walked for most of it, and we spoke very little on the way. At noon it began to "
    "rain, so we stopped under a roof and waited for an hour. When the sky cleared we went on, a "
    "little faster than before, because it was getting late. Nobody met us when we came in. We sat "
    "down, took off our shoes, and agreed that we would not do it again.\n"
)
THREE_ITEMS = " {first} {second} {third}"
SHORT_LIST = (
    "In: apple house train: apple house train\nIn: snow chair letter: snow chair letter\n"
    f"In: green never music: green never music\nIn:{THREE_ITEMS}"
)
FOUR = ("first", "second", "third", "fourth")
WORDS_TO_FIT, NEW_WORDS = 1000, 100
# From a tokenizer and a generator: the words of the fit's rows, and those of the held-out rows
Words = Callable[[Any, np.random.Generator], tuple[list[str], list[str]]]
SentenceRow = dict[str, Any]


@dataclass(frozen=True)
class LanguageCase:
    context: str
    questions: Mapping[str, str]  # With their answers
    words: Mapping[tuple[str, ...], Words]  # By the roles that draw on them
    fit_rows: int
    test_rows: int
    edits: Sequence[str]
    withholds: str = ""  # "pairs" are withheld in a test of their own, and "words" in every test.
    has_nested_models: bool = False

    def draw(self, tokenizer: Any, rng: np.random.Generator) -> list[SentenceRow]:
        """Give the fit's rows, then the held-out ones. No two are alike, or have a word twice."""
        pools = {roles: words(tokenizer, rng) for roles, words in self.words.items()}
        rows: dict[str, SentenceRow] = {}
        while len(rows) < self.fit_rows + self.test_rows:
            fillers: dict[str, str] = {}
            for roles, both in pools.items():
                pool = both[len(rows) >= self.fit_rows]
                drawn = rng.choice(len(pool), len(roles), replace=False)
                fillers |= zip(roles, (pool[i] for i in drawn), strict=True)
            questions = [
                {"question": question.format(**fillers), "answer": answer.format(**fillers)}
                for question, answer in self.questions.items()
            ]
            context = self.context.format(**fillers)
            rows[context] = {"sentence": context, "roles": fillers, "questions": questions}
        return list(rows.values())


def some_of(words: list[str], count: int) -> Words:
    def draw(tokenizer: Any, rng: np.random.Generator) -> tuple[list[str], list[str]]:
        drawn = shuffled(words, rng)[:count]
        return drawn, drawn

    return draw


def common_words(tokenizer: Any, rng: np.random.Generator) -> tuple[list[str], list[str]]:
    """Draw words of one token, from the start of the vocabulary, where the common ones are."""
    tokens = (tokenizer.decode([token]) for token in range(12_000))
    unused = (
        token[1:]
        for token in tokens
        if re.fullmatch(" [a-z]{4,}", token) and token not in SHORT_LIST
    )
    words = shuffled(list(unused), rng)
    return words[:WORDS_TO_FIT], words[WORDS_TO_FIT:][:NEW_WORDS]


# The sizes are what ten minutes on two cores allow.
CASES = {
    "who lives where": LanguageCase(
        HOMES,
        {" {name1} lives in": " {city1}", " {name2} lives in": " {city2}"},
        {("name1", "name2"): some_of(NAMES, 16), ("city1", "city2"): some_of(CITIES, 16)},
        fit_rows=180,
        test_rows=28,
        edits=["swap name1 and name2", "swap city1 and city2"],
        withholds="pairs",
        has_nested_models=True,
    ),
    "list": LanguageCase(
        LIST,
        {"Out:": ITEMS},
        {FOUR: some_of(THINGS, 16)},
        fit_rows=180,
        test_rows=20,
        edits=["swap first and third"],
        withholds="pairs",
        has_nested_models=True,
    ),
    "long list": LanguageCase(
        LONG_LIST,
        {"Out:": ITEMS},
        {FOUR: some_of(THINGS, 5)},
        fit_rows=36,
        test_rows=10,
        edits=[],
    ),
    "new words": LanguageCase(
        SHORT_LIST,
        {":": THREE_ITEMS},
        {FOUR[:3]: common_words},
        fit_rows=1200,
        test_rows=20,
        edits=["swap first and third"],
        withholds="words",
    ),
}
