"""What a token's state may depend on: a ladder of TPRs, and the baselines that know less.

A token's state sums one binding for each word that it may know. By place, the tokens at each
place have a fit of their own. Where roles are optional, as in a parse, those of each role have.
With shared roles, places of one kind have one fit between them.
"""

import os
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from enum import Enum

from discover.lm.model.token_sites import Layout, Place
from discover.lm.prompts import Label, Prompt

Pair = tuple[str, str]  # A role and a filler
END_OF_A_CLAUSE = re.compile(r"[.,;:!?\n。，；]")


class Reach(Enum):
    OWN_WORD = "its own word"
    NEIGHBOUR = "its own word and its neighbour"
    CLAUSE = "the words of its clause"
    EARLIER = "every earlier word"
    BAG = "its own word and a bag of earlier words"
    ANSWERS = "the answers alone"


NESTED = (Reach.OWN_WORD, Reach.NEIGHBOUR, Reach.CLAUSE, Reach.EARLIER)


@dataclass(frozen=True)
class Token:
    place: Place
    home: Place  # Where its state is kept
    position: Hashable  # Its place, or its word's role. Tokens of one stand share a mean.
    group: Hashable  # Tokens of one kind share a fit.
    fillers: tuple[Pair, ...]
    # Its position and, outside the labelled words, the token itself. Every estimator knows them.
    frame: tuple[Pair, ...]


@dataclass(frozen=True)
class TokenScheme:
    """Which bindings each token has."""

    reach: Reach = Reach.EARLIER
    # Each role's class, in the roles' usual order, where they are shared. A word's role is then its
    # class, and the way to it from the token's own: a path in the parse, or so many roles back.
    classes: tuple[tuple[str, str], ...] = ()
    hypothesis: int | None = 0  # None takes each word's number for its role.
    by_question: bool = False  # At a question's tokens, each form of question has its own roles.
    by_role: tuple[int, ...] = ()  # The hypotheses under which a token stands by its word's role

    def __str__(self) -> str:
        return self.reach.value + ", with shared roles" * bool(self.classes)

    def tokens(self, prompt: Prompt, layout: Layout, start: int) -> Iterator[Token]:
        """`start` is the position of the layout's first token."""
        labels = prompt.labels_of(self.hypothesis or 0)
        hosts = {label.word: label.role for label in labels[::-1]}
        asked = repr(prompt.pattern(prompt.questions[0].text)) if self.by_question else ""
        for i, (place, token) in enumerate(zip(layout.places, layout.ids, strict=True)):
            begun = len(prompt.spans) if place.part == "question" else place.words
            known = self._words_known(prompt, layout, i, begun)
            # One role may stand at several places, so a token's latest word is part of its place.
            seen_from = asked if place.part == "question" else hosts.get(begun - 1, "")
            fillers = [
                (self._role(label, seen_from), label.filler)
                for label in labels
                if label.word is None or label.word in known
            ]
            if self.reach is Reach.BAG:
                fillers += [("any", one.filler) for one in labels if (one.word or 0) < begun]
            if self.reach is Reach.ANSWERS:
                fillers = [("answer", a) for a in sorted({q.answer for q in prompt.questions})]
            own = [] if place.part == "word" else [("token", str(token))]
            position: Hashable = place
            group: Hashable = place
            # A text's first token draws all spare attention, and its state is like no other.
            if start + i:
                if self.hypothesis in self.by_role and place.part != "question" and seen_from:
                    position = group = (place.part, seen_from, place.step)
                if self.classes:
                    group = (place.part, dict(self.classes).get(seen_from), place.step, *own)
            # A stand's mean is off by the words that it lacks, so a shared fit must correct it.
            offset = [("stand", seen_from)] * (position != place and position != group)
            frame = (("position", str(start + i)), *own, *offset)
            yield Token(place, layout.homes[i], position, group, tuple(fillers), frame)

    def _role(self, label: Label, seen_from: str) -> str:
        if self.classes and label.word is not None:
            return f"{dict(self.classes)[label.role]}, {self._way(seen_from, label.role)}"
        if self.hypothesis is None:
            return f"word {label.word}"
        return f"role {label.role}" + f", seen from {seen_from}" * bool(seen_from)

    def _way(self, start: str, end: str) -> str:
        """Say how one role is reached from another, in terms that other pairs of roles share."""
        if self.by_role and start != end and "." in start + end:
            paths = [role.split(".") for role in (start, end)]
            shared = len(os.path.commonprefix(paths))  # noqa: RUF071
            return " to ".join(".".join(path[shared:]) for path in paths)
        order = [role for role, _ in self.classes]
        return f"{order.index(start) - order.index(end) if start else None} back"

    def _words_known(self, prompt: Prompt, layout: Layout, i: int, begun: int) -> set[int | None]:
        place = layout.places[i]
        if self.reach is Reach.EARLIER:
            return set(range(begun))
        known = {place.own_word}
        if self.reach in (Reach.NEIGHBOUR, Reach.CLAUSE):
            before = (earlier.own_word for earlier in reversed(layout.places[:i]))
            known.add(next((word for word in before if word is None or word not in known), None))
        if self.reach is Reach.CLAUSE:
            start = (
                layout.ends[i - 1] if i else 0
            )  # A full stop belongs to the clause that it ends.
            known |= {
                number
                for number, (_, end) in enumerate(prompt.spans[:begun])
                if not END_OF_A_CLAUSE.search(prompt.text, end, max(start, end))
            }
        return known
