"""Find the wording behind labelled sentences, so that their words can be edited."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from discover.readers.sentences import Labelled
from discover.subjects.prompts import Prompt, Slot, Wording
from discover.subjects.subject import CannotTest
from discover.subjects.words import LETTER, occurrences

Words = dict[Hashable, str]  # By role
COMMON_WORDINGS = 20  # So many are tried on every sentence, before its own.


@dataclass(frozen=True)
class Prompts:
    by_number: dict[int, Prompt]  # Of the sentences that have an answer
    answers_follow_from_roles: bool  # If not, only another row can say what an edit should give.


def prompts_of(sentences: Sequence[Labelled]) -> Prompts:
    answered = {number: row for number, row in enumerate(sentences) if row.answer is not None}
    rows = list(answered.values())
    start = end_of_the_prefix(rows)
    words = _words_after(start, rows)
    wordings = _wordings([row.text for row in rows], words, start)
    answers = [row.answer or "" for row in rows]
    patterns = _answer_patterns(answers, words)

    prompts = {}
    for i, number in enumerate(answered):
        if unplaced := words[i].keys() - {slot.role for slot in wordings[i].slots}:
            raise CannotTest(
                f"on line {rows[i].line}, the role {min(map(str, unplaced))} has no place of its "
                "own in the sentence, so it cannot be edited"
            )
        roles = tuple(sorted(words[i], key=str))
        answer = patterns[frozenset(roles)] if patterns else Wording((answers[i],))
        symbols = tuple(words[i][role] for role in roles)
        prompts[number] = Prompt(symbols, roles, wordings[i], answer)
    return Prompts(prompts, answers_follow_from_roles=bool(patterns))


def end_of_the_prefix(rows: Sequence[Labelled]) -> int:
    """The prefix may hold worked examples, whose words are in no role."""
    end = len(os.path.commonprefix([row.text for row in rows]))  # noqa: RUF071
    # Fillers can begin alike, as "the cat" and "the cow" do.
    cut_through = (
        match.start()
        for row in rows
        for word in row.fillers.values()
        for match in occurrences(word, row.text, max(0, end - len(word)))
        if match.start() < end < match.end()
    )
    common = rows[0].text[: min(cut_through, default=end)]
    return len(re.sub(rf"{LETTER}+\Z", "", common))


def _words_after(start: int, rows: list[Labelled]) -> list[Words]:
    """A role that has one word in every row, and has it in the prefix, is left out."""
    in_the_prefix = {
        role
        for role, word in rows[0].fillers.items()
        if all(row.fillers.get(role) == word for row in rows)
        and occurrences(word, rows[0].text[:start], 0)
    }
    found = []
    for row in rows:
        words: Words = {
            role: row.fillers[role] for role in row.fillers if role not in in_the_prefix
        }
        for role, word in words.items():
            if not occurrences(word, row.text, start):
                raise CannotTest(
                    f"the sentence on line {row.line} does not contain {word!r}, the word of its "
                    f"role {role}, after the common prefix. So that role cannot be edited"
                )
        if not words:
            raise CannotTest(f"the sentence on line {row.line} has no role after the common prefix")
        found.append(words)
    return found


def _commonest(wordings: Iterable[Wording]) -> list[Wording]:
    return [wording for wording, _ in Counter(wordings).most_common(COMMON_WORDINGS)]


def _gives(wording: Wording, words: Words, text: str) -> bool:
    return all(slot.role in words for slot in wording.slots) and wording.fill(words)[0] == text


def _wordings(texts: list[str], words: list[Words], start: int) -> list[Wording]:
    """Each text takes the commonest wording that gives it, and has a slot for each of its roles.

    On its own a text can be ambiguous, as when two roles have one word, or a word is also in the
    wording. Other rows settle that.
    """
    rows = list(zip(texts, words, strict=True))
    parsed = [_parsed(text, its_words, start) for text, its_words in rows]
    common = _commonest(parsed)
    chosen = []
    for (text, its_words), its_own in zip(rows, parsed, strict=True):
        fitting = (
            wording
            for wording in common
            if {slot.role for slot in wording.slots} == its_words.keys()
            and _gives(wording, its_words, text)
        )
        chosen.append(next(fitting, its_own))
    return chosen


def _answer_patterns(answers: list[str], words: list[Words]) -> dict[frozenset[Hashable], Wording]:
    """For each set of roles, the one wording that gives all its answers. Or else nothing."""
    by_roles = defaultdict(list)
    for answer, its_words in zip(answers, words, strict=True):
        by_roles[frozenset(its_words)].append((its_words, answer))
    patterns = {}
    for roles, rows in by_roles.items():
        candidates = _commonest(_parsed(answer, its_words, 0) for its_words, answer in rows)
        fitting = [wording for wording in candidates if all(_gives(wording, *row) for row in rows)]
        if not fitting:
            return {}
        patterns[roles] = fitting[0]
    return patterns


def _parsed(text: str, words: Words, start: int) -> Wording:
    """Roles that have one word take its occurrences in turn, in the order that they were given."""
    roles_of = defaultdict(list)
    for role, word in words.items():
        roles_of[word].append(role)
    matches = [(match, word) for word in roles_of for match in occurrences(word, text, start)]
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
