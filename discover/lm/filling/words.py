"""The words that fill the roles: found, dealt into parts, and given the model's own vectors."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress, islice

import numpy as np
import torch

from discover.auditor.network import BLOCKS
from discover.auditor.splitting import shuffled
from discover.auditor.subjects import CannotTest
from discover.lm.model.language_model import LanguageModel
from discover.lm.model.token_sites import Ids
from discover.runs.arrays import Array

WORDS = 3000  # In all the pools together
MOST_IN_A_BLOCK, BLOCKS_TO_CHOOSE_ON = 40, 4
# On pilot seed 1000, GPT-2 repeated new words 0.57 of the time from its input embeddings, 0.87 from
# layer 2, and 0.89 from layers 4 and 6. Fewer dimensions did worse.
DEPTH, DIMENSIONS = 1 / 3, 256
MOST_TOKENS = 4  # Of a word, whose states make its vector
TOKENS_AT_ONCE = 4096


@dataclass(frozen=True)
class Lexicon:
    """A model's words, each read after the same few letters."""

    model: LanguageModel
    lead: str  # A text's first token is like no other, so no word stands there.

    def ids(self, word: str) -> Ids:
        return tuple(self.model.tokenizer(self.lead + word, add_special_tokens=False)["input_ids"])

    def tokens(self, word: str) -> Ids:
        """Give the word's own tokens. There is at least one, though it may take in the lead."""
        ids = self.ids(word)
        return ids[min(self._lead_tokens, len(ids) - 1) :]

    @cached_property
    def _lead_tokens(self) -> int:
        return len(self.model.tokenizer(self.lead.rstrip(), add_special_tokens=False)["input_ids"])

    def distinct(self, words: Sequence[str]) -> list[str]:
        """Keep one spelling of the words that the model reads alike."""
        return list({self.ids(word): word for word in reversed(words)}.values())[::-1]

    def like(self, words: Sequence[str]) -> Iterator[str]:
        """Yield the words of one token that are spelt in these words' manner, the nearest first."""
        shortest = min(len(self.ids(word)) for word in words)
        manners = {(word[0].isupper(), word.isdigit()) for word in words}
        for token in self._nearest([self.ids(word)[-1] for word in words]):
            word = self.model.tokenizer.decode([token]).strip()
            # An uncased tokenizer has lost the capital.
            for spelt in dict.fromkeys((word, word.capitalize())) if word.isalnum() else ():
                is_alike = (spelt[0].isupper(), spelt.isdigit()) in manners
                if is_alike and (ids := self.ids(spelt))[-1] == token and len(ids) <= shortest:
                    yield spelt
                    break

    @torch.no_grad()
    def _nearest(self, tokens: list[int]) -> list[int]:
        embed = self.model.model.get_input_embeddings()
        every = torch.arange(len(embed.weight), device=self.model.device)
        parts = every.split(TOKENS_AT_ONCE)
        middle = torch.stack([embed(part).float().sum(0) for part in parts]).sum(0) / len(every)

        def directions(ids: torch.Tensor) -> torch.Tensor:
            return torch.nn.functional.normalize(embed(ids).float() - middle, dim=1)

        aim = directions(every[tokens]).mean(0)
        likeness = torch.cat([directions(part) @ aim for part in parts])
        return likeness.argsort(descending=True, stable=True).tolist()

    def grown(self, words: Sequence[str], count: int, taken: Collection[str]) -> list[str]:
        """Add words like these, up to `count`. None is `taken`, whatever its capitals."""
        more = (word for word in self.like(words) if word.lower() not in taken)
        return self.distinct([*words, *islice(more, max(0, count - len(words)))])

    def states(self, words: Sequence[str]) -> Array:
        """Read the states of each word's tokens a third of the way up, from the last one back."""
        lengths, parts = np.array([len(self.tokens(word)) for word in words]), []
        for step in range(1, min(lengths.max(), MOST_TOKENS) + 1):
            layers = self.model.states(
                [self.lead + w for w in compress(words, lengths >= step)], -step
            )
            states = layers[int(DEPTH * (len(layers) - 1))]
            parts.append(np.zeros((len(words), states.shape[1]), "f"))
            parts[-1][lengths >= step] = states
        return np.stack(parts, axis=1)

    def vectors(self, words: Sequence[str]) -> Array:
        """Put those states side by side. A token that a word lacks counts as an average one."""
        states = self.states(words)
        for part in states.swapaxes(0, 1)[1:]:
            part[part.any(1)] -= part[part.any(1)].mean(0)
        return states.reshape(len(words), -1)


