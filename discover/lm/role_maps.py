"""Fit the maps that steer: what a role's word adds to each later token, in every layer.

One role's word varies at a time, in a frame whose other words stay. A token's own word is far
louder than those before it, and this is what keeps it out of their maps.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import torch

from discover.auditor.splitting import shuffled
from discover.auditor.subjects import CannotTest
from discover.lm.filling.frames import Filled, Frames, refilled
from discover.lm.filling.pools import Pools
from discover.lm.filling.regression import STRENGTHS
from discover.lm.filling.sites import words_read
from discover.lm.filling.words import WordVectors
from discover.lm.model.every_site import EverySite, grouped
from discover.lm.saved_sites import Mapped
from discover.runs.arrays import Array

# For each role. On pilot seed 1001, swaps in GPT-2 worked 0.88 of the time from 400 words, and
# 0.90 from 600 and from 1,000.
WORDS, IN_A_FRAME, FEWEST_WORDS = 600, 25, 150
USUAL_WORDS = 100  # A frame's other words are among so many at the start of their pools.
AFTER_A_WORD = 4  # Tokens that get maps. So the file does not grow with the text between words.
MOST_ENLARGED = 2
LARGEST = 2.0**14  # Of the maps' numbers, which leaves the small ones most room in 16 bits


@dataclass(frozen=True)
class RoleMaps:
    maps: dict[Mapped, Array]  # Each is (roles, layers, dimensions, width), in 16 bits.
    scale: float
    vectors: WordVectors
    lengths: dict[str, list[int]]  # By role, the numbers of tokens of which it had words enough

    @classmethod
    def fit(
        cls, pools: Pools, rng: np.random.Generator, progress: Callable[[int], object]
    ) -> "RoleMaps":
        every = chain(*pools.by_role.values())
        distinct = pools.lexicon.distinct(list(dict.fromkeys(every)))
        if len(distinct) < FEWEST_WORDS:
            raise CannotTest(
                f"the maps need {FEWEST_WORDS} distinct words, and there are {len(distinct)}"
            )
        words = {  # A short pool borrows from the others.
            role: list(dict.fromkeys([*pool, *distinct]))[:WORDS]
            for role, pool in pools.by_role.items()
        }
        frames = Frames.of(pools.prompts, words, WORDS, rng)
        if not frames.frames:
            raise CannotTest("no row has two different words in roles that can be filled")
        varied = {role: list(_varied(frames, pools, role, words[role], rng)) for role in words}
        subject = EverySite(pools.lexicon.model, [*chain(*chain(*varied.values()))])
        subject.progress = progress
        vectors = WordVectors.of(pools.lexicon, list(dict.fromkeys(chain(*words.values()))), [])
        found: dict[Mapped, dict[str, _Map]] = defaultdict(dict)
        for role, batches in varied.items():
            for token, (x, y) in _read(subject, frames.roles, role, batches, vectors).items():
                found[token][role] = _Map.of(x, y)
        lengths = {}
        for role, its in words.items():
            counts = Counter(len(pools.lexicon.tokens(word)) for word in its)
            lengths[role] = [length for length in sorted(counts) if counts[length] >= FEWEST_WORDS]
        return cls(*_stacked(found), vectors, lengths)


def _varied(
    frames: Frames, pools: Pools, role: str, words: Sequence[str], rng: np.random.Generator
) -> Iterator[list[Filled]]:
    """Yield each frame with several words in the role. Every order of roles gets them all."""
    by_length = sorted(shuffled(words, rng), key=lambda word: len(pools.lexicon.tokens(word)))
    starts = [start for start in range(0, len(words), IN_A_FRAME) for _ in range(frames.orders)]
    for start, (number, row) in zip(starts, frames.drawn(len(starts), rng), strict=True):
        slots, its_words = frames.slots(row), by_length[start : start + IN_A_FRAME]
        # A text's first token is like no other, so its map would serve no other place.
        new, before = dict[str, str](), "" if row.gaps[0].strip() else "."
        for old, its_role in slots.items():
            taken = {*new.values(), *its_words}
            free = (word for word in pools.by_role[its_role] if word not in taken)
            new[old] = shuffled([*islice(free, USUAL_WORDS)] or [old], rng)[0]
        for old in (old for old, its_role in slots.items() if its_role == role):
            yield [refilled(row, new | {old: word}, number, before=before) for word in its_words]


def _read(
    subject: EverySite,
    roles: Sequence[str],
    role: str,
    batches: Sequence[Sequence[Filled]],
    vectors: WordVectors,
) -> dict[Mapped, tuple[list[Array], list[Array]]]:
    """Give each token's states and the role's word vectors, in sets that differ in no more."""
    found: dict[Mapped, tuple[list[Array], list[Array]]] = defaultdict(lambda: ([], []))
    for batch in batches:
        layouts = list(map(subject.sites.context, batch))
        for places, numbers in grouped(layout.places for layout in layouts).items():
            ids = torch.tensor([layouts[number].ids for number in numbers])
            states = subject.model.variants(ids).numpy()
            x = vectors.coordinates[vectors.rows([batch[n].fillers[role] for n in numbers])]
            for position, place in enumerate(places):
                read, own = words_read(batch[numbers[0]], roles, place)
                if role in read and (place.part == "word" or place.step < AFTER_A_WORD):
                    found[place, read, own][0].append(x)
                    found[place, read, own][1].append(states[:, position].copy())
        subject.progress(len(batch))
    return found


@dataclass(frozen=True)
class _Map:
    halves: Array  # (layers, dimensions, width), in 16 bits
    scale: float
    words: int

    @classmethod
    def of(cls, xs: Sequence[Array], ys: Sequence[Array]) -> "_Map":
        whole = regressed(xs, ys)
        scale = float(np.abs(whole).max()) / LARGEST
        return cls((whole / (scale or 1)).astype(np.float16), scale, sum(map(len, xs)))


def regressed(xs: Sequence[Array], ys: Sequence[Array]) -> Array:
    """Fit (layers, dimensions, width) by ridge regression, with an intercept for each set of rows.

    Least squares gives a new word only part of its real change, so the old word would linger. Each
    layer's map is enlarged until it gives all of it, by generalised cross-validation, which also
    chooses the penalty.
    """
    x, y = (np.concatenate([one - one.mean(0) for one in its]) for its in (xs, ys))
    free = len(x) - len(xs)
    left, sizes, axes = np.linalg.svd(x, full_matrices=False)
    along = (left.T @ y.reshape(len(y), -1)).reshape(len(sizes), *y.shape[1:])
    whole = np.einsum("rlw,rlw->l", y, y, dtype=float) + 1e-30
    shares = np.einsum("dlw,dlw->dl", along, along, dtype=float) / whole
    squares = np.square(sizes, dtype=float)
    inverses = 1 / (squares + STRENGTHS[:, None] * (squares.mean() + 1e-20))
    kept = squares * inverses  # (penalties, dimensions)
    left_out = (free + 1e-9) / (free + 1e-9 - kept.sum(1, keepdims=True))  # Enlarges a residual
    best = np.argmin((1 - (2 * kept - kept**2) @ shares) * left_out**2, axis=0)
    given = (1 - (1 - kept @ shares) * left_out)[best, range(len(best))]
    weights = sizes * inverses[best] / given.clip(1 / MOST_ENLARGED, 1)[:, None]
    return np.asarray(axes.T @ (along.swapaxes(0, 1) * weights.astype("f")[..., None]))


def _stacked(found: dict[Mapped, dict[str, _Map]]) -> tuple[dict[Mapped, Array], float]:
    """Keep the tokens at which every role that they have read had words enough."""
    usual = {
        token: [its[role] for role in token[1]]
        for token, its in found.items()
        if all(role in its and its[role].words >= FEWEST_WORDS for role in token[1])
    }
    if not usual:
        raise CannotTest(f"no role has {FEWEST_WORDS} words of equally many tokens")
    scale = max(one.scale for one in chain(*usual.values())) or 1
    maps = {
        token: np.stack([one.halves * np.float32(one.scale / scale) for one in its], dtype="f2")
        for token, its in usual.items()
    }
    return maps, scale
