"""The user's rows as frames, and the rows that are made by filling them with other words."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice, zip_longest

import numpy as np

from discover.auditor.splitting import shuffled
from discover.lm.prompts import Prompt, filled
from discover.readers.questions import Question

USUAL = 0.05  # An order of roles counts if it has so much of the rows.


@dataclass(frozen=True, kw_only=True)
class Filled(Prompt):
    frame: int

    @cached_property
    def fillers(self) -> dict[str, str]:
        return {label.role: label.filler for label in self.labels if not label.is_a_feature}


def slots_of(row: Prompt, roles: Collection[str]) -> dict[str, str]:
    """Give each distinct word that may be replaced its first role. One with a feature may not."""
    fixed = {None, *(label.word for label in row.labels if label.is_a_feature)}
    slots: dict[str, str] = {}
    for label in row.labels_of():
        if label.role in roles and label.word not in fixed:
            slots.setdefault(label.filler, label.role)
    return slots


def _order(row: Prompt, roles: Collection[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(label.role for label in row.labels_of() if label.role in roles))


def refilled(
    row: Prompt, new: Mapping[str, str], frame: int, asks: bool = False, before: str = ""
) -> Filled:
    """Put new words in place of old ones. With `asks`, the questions and answers follow them.

    A word has the same tokens in every role, or a bag of tokens would seem to bind. So it gains no
    capital, and has a space before it in every role or in none.
    """
    words = [new.get(word, word) for word in row.words]
    is_spaced = any(gap.endswith(" ") for gap in row.gaps[:-1])
    text, spans = before + row.gaps[0], []
    for old, span, gap in zip(row.words, row.spans, row.gaps[1:], strict=True):
        word = new.get(old) or row.text[slice(*span)]
        text += " " * (old in new and is_spaced and not text.endswith(" "))
        spans.append((len(text), len(text) + len(word)))
        text += word + gap

    def followed(text: str) -> str:
        return filled(row.pattern(text), words)

    questions = (
        Question(followed(q.text), followed(q.answer), (*dict.fromkeys(map(followed, q.choices)),))
        for q in (row.questions if asks else ())
    )
    labels = (
        label if label.is_a_feature else label._replace(filler=new.get(label.filler, label.filler))
        for label in row.labels_of()
    )
    return Filled((text,), None, tuple(spans), tuple(labels), tuple(questions), frame=frame)


@dataclass(frozen=True)
class Frames:
    """Each frame is a list of the user's rows that differ only in their words and questions."""

    frames: list[list[Prompt]]
    roles: tuple[str, ...]  # Those that are filled

    @classmethod
    def of(
        cls, rows: Sequence[Prompt], roles: Collection[str], most: int, rng: np.random.Generator
    ) -> "Frames":
        """Take up to `most` frames that have two words to fill."""
        by_order: dict[Hashable, dict[Hashable, list[Prompt]]] = defaultdict(dict)
        usable = [row for row in shuffled(rows, rng) if len(slots_of(row, roles)) > 1]
        for row in usable:
            slots = slots_of(row, roles)
            blank = refilled(row, {word: f"\0{n}" for n, word in enumerate(slots)}, 0)
            by_order[_order(row, roles)].setdefault(blank, []).append(row)
        kinds = sorted(by_order.items(), key=lambda kind: -sum(map(len, kind[1].values())))
        kinds = [
            (order, its)
            for order, its in kinds
            if its is kinds[0][1] or sum(map(len, its.values())) >= USUAL * len(usable)
        ]
        turns = zip_longest(*(its.values() for _, its in kinds), fillvalue=[])
        frames = [frame for turn in turns for frame in turn if frame][:most]
        used = dict.fromkeys(role for rows in frames for role in slots_of(rows[0], roles).values())
        return cls(frames, tuple(used))

    def slots(self, row: Prompt) -> dict[str, str]:
        return slots_of(row, self.roles)

    @cached_property
    def _by_order(self) -> dict[tuple[str, ...], list[tuple[int, Prompt]]]:
        found: dict[tuple[str, ...], list[tuple[int, Prompt]]] = defaultdict(list)
        for number, rows in enumerate(self.frames):
            found[_order(rows[0], self.roles)] += [(number, row) for row in rows]
        return found

    @property
    def orders(self) -> int:
        return len(self._by_order)

    @property
    def roles_are_places(self) -> bool:
        """Return whether no two roles come in both orders."""
        ways = {(a, b) for its in self._by_order for n, a in enumerate(its) for b in its[n + 1 :]}
        return not any((b, a) in ways for a, b in ways)

    def drawn(self, count: int, rng: np.random.Generator) -> Iterator[tuple[int, Prompt]]:
        """Give frames' numbers, each with one of its rows. The orders of roles take turns."""
        turns = [cycle(shuffled(rows, rng)) for rows in self._by_order.values()]
        return map(next, islice(cycle(turns), count))

    def twins(self, words: Sequence[str], count: int, rng: np.random.Generator) -> list[Filled]:
        """Fill so many frames from one pool. After each comes its twin, with the words rotated."""
        rows, left = [], list[str]()
        # A frame's rows are read together, and so are frames of one length.
        for number, row in sorted(self.drawn(count, rng), key=lambda one: self._turn(one[0])):
            old = list(self.slots(row))
            if len(left) < len(old):  # So every word gets its turn.
                left = shuffled(words, rng)
            new = [left.pop() for _ in old]
            for shift in (0, int(rng.integers(1, len(old)))):
                turned = dict(zip(old, new[shift:] + new[:shift], strict=True))
                rows.append(refilled(row, turned, number))
        return rows

    def _turn(self, number: int) -> tuple[int, int]:
        return len(self.frames[number][0].text.split()), number
