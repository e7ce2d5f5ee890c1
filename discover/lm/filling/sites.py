"""Where filled rows are read: at every token of their context, or at one readout."""

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from discover.lm.filling.frames import Filled
from discover.lm.model.every_site import EverySite
from discover.lm.model.language_model import LanguageModel, Where
from discover.lm.model.token_sites import Place
from discover.lm.model.tokenizing import tokenized
from discover.lm.prompts import Prompt
from discover.lm.rows import Readout
from discover.runs.arrays import Array


class Group(NamedTuple):
    """Tokens that share a regression."""

    place: int
    roles: tuple[str, ...]  # Whose words they have read
    own: int | None = None  # Which of those is the token's own word
    shortest_bag: int = 3  # In words, of those that are rivals beside the own word

    @property
    def is_too_early(self) -> bool:
        """With one word before it, the own word and a bag are a whole TPR."""
        return self.own is not None and self.own < 2

    @property
    def bags_beside_the_own_word(self) -> list[Array]:
        """Give each rival's weights. Only an encoder has read the later words."""
        roles = np.arange(len(self.roles))
        lengths = set() if self.own is None else {self.own + 1, len(roles)}
        long_enough = (length for length in lengths if length >= self.shortest_bag)
        return [np.array([roles == self.own, roles < length], "f") for length in long_enough]


class Sites(Protocol):
    def tokens(self, row: Filled) -> dict[Group, Hashable]:
        """Give each token's group, and its cell: the tokens that differ in filled words alone."""

    def states(self, rows: Sequence[Filled]) -> Array:
        """Return (rows, places, layers, width)."""


def tokens_at(sites: Sites, row: Filled, place: int) -> dict[Group, Hashable]:
    """Give the row's token at one place, as if there were no other places."""
    found = sites.tokens(row).items()
    return {group._replace(place=0): cell for group, cell in found if group.place == place}


def words_read(
    row: Prompt, roles: Collection[str], place: Place
) -> tuple[tuple[str, ...], int | None]:
    """Give the roles whose words a token has read, and which of them is its own word."""
    labels = [one for one in row.labels if one.role in roles and one.word is not None]
    read = tuple(dict.fromkeys(one.role for one in labels if (one.word or 0) < place.words))
    return read, next((read.index(one.role) for one in labels if one.word == place.own_word), None)


@dataclass(frozen=True)
class InContext:
    subject: EverySite
    roles: tuple[str, ...]

    def tokens(self, row: Filled) -> dict[Group, Hashable]:
        sites, found = self.subject.sites, dict[Group, Hashable]()
        places = sites.context(row).places
        # Where a third word can show more, a model must not win by what its second word holds.
        shortest_bag = 2 if len(words_read(row, self.roles, places[-1])[0]) > 2 else 3
        for position, place in enumerate(places):
            group = Group(sites.numbers[place], *words_read(row, self.roles, place), shortest_bag)
            found[group] = row.frame, position
        return found

    def states(self, rows: Sequence[Filled]) -> Array:
        return self.subject.states(rows)


@dataclass(frozen=True)
class AtTheReadout:
    model: LanguageModel
    roles: tuple[str, ...]
    readout: Readout
    progress: Callable[[int], object]
    _groups: dict[int, Group] = field(default_factory=dict)  # By frame

    def tokens(self, row: Filled) -> dict[Group, Hashable]:
        if row.frame not in self._groups:
            self._groups[row.frame] = self._group(row)
        return {self._groups[row.frame]: row.frame}

    def _group(self, row: Filled) -> Group:
        """Orders of roles share a regression, unless a word's own token is read."""
        spans = tokenized(self.model.tokenizer, row.text).spans
        if self.readout.pool != "mean" and spans:
            start, end = spans[self.model.tokenize([row.text], self.where([row]))[1][0]]
            labels = [one for one in row.labels if one.role in self.roles and one.word is not None]
            roles = tuple(dict.fromkeys(one.role for one in labels))
            for one in labels:
                begins, ends = row.spans[one.word or 0]
                if start < ends and begins < end:
                    return Group(0, roles, roles.index(one.role))
        return Group(0, self.roles)

    def where(self, rows: Sequence[Filled]) -> Where:
        token = self.readout.token
        if self.readout.pool or isinstance(token, int):
            return self.readout.pool or int(token)
        words = (next(label.word for label in row.labels if label.role == token) for row in rows)
        return [row.spans[word or 0] for row, word in zip(rows, words, strict=True)]

    def states(self, rows: Sequence[Filled]) -> Array:
        layers = self.model.states([row.text for row in rows], self.where(rows))
        self.progress(len(rows))
        width = max(layer.shape[1] for layer in layers)  # Some models narrow their last layer.
        padded = [np.pad(layer, ((0, 0), (0, width - layer.shape[1]))) for layer in layers]
        return np.stack(padded, axis=1)[:, None]

    def reads_the_same_token(self, twins: Sequence[Filled]) -> Array:
        """Mark the twins that cannot be told apart by the very token that is read."""
        ids, positions = self.model.tokenize([row.text for row in twins], self.where(twins))
        read = np.array([row[at] for row, at in zip(ids, positions, strict=True)])
        return np.asarray((read[::2] == read[1::2]) | (self.readout.pool == "mean"))
