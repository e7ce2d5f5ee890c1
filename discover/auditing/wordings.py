"""Find the wording behind labelled sentences, so that their words can be edited."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from discover.readers.sentences import Labelled
from discover.subjects.prompts import Prompt, Slot, Wording
from discover.subjects.subject import CannotTest

COMMON_WORDINGS = 20  # So many are tried on every sentence, before its own.
# Letters and digits of the scripts that put spaces between words
_LETTER = r"[^\W\u0e00-\u0eff\u3040-\u9fff]"


@dataclass(frozen=True)
class Prompts:
    by_number: dict[int, Prompt]  # Of the sentences that have an answer
    answers_follow_from_roles: bool  # If not, only another row can say what an edit should give.


def prompts_of(sentences: Sequence[Labelled]) -> Prompts:
    answered = {number: row for number, row in enumerate(sentences) if row.answer is not None}
    rows = list(answered.values())
    prefix = _common_prefix([row.text for row in rows])
    words = [_words_after(prefix, row) for row in rows]
    wordings = _wordings([row.text for row in rows], words, len(prefix))

    answers = [row.answer or "" for row in rows]
    answer_wordings = _wordings(answers, words, 0)
    by_roles = defaultdict(set)
    for its_words, wording in zip(words, answer_wordings, strict=True):
        by_roles[frozenset(its_words)].add(wording)
    follow = all(len(found) == 1 for found in by_roles.values())

    prompts = {}
    for i, number in enumerate(answered):
        roles = tuple(sorted(words[i], key=str))
        answer = answer_wordings[i] if follow else Wording((answers[i],))
        symbols = tuple(words[i][role] for role in roles)
        prompts[number] = Prompt(symbols, roles, wordings[i], answer)
    return Prompts(prompts, follow)


def _common_prefix(texts: list[str]) -> str:
    """Up to the start of a word. It may hold worked examples, whose words are in no role."""
    common = os.path.commonprefix(texts)  # noqa: RUF071
    return re.sub(rf"{_LETTER}+\Z", "", common)


def _words_after(prefix: str, row: Labelled) -> dict[Hashable, str]:
    """A role whose word is in the prefix alone is the same in every row, and is left out."""
    words: dict[Hashable, str] = {}
    for role, word in row.fillers.items():
        if _occurrences(word, row.text, len(prefix)):
            words[role] = word
        elif not _occurrences(word, prefix, 0):
            raise CannotTest(
                f"the sentence on line {row.line} does not contain {word!r}, the word of its role "
                f"{role}, so that role cannot be edited"
            )
    if not words:
        raise CannotTest(f"the sentence on line {row.line} has no role after the common prefix")
    return words


def _occurrences(word: str, text: str, start: int) -> list[re.Match[str]]:
    """As it is spelt, or with a capital. It must not be part of a longer word."""
    if not word:
        return []
    before = f"(?<!{_LETTER})" if re.match(_LETTER, word[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, word[-1]) else ""
    spellings = "|".join(map(re.escape, (word, word[0].upper() + word[1:])))
    return list(re.compile(f"{before}(?:{spellings}){after}").finditer(text, start))


def _wordings(texts: list[str], words: list[dict[Hashable, str]], start: int) -> list[Wording]:
    """Each text takes the commonest wording that gives it.

    On its own a text can be ambiguous, as when two roles have one word, or a word is also in the
    wording. Other rows settle that.
    """
    found = [_parsed(text, its_words, start) for text, its_words in zip(texts, words, strict=True)]
    common = [wording for wording, _ in Counter(found).most_common(COMMON_WORDINGS)]

    def gives(wording: Wording, text: str, its_words: Mapping[Hashable, str]) -> bool:
        has_roles = all(slot.role in its_words for slot in wording.slots)
        return has_roles and wording.fill(its_words)[0] == text

    return [
        next((wording for wording in common if gives(wording, text, its_words)), parsed)
        for text, its_words, parsed in zip(texts, words, found, strict=True)
    ]


def _parsed(text: str, words: Mapping[Hashable, str], start: int) -> Wording:
    """Roles that have one word take its occurrences in turn, in the order that they were given."""
    roles_of = defaultdict(list)
    for role, word in words.items():
        roles_of[word].append(role)
    matches = [(match, word) for word in roles_of for match in _occurrences(word, text, start)]
    matches.sort(key=lambda found: (found[0].start(), -found[0].end()))  # "New York" before "New"
    texts, slots = [], []
    used: Counter[str] = Counter()
    end = 0
    for match, word in matches:
        if match.start() >= end:
            role = roles_of[word][used[word] % len(roles_of[word])]
            used[word] += 1
            texts.append(text[end : match.start()])
            slots.append(Slot(role, capitalised=match[0] != word))
            end = match.end()
    return Wording((*texts, text[end:]), tuple(slots))
