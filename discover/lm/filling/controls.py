"""Ideals and impostors for filled rows: states of known make, on the subject's own rows."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from discover.auditor.analyses import codes
from discover.auditor.binding_controls import WIDTH_ON_NEW_WORDS, ideal_shares, impostor_noise
from discover.lm.filling.frames import Filled
from discover.lm.filling.sites import Group, Sites, tokens_at
from discover.lm.filling.words import WordVectors
from discover.runs.arrays import Array
from discover.tpr.counts import Counts, count_labelled

EXACT, IDEAL_CODE, BY_POSITION, BAG, FIRST_IMPOSTOR = range(5)  # Each control is a layer.


def _faintly_weighted_bag(counts: Counts, words: Array, rng: np.random.Generator) -> Array:
    weights = rng.uniform(0.8, 1.2, len(counts.roles)).astype("f")[counts.pair_roles, None]
    return np.asarray(weights * codes.bag(counts, words, rng))


def _bent_weighted_bag(counts: Counts, words: Array, rng: np.random.Generator) -> Array:
    return _faintly_weighted_bag(counts, words.clip(0), rng)


# Every word takes every role here, so none has a usual role to give it away.
CODES = {name: one for name, one in codes.IMPOSTORS.items() if one is not codes.bag_by_usual_role}
CODES["a weighted bag of a nonlinear function of the word"] = _bent_weighted_bag
IMPOSTORS = (*CODES, "a weighted bag, with a code for each set of words")


@dataclass(frozen=True)
class Planted:
    """Sites that have the subject's tokens at one place."""

    tokens_of: Mapping[Filled, dict[Group, Hashable]]
    states_of: Mapping[Filled, Array]

    def tokens(self, row: Filled) -> dict[Group, Hashable]:
        return self.tokens_of[row]

    def states(self, rows: Sequence[Filled]) -> Array:
        return np.array([[self.states_of[row]] for row in rows], "f")


def _positions(row: Filled, roles: Sequence[str]) -> list[int]:
    starts = {one.role: row.spans[one.word or 0][0] for one in reversed(row.labels)}
    return [len(row.text[: starts[role]].split()) for role in roles]


def planted(
    sites: Sites,
    place: int,
    rows: Sequence[Filled],
    vectors: WordVectors,
    shares: Mapping[str, float],
    rng: np.random.Generator,
) -> Planted:
    """The codes are of the whole word vectors, of which the fit has only the leading axes."""
    tokens = {row: tokens_at(sites, row, place) for row in rows}
    roles = [[r for at in its for r in at.roles if r in row.fillers] for row, its in tokens.items()]
    words = [[row.fillers[role] for role in its] for row, its in zip(tokens, roles, strict=True)]
    counts = count_labelled(roles, words)
    whole = vectors.whole[vectors.rows(list(map(str, counts.fillers)))]

    def mapped() -> Array:
        return np.asarray(whole @ rng.standard_normal((whole.shape[1], WIDTH_ON_NEW_WORDS), "f"))

    def drawn(code: codes.Pairs, variance: float) -> Array:
        return codes.states_of(counts, code(counts, mapped(), rng), variance)

    def noise(variance: float) -> Array:
        return np.asarray(variance**0.5 * rng.standard_normal((len(tokens), WIDTH_ON_NEW_WORDS)))

    (bag, bound, rest), noisy = ideal_shares(shares), impostor_noise(shares)
    layers = [drawn(codes.shifts, 1), drawn(codes.bag, bag) + drawn(codes.shifts, bound)]
    layers[IDEAL_CODE] += noise(rest)
    by_position = count_labelled(list(map(_positions, tokens, roles)), words)
    layers.append(codes.states_of(by_position, codes.shifts(by_position, mapped(), rng), 1))
    layers += [drawn(code, 1 - noisy) + noise(noisy) for code in (codes.bag, *CODES.values())]
    # Twins share this noise, so their difference is far cleaner than their sum.
    sets = np.unique(["\0".join(sorted(its)) for its in words], return_inverse=True)[1]
    layers.append(drawn(_faintly_weighted_bag, 0.5) + noise(0.5)[sets])
    return Planted(tokens, dict(zip(tokens, np.stack(layers, axis=1), strict=True)))
