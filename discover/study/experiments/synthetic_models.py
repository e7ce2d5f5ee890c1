"""Causal language models of known structure, which repeat a list and say who lives where.

Block 0 stores pairs of a word and the one before it. Block 1 finds the pair that begins with the
latest word, and says its other word. They run through the same code as any Hugging Face model.
"""

from collections.abc import Callable
from functools import cache
from itertools import product

import torch
from torch import Tensor, nn

from discover.lm.model.language_model import LanguageModel
from discover.study.experiments.language_tasks import CITIES, NAMES, THINGS
from discover.study.experiments.model_shell import TwoBlocks, WordTokenizer

MADE_UP = ["".join(letters) for letters in product("bdfgk", "aeiou", "lmnr", "aeiou", "xzq")]
VOCABULARY = ["_", ":", ".", *NAMES, *CITIES, *THINGS, *MADE_UP]
IDS = {word: number for number, word in enumerate(VOCABULARY)}
COLON, STOP, FIRST_NAME, FIRST_CITY, FIRST_THING = 1, 2, 3, IDS[CITIES[0]], IDS[THINGS[0]]
DIM = 24
TOKENIZER = WordTokenizer(VOCABULARY, r"\w+|[^\w ]")


def drawn(seed: int, *shape: int) -> Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


EMBEDDINGS = nn.functional.normalize(drawn(0, len(VOCABULARY), DIM), dim=1)
SIGNS = drawn(1, 4093, 2 * DIM).sign()


class Binder(TwoBlocks):
    """A state has its own word, the latest word, a stored pair, and room for a code."""

    vectors = answers = EMBEDDINGS  # Of the first word of a stored pair, and of the second
    after_the_cities = FIRST_THING  # A full stop stores a pair if its latest word is a city.

    def __init__(self) -> None:
        embeddings = nn.functional.pad(EMBEDDINGS, (0, 5 * DIM))
        super().__init__(embeddings, self.store, self.recall, self.logits)

    def logits(self, hidden: Tensor) -> Tensor:
        return hidden[..., :DIM] @ self.answers.T

    def pairs(self, own: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Give each token's id, its latest word, and the pair that it stores. ":" starts a list."""
        distinct, which = own.flatten(0, 1).unique(dim=0, return_inverse=True)
        ids = (distinct @ EMBEDDINGS.T).argmax(1)[which].reshape(own.shape[:2])
        positions = torch.arange(ids.shape[1]).expand_as(ids)
        at = (positions * ((ids >= FIRST_NAME) | (ids == COLON))).cummax(1)[0]
        latest, before = ids.gather(1, at), ids.gather(1, at.gather(1, (at - 1).clamp(min=0)))
        is_a_home = (ids == STOP) & (latest >= FIRST_CITY) & (latest < self.after_the_cities)
        pair = torch.cat([self.vectors[before], self.answers[latest]], dim=2)
        return ids, self.vectors[latest], pair * (is_a_home | (ids >= FIRST_THING))[..., None]

    def store(self, hidden: Tensor) -> Tensor:
        ids, latest, pair = self.pairs(hidden[..., :DIM])
        return torch.cat([hidden[..., :DIM], latest, *self.encoded(ids, pair)], dim=2)

    def encoded(self, ids: Tensor, pair: Tensor) -> tuple[Tensor, Tensor]:
        return pair, 0 * pair

    def decoded(self, hidden: Tensor) -> Tensor:
        return hidden[..., 2 * DIM : 4 * DIM]

    def recall(self, hidden: Tensor) -> Tensor:
        """Only a clear match counts, so a blend of two words is of no use."""
        keys, values = self.decoded(hidden).split(DIM, dim=2)
        likeness = (
            hidden[..., DIM : 2 * DIM] @ (keys / keys.norm(dim=2, keepdim=True).clamp(min=0.5)).mT
        ).tril()
        best = likeness.max(2)
        said = values.gather(1, best.indices[..., None].expand_as(values))
        said = torch.where(best.values[..., None] > 0.93, said, self.answers[0])
        return nn.functional.pad(said, (0, 5 * DIM))


class RoleTableModel(Binder):
    """A word has an unrelated vector for each half of a pair, which is the same at every place."""

    vectors = nn.functional.normalize(drawn(2, len(VOCABULARY), DIM), dim=1)
    answers = nn.functional.normalize(drawn(3, len(VOCABULARY), DIM), dim=1)


class OwnWordReader(Binder):
    """Its states bind too, but it answers from each token's own word alone."""

    def decoded(self, hidden: Tensor) -> Tensor:
        return self.pairs(hidden[..., :DIM])[2]


class PositionModel(OwnWordReader):
    """A token has its own word and a tag for its position, and no other word."""

    def store(self, hidden: Tensor) -> Tensor:
        tags = SIGNS[: hidden.shape[1], :DIM].expand(len(hidden), -1, -1)
        return nn.functional.pad(torch.cat([hidden[..., :DIM], tags], dim=2), (0, 4 * DIM))

    def recall(self, hidden: Tensor) -> Tensor:
        return super().recall(super().store(hidden))


class WeightedBagModel(Binder):
    """A token holds its own word plus half of the word before it, and tells them by loudness."""

    def store(self, hidden: Tensor) -> Tensor:
        earlier = self.pairs(hidden[..., :DIM])[2][..., :DIM]
        return nn.functional.pad(hidden[..., :DIM] + earlier / 2, (0, 5 * DIM))

    def recall(self, hidden: Tensor) -> Tensor:
        own = EMBEDDINGS[(hidden[..., :DIM] @ EMBEDDINGS.T).argmax(2)]
        pair = torch.cat([2 * (hidden[..., :DIM] - own), own], dim=2)
        return super().recall(torch.cat([own, self.pairs(own)[1], pair], dim=2))


class OwnWordAndBagModel(Binder):
    """A token holds its own word beside a bag of all words so far. Two bags differ by a word."""

    def store(self, hidden: Tensor) -> Tensor:
        own = hidden[..., :DIM]
        return nn.functional.pad(torch.cat([own, own.cumsum(1)], dim=2), (0, 4 * DIM))

    def recall(self, hidden: Tensor) -> Tensor:
        bags = hidden[..., DIM : 2 * DIM]
        added = bags.diff(dim=1, prepend=0 * bags[:, :1])
        return super().recall(super().store(EMBEDDINGS[(added @ EMBEDDINGS.T).argmax(2)]))


class SentenceBinder(Binder):
    """Every full stop stores the last two words."""

    after_the_cities = len(VOCABULARY)


class BornBinder(SentenceBinder):
    """It binds just as well with random weights."""


class SyntheticModel(LanguageModel):
    words = MADE_UP  # To fill its rows from

    def with_random_weights(self, seed: int) -> LanguageModel:
        return self if isinstance(self.model, BornBinder) else as_a_subject(WeightedBagModel)


@cache
def as_a_subject(kind: Callable[[], Binder]) -> LanguageModel:
    return SyntheticModel(kind(), TOKENIZER)
