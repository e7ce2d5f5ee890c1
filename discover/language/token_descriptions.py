"""A TPR for every token of a prompt, and its rivals.

A token's state sums one binding for each word up to it. The filler is the word, and the role is the
pair of the word's role and the token's place. Tokens at different places thus share no binding, so
each place is a fit of its own. Its layers all have the same counts: they are fitted side by side,
with one factorisation.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from itertools import compress

import numpy as np

from discover.plumbing import spill
from discover.probes.study import Sample
from discover.subjects.prompts import Prompt
from discover.subjects.splitting import distinct
from discover.subjects.subject import Row
from discover.subjects.token_sites import InWord, Place, TokenSites
from discover.tpr.bindings import FullRank
from discover.tpr.fitter import Fitter
from discover.tpr.fixed_fillers import FillerTable, FixedFillerFitter
from discover.tpr.inputs import Array
from discover.tpr.model import TPR

Bindings = list[tuple[Hashable, str]]


class Reach(Enum):
    """What a token's state may depend on, beside its place and the wording so far."""

    WORDS_IN_THEIR_ROLES = auto()
    A_BAG_OF_WORDS = auto()  # Its own word, and how often each word has come so far
    ITS_OWN_WORD = auto()


@dataclass(frozen=True)
class EveryToken:
    sites: TokenSites
    reach: Reach = Reach.WORDS_IN_THEIR_ROLES
    # With a table, words that the fit never saw can be encoded. The wording must not vary then.
    fillers: FillerTable | None = None
    ridge: float = 0.0

    def without_roles(self) -> "EveryToken":
        return replace(self, reach=Reach.A_BAG_OF_WORDS)

    def own_word_alone(self) -> "EveryToken":
        return replace(self, reach=Reach.ITS_OWN_WORD)

    def fit(self, sample: Sample, rng: np.random.Generator) -> "FittedTokens":
        fits = {
            place: self._fit_at(sample.states[:, self.sites.numbers[place]], numbers, bindings)
            for place, (numbers, bindings) in self.by_place(sample.rows).items()
        }
        return FittedTokens(self, fits, sample.states.shape[1:], list(sample.rows))

    def by_place(self, rows: Sequence[Row]) -> dict[Place, tuple[list[int], list[Bindings]]]:
        """The numbers of the rows that have a token there, and the bindings of those tokens."""
        found: dict[Place, tuple[list[int], list[Bindings]]] = defaultdict(lambda: ([], []))
        for number, row in enumerate(rows):
            for place, bindings in self._bindings(row):
                found[place][0].append(number)
                found[place][1].append(bindings)
        return found

    def _bindings(self, row: Row) -> Iterator[tuple[Place, Bindings]]:
        assert isinstance(row, Prompt)
        layout = self.sites.layout(row)
        words = row.words
        mentions: dict[tuple[Hashable, int], str] = {}
        wording: Bindings = []  # Its tokens so far, where prompts differ in them
        order = ""
        for position, (place, token) in enumerate(zip(layout.places, layout.ids, strict=True)):
            own: Bindings = []
            if isinstance(place, InWord):
                mentions[place.role, place.mention] = words[place.role]
                own = [(("word", place.role), words[place.role])]
                order = repr(list(mentions))
            elif place not in self.sites.constant:
                wording.append((place, f"token {token}"))

            bindings = own
            if self.reach is Reach.WORDS_IN_THEIR_ROLES:
                bindings = list({("word", role): words[role] for role, _ in mentions}.items())
            elif self.reach is Reach.A_BAG_OF_WORDS:
                bindings = own + [("any", word) for word in mentions.values()]
            # Every description is told the rest, so that they differ in the roles' words alone.
            frame = [("position", str(position)), ("order of roles", order)]
            yield place, bindings if self.fillers else [*bindings, *wording, *frame]

    def _fit_at(self, states: Array, numbers: list[int], bindings: list[Bindings]) -> TPR | Array:
        """`states` are all rows' (layers, width) at one place. If nothing varies, their mean."""
        flat = states.reshape(len(states), -1)
        if len(numbers) < len(flat):
            flat = spill.taken(flat, np.array(numbers))
        if all(row == bindings[0] for row in bindings):
            return np.asarray(flat.mean(0, dtype=float))
        fitter = Fitter(None)
        if self.fillers:
            fitter = FixedFillerFitter(None, self.fillers, bindings, self.ridge)
        return _compact(fitter.update(bindings, flat).fit())


def _compact(tpr: TPR) -> TPR:
    """There is a table for every place, so together they can be as large as the states."""
    if not isinstance(tpr._bindings, FullRank):
        return tpr
    table = spill.zeros(tpr._bindings.table.shape, np.float32, in_memory=2**24)
    table[:] = tpr._bindings.table
    return replace(tpr, _bindings=replace(tpr._bindings, table=table))


@dataclass(frozen=True)
class FittedTokens:
    description: EveryToken
    fits: dict[Place, TPR | Array]
    shape: tuple[int, ...]  # Places, layers and width
    fit_rows: list[Row]

    def encode(self, rows: Sequence[Row]) -> Array:
        states = np.zeros((len(rows), *self.shape), dtype=np.float32)
        for place, (numbers, bindings) in self.description.by_place(rows).items():
            fitted = self.fits.get(place)
            if fitted is not None:
                flat = fitted.encode(bindings, unseen="skip") if isinstance(fitted, TPR) else fitted
                site = self.description.sites.numbers[place]
                states[numbers, site] = flat.reshape(-1, *self.shape[1:])
        return states

    def knows(self, rows: Sequence[Row]) -> Array:
        """For each row, whether the fit saw every one of its bindings at its place."""
        known = np.array([self.description.sites.covers(row) for row in rows], dtype=bool)
        covered = np.flatnonzero(known)
        by_place = self.description.by_place(list(compress(rows, known)))
        for place, (numbers, bindings) in by_place.items():
            seen = self._seen.get(place)
            known[covered[numbers]] &= [seen is not None and seen >= set(row) for row in bindings]
        return known

    @property
    def rows_per_binding(self) -> float:
        """Distinct rows for each unknown, at the place that has fewest."""
        return min(
            len(distinct([self.fit_rows[number] for number in numbers])) / len(self._seen[place])
            for place, (numbers, _) in self.description.by_place(self.fit_rows).items()
            if self._seen[place]
        )

    @cached_property
    def _seen(self) -> dict[Place, set[tuple[Hashable, str]]]:
        return {
            place: {binding for row in bindings for binding in row}
            for place, (_, bindings) in self.description.by_place(self.fit_rows).items()
        }
