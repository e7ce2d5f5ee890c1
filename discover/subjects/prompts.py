"""Rows that are text: a wording with slots, the words that fill them, and the right answer."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from string import Formatter
from typing import NamedTuple

from discover.subjects.subject import Row


class Slot(NamedTuple):
    role: Hashable
    capitalised: bool = False  # As at the start of a sentence


class Mention(NamedTuple):
    """Where a role's word stands in a text."""

    role: Hashable
    start: int
    end: int


@dataclass(frozen=True)
class Wording:
    """Text and slots in turn, with text at both ends. One role may fill several slots."""

    texts: tuple[str, ...]
    slots: tuple[Slot, ...] = ()

    @classmethod
    def parse(cls, template: str) -> "Wording":
        """From "{subject} saw {object}."."""
        texts = [""]
        slots = []
        for text, role, _, _ in Formatter().parse(template):
            texts[-1] += text
            if role is not None:
                slots.append(Slot(role))
                texts.append("")
        return cls(tuple(texts), tuple(slots))

    def fill(self, words: Mapping[Hashable, str]) -> tuple[str, list[Mention]]:
        text = self.texts[0]
        mentions = []
        for slot, after in zip(self.slots, self.texts[1:], strict=True):
            word = words[slot.role]
            word = word[:1].upper() + word[1:] if slot.capitalised else word
            mentions.append(Mention(slot.role, len(text), len(text) + len(word)))
            text += word + after
        return text, mentions


@dataclass(frozen=True)
class Prompt(Row):
    """Its symbols are words, each with a given role. An edit of them edits the text and answer."""

    wording: Wording = Wording(("",))
    answer_wording: Wording = Wording(("",))

    @property
    def words(self) -> dict[Hashable, str]:
        return dict(zip(self.roles or (), self.symbols, strict=True))

    @property
    def text(self) -> str:
        return self.wording.fill(self.words)[0]

    @property
    def answer(self) -> str:
        return self.answer_wording.fill(self.words)[0]
