"""Ask the model about filled rows whose words are new, with their states replaced or edited."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, combinations, islice

import numpy as np

from discover.auditor.subjects import CannotTest
from discover.lm import site_map
from discover.lm.answer_key import weighed
from discover.lm.edits import NamedEdit
from discover.lm.filling.fit import Fit
from discover.lm.filling.frames import Filled, Frames, refilled
from discover.lm.filling.regression import Nested
from discover.lm.filling.words import Vocabulary
from discover.lm.model.every_site import EverySite
from discover.lm.prompts import Mention, Prompt
from discover.lm.trial import IDEAL, MODEL, NO_EDIT, OWN_WORD, TPR_ARM, WEIGHTED_BAG
from discover.runs.arrays import Array

SUBSTITUTION, SWAP, AT_OTHER_TOKENS = "substitution", "swap", "swap at the other tokens"
ODD = 0.1  # A share of the questions
IN_A_BLOCK, TRIES = 16, 8  # Contexts, and draws for each


def roles_that_answers_need(rows: Sequence[Prompt]) -> set[str]:
    """Name the roles whose words an answer depends on without repeating them, as a capital does."""
    by_form: dict[Hashable, list[tuple[Prompt, str]]] = defaultdict(list)
    for row in rows:
        features = tuple(label for label in row.labels if label.is_a_feature)
        for asked in row.questions:
            form = row.gaps, features, row.pattern(asked.text), *map(row.words.index, row.words)
            by_form[form].append((row, asked.answer))
    questions = Counter(role for its in by_form.values() for role in [*_needed(its)] * len(its))
    # A few odd questions cost every arm alike.
    return {role for role in questions if questions[role] > ODD * sum(map(len, by_form.values()))}


def _needed(answers: Sequence[tuple[Prompt, str]]) -> set[str]:
    """A cause must recur, or that could be chance."""
    first, *others = {row.pattern(answer) for row, answer in answers}
    if not others and (answers[1:] or any(isinstance(part, Mention) for part in first)):
        return set()

    def decides(word: int) -> bool:
        pairs = {(row.words[word], answer) for row, answer in answers}
        return len(dict(pairs)) == len(pairs) < len(answers)

    words = {one.role: one.word for one in answers[0][0].labels_of() if one.word is not None}
    return {role for role, word in words.items() if decides(word)} or set(words)


def swap_of(rows: Sequence[Prompt], roles: Sequence[str], classes: Mapping[str, str]) -> NamedEdit:
    """Take two roles of one class, if possible those whose words the questions name most."""
    named: Counter[str] = Counter()
    for row in rows:
        parts = {part for asked in row.questions for part in row.pattern(asked.text)}
        words = {part.word for part in parts if isinstance(part, Mention)}
        named.update(label.role for label in row.labels_of() if label.word in words)

    def merit(pair: tuple[str, str]) -> tuple[bool, int]:
        return classes[pair[0]] == classes[pair[1]], sum(named[role] for role in pair)

    return NamedEdit(max(combinations(roles, 2), key=merit))


@dataclass(frozen=True)
class Questionnaire:
    """Contexts in blocks, each with the context that the swap makes of it."""

    before: list[Filled]
    after: list[Filled]
    blocks: Array
    swap: NamedEdit
    changes_answers: bool

    @classmethod
    def drawn(
        cls,
        frames: Frames,
        pools: Mapping[str, Collection[str]],
        vocabulary: Vocabulary,
        swap: NamedEdit,
        is_usable: Callable[[Filled, Filled], bool],
        rng: np.random.Generator,
    ) -> "Questionnaire":
        """Each role gets a word of its own pool, and one that has no pool keeps its word.

        A pool may be too small to have a new word in every block. The swapped words are always new.
        """
        seen = {
            role: [] if role in swap.roles else [word for word in vocabulary.fit if word in pool]
            for role, pool in pools.items()
        }

        def contexts(words: Sequence[str]) -> Iterator[tuple[Filled, Filled]]:
            for number, row in frames.drawn(IN_A_BLOCK * TRIES, rng):
                slots, new = frames.slots(row), dict[str, str]()
                for old, role in ((old, role) for old, role in slots.items() if role in pools):
                    taken = {*new.values(), *row.words}
                    free = [word for word in words if word in pools[role] and word not in taken]
                    if free := free or [word for word in seen[role] if word not in taken]:
                        new[old] = free[rng.integers(len(free))]
                if len(pair := [old for old in new if slots[old] in swap.roles]) == 2:
                    swapped = new | {pair[0]: new[pair[1]], pair[1]: new[pair[0]]}
                    before, after = (
                        refilled(row, its, number, asks=True) for its in (new, swapped)
                    )
                    yield before, replace(after, questions=weighed(after.questions, before))

        def usable(pairs: Iterable[tuple[Filled, Filled]]) -> list[tuple[Filled, Filled]]:
            return list(islice((pair for pair in pairs if is_usable(*pair)), IN_A_BLOCK))

        drawn = [list(contexts(words)) for words in vocabulary.blocks]
        blocks = [usable(pair for pair in pairs if pair[1].questions) for pairs in drawn]
        if not (changes_answers := all(blocks)):  # The states can still be replaced.
            blocks = [usable((before, before) for before, _ in pairs) for pairs in drawn]
        if not all(blocks):
            raise CannotTest(
                f"too few filled rows have new words for both roles of “{swap}”: give each of them "
                "some hundreds of words, best of one token"
            )
        before, after = zip(*chain(*blocks), strict=True)
        numbers = np.repeat(range(len(blocks)), list(map(len, blocks)))
        return cls(list(before), list(after), numbers, swap, changes_answers)


@dataclass(frozen=True)
class Compared:
    """The share of answers that are right, in each block."""

    own: Array
    tpr: Array
    rival: Array  # The better of the weighted bag and the own word
    ideal: Array


@dataclass(frozen=True, eq=False)
class Asking:
    subject: EverySite
    rows: Questionnaire
    fit: Fit
    reach: float  # The R² that an exact TPR would get on these words
    rng: np.random.Generator
    edits_other_tokens: bool = True  # Whether the swap is also made with the words' own left alone

    @property
    def tests(self) -> list[str]:
        return [SUBSTITUTION, SWAP] if self.rows.changes_answers else [SUBSTITUTION]

    @cached_property
    def _random_words(self) -> Array:
        coordinates = self.fit.vectors.coordinates
        return np.asarray(self.rng.standard_normal(coordinates.shape, "f") * coordinates.std(0))

    def _arms(self, rows: Sequence[Filled]) -> dict[str, Array]:
        """The ideal is the real states, as far off as the fit of an exact TPR would be."""
        real, encode = self.subject.states(rows), partial(self.fit.encode, rows)
        mean, reach = encode(None), np.float32(np.clip(self.reach, 0, 1))
        error = np.sqrt(1 - reach) * (encode(Nested.tpr, self._random_words) - mean)
        return {
            MODEL: real,
            TPR_ARM: encode(Nested.tpr),
            WEIGHTED_BAG: encode(lambda nested, x: nested.weighted(x)),
            OWN_WORD: encode(Nested.tpr, own_word_alone=True),
            IDEAL: mean + reach * (real - mean) + error,
        }

    @cached_property
    def right(self) -> dict[str, dict[str, Array]]:
        """Return, for each test and arm, the share of answers that are right in each block."""
        scores: dict[str, dict[str, list[Array]]] = defaultdict(lambda: defaultdict(list))
        for batch in self.fit.batches(len(self.rows.before), copies=6):
            before, after = self.rows.before[batch], self.rows.after[batch]
            old, new = self._arms(before), self._arms(after)
            elsewhere = np.array(list(map(self._other_tokens, before, after)))
            for arm, states in old.items():
                change = new[arm] - states
                scores[SUBSTITUTION][arm].append(self.subject.right(states, before))
                scores[SWAP][arm].append(self.subject.right(old[MODEL] + change, after))
                if self.edits_other_tokens and arm not in (IDEAL, OWN_WORD):
                    later = self.subject.right(old[MODEL] + change * elsewhere, after)
                    scores[AT_OTHER_TOKENS][arm].append(later)
            if self.edits_other_tokens:
                unedited = self.subject.right(old[MODEL], after)
                for test in (SWAP, AT_OTHER_TOKENS):
                    scores[test][NO_EDIT].append(unedited)
        blocks, sizes = self.rows.blocks, np.bincount(self.rows.blocks)
        return {
            test: {
                arm: np.bincount(blocks, np.concatenate(its)) / sizes for arm, its in arms.items()
            }
            for test, arms in scores.items()
        }

    @property
    def compared(self) -> Compared:
        """Take the mean over the tests.

        A swap alone would not do: a bag that holds only the swapped word makes it as well as a TPR.
        """
        own, tpr, ideal, *rivals = (
            np.mean([self.right[test][arm] for test in self.tests], axis=0)
            for arm in (MODEL, TPR_ARM, IDEAL, WEIGHTED_BAG, OWN_WORD)
        )
        # The bag that fits best may hold a loud word that is never read, and lose the token's own.
        return Compared(own, tpr, max(rivals, key=np.mean), ideal)

    def _other_tokens(self, before: Filled, after: Filled) -> Array:
        """Mark every site but those of the swapped words' own tokens."""
        sites = self.subject.sites
        swapped = {n for n, word in enumerate(after.words) if word != before.words[n]}
        return np.array([[[place.own_word not in swapped]] for place in sites.numbers], "f")

    @cached_property
    def edit_map(self) -> site_map.EditMap | None:
        order = np.argsort(np.arange(len(self.rows.blocks)) % IN_A_BLOCK, kind="stable")
        pairs = [(self.rows.before[number], self.rows.after[number]) for number in order]
        tokens = site_map.tokens_to_map(self.subject.sites, self.rows.before)
        encoders = {"the TPR": partial(self.fit.encode, model=Nested.tpr)}
        return site_map.edit_map(self.subject, tokens, encoders, pairs, self.rows.swap)
