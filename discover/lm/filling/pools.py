"""The words that each role of the user's rows is filled from."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from discover.auditor.splitting import shuffled
from discover.auditor.subjects import CannotTest
from discover.lm.contexts import classes_among, prompt_of, prompts_of
from discover.lm.filling.frames import slots_of
from discover.lm.filling.words import WORDS, Lexicon
from discover.lm.model.language_model import LanguageModel
from discover.lm.prompts import Prompt
from discover.lm.rows import Rows


@dataclass(frozen=True)
class Pools:
    prompts: list[Prompt]
    lexicon: Lexicon
    own_words: dict[str, list[str]]
    classes: dict[str, str]
    by_role: dict[str, tuple[str, ...]]  # The most suitable words come first.

    @classmethod
    def of(
        cls, model: LanguageModel, rows: Rows, in_context: bool, rng: np.random.Generator
    ) -> "Pools":
        is_asked = in_context and rows.has_answers
        prompts = prompts_of(rows.sentences, rows.locators) if is_asked else _whole(rows)
        lexicon, own_words = Lexicon(model, _lead(prompts)), _own_words(prompts)
        own = {role: rows.kin or words for role, words in own_words.items()}
        given = rows.words or {}
        lists = {role: given.get(role, words) for role, words in own.items()}
        classes = classes_among({role: set(words) for role, words in lists.items()})
        heads = list(classes.values())
        # Without answers, nothing would show that a verb's place had been given to a noun.
        sharing = [role for role in classes if heads.count(classes[role]) > 1]
        roles = sharing if sharing and not in_context else list(classes)
        if len(roles) < 2:
            raise CannotTest("fewer than two roles have words to fill, and a feature has none")
        texts = (text for row in prompts for text in (*row.gaps, *_asked(row)))
        taken = set() if rows.kin else set(re.findall(r"\w+", " ".join(set(texts)).lower()))
        mixed = {tuple(its): tuple(shuffled(its, rng)) for r, its in lists.items() if r in given}
        pools = {role: mixed[tuple(lists[role])] for role in roles if role in given}
        for head in (kinds := dict.fromkeys(classes[role] for role in roles)):
            if kin := [role for role in roles if classes[role] == head and role not in given]:
                words = shuffled(list(dict.fromkeys(chain(*(own[role] for role in kin)))), rng)
                words = [word for word in words if not model.unknown([word])]
                grown = lexicon.grown(words, WORDS // len(kinds), taken)
                pools |= dict.fromkeys(kin, tuple(grown))
        return cls(prompts, lexicon, own_words, classes, {role: pools[role] for role in roles})


def _whole(rows: Rows) -> list[Prompt]:
    return [
        prompt_of(replace(row, answer=None, questions=()), rows.locators) for row in rows.sentences
    ]


def _asked(row: Prompt) -> list[str]:
    return [text for asked in row.questions for text in (asked.text, asked.answer, *asked.choices)]


def _own_words(rows: Sequence[Prompt]) -> dict[str, list[str]]:
    found: dict[str, dict[str, None]] = {}
    for row in rows:
        for word, role in slots_of(row, {label.role for label in row.labels}).items():
            found.setdefault(role, {})[word] = None
    return {role: list(words) for role, words in found.items()}


def _lead(rows: Sequence[Prompt]) -> str:
    """Take the commonest word that comes before a role's, with any space after it."""
    texts = (row.text[:start] for row in rows for start, _ in row.spans)
    leads = Counter(found[0] for text in texts if (found := re.search(r"(\w+|\S) ?\Z", text[-20:])))
    return max(leads, key=leads.__getitem__, default="")