@dataclass(frozen=True)
class Vocabulary:
    """The pools' words, each in one part."""

    fit: list[str]
    choose: list[str]  # Penalties and the site are chosen on these.
    blocks: list[list[str]]  # The new words, which are scored

    @classmethod
    def dealt(
        cls, lexicon: Lexicon, pools: Iterable[Sequence[str]], slots: int, rng: np.random.Generator
    ) -> "Vocabulary":
        """Keep back words from the start of every pool, where the most suitable are.

        A block must be able to fill so many `slots`.
        """
        pools, ranks = [pool[:WORDS] for pool in pools], dict[str, tuple[float, int]]()
        for number, pool in enumerate(pools):
            for place, word in enumerate(pool):
                ranks.setdefault(word, (place / len(pool) + rng.random() / 2, number))
        words = lexicon.distinct(sorted(ranks, key=ranks.__getitem__))
        parts = BLOCKS + BLOCKS_TO_CHOOSE_ON
        if len(words) < 2 * parts * slots:
            raise CannotTest(
                f"{2 * parts * slots} distinct words are needed to fill {slots} roles, and there "
                f"are {len(words)}. Some thousands are best"
            )
        held = parts * max(slots, min(len(words) // (4 * BLOCKS), MOST_IN_A_BLOCK))
        kept = sorted(shuffled(words[:held], rng), key=lambda word: ranks[word][1])
        blocks = [kept[number::parts] for number in range(parts)]
        # A table of tokens would know a new word by its pieces.
        pieces = {token for word in chain(*blocks[:BLOCKS]) for token in lexicon.tokens(word)}
        fit = [word for word in words[held:] if pieces.isdisjoint(lexicon.tokens(word))]
        if len(fit) < parts * slots:
            raise CannotTest(
                f"only {len(fit)} words share no token with those that are kept back. Give words "
                "of one token, or with tokens of their own"
            )
        return cls(fit, list(chain(*blocks[BLOCKS:])), blocks[:BLOCKS])

    @cached_property
    def new(self) -> list[str]:
        return list(chain(*self.blocks))


@dataclass(frozen=True)
class WordVectors:
    numbers: Mapping[str, int]
    whole: Array  # Centred on the fit's words. The last row is 0, and stands for no word.
    coordinates: Array  # On their leading axes, with a mean square of 1
    projection: Array  # From the former to the latter

    @classmethod
    def of(cls, lexicon: Lexicon, fit: Sequence[str], others: Sequence[str]) -> "WordVectors":
        words = list(dict.fromkeys([*fit, *others]))
        vectors = lexicon.vectors(words)
        vectors = np.pad(vectors - vectors[: len(fit)].mean(0), ((0, 1), (0, 0)))
        _, sizes, axes = np.linalg.svd(vectors[: len(fit)], full_matrices=False)
        count = min(DIMENSIONS, len(fit) // 2, np.count_nonzero(sizes > 1e-4 * sizes[0]))
        if not count:
            raise CannotTest("the model gives all of the words the same vector")
        coordinates = vectors @ axes[:count].T
        numbers = {word: number for number, word in enumerate(words)}
        size = coordinates[: len(fit)].std()
        return cls(numbers, vectors, coordinates / size, axes[:count].T / size)

    def rows(self, words: Sequence[str | None]) -> list[int]:
        return [self.numbers.get(word or "", -1) for word in words]
