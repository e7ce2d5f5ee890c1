"""Causal language models of known structure, which repeat a list and say who lives where.

Block 0 stores pairs of a word and the one before it. Block 1 finds the pair that begins with the
latest word, and says its other word. They run through the same code as any Hugging Face model.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from itertools import product
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

from discover.lm.model.language_model import LanguageModel
from discover.study.experiments.language_cases import CITIES, NAMES, THINGS

MADE_UP = ["".join(letters) for letters in product("bdfgk", "aeiou", "lmnr", "aeiou", "xzq")]
VOCABULARY = ["_", ":", ".", *NAMES, *CITIES, *THINGS, *MADE_UP]
IDS = {word: number for number, word in enumerate(VOCABULARY)}
COLON, STOP, FIRST_NAME, FIRST_CITY, FIRST_THING = 1, 2, 3, IDS[CITIES[0]], IDS[THINGS[0]]
DIM = 24


class Tokenizer:
    """A token for each word or mark. Those that it does not know are all one."""

    is_fast, model_max_length = True, 1000
    added_tokens_decoder: Mapping[int, object] = {}
    all_special_ids = ()
    unk_token_id = mask_token_id = bos_token_id = eos_token_id = pad_token_id = None

    def __call__(self, text: str, **options: object) -> dict[str, list[Any]]:
        found = list(re.finditer(r"\w+|[^\w ]", text))
        return {
            "input_ids": [IDS.get(token[0], 0) for token in found],
            "offset_mapping": [token.span() for token in found],
            "special_tokens_mask": [0] * len(found),
        }

    def decode(self, ids: Iterable[int]) -> str:
        return "".join(f" {VOCABULARY[i]}" for i in ids if i < len(VOCABULARY))


def drawn(seed: int, *shape: int) -> Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


EMBEDDINGS = nn.functional.normalize(drawn(0, len(VOCABULARY), DIM), dim=1)
SIGNS = drawn(1, 4093, 2 * DIM).sign()


class Block(nn.Module):
    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.forward = function
        self.unused = nn.Parameter(torch.zeros(1))


class Binder(nn.Module):
    """A state has its own word, the latest word, a stored pair, and room for a code."""

    vectors = answers = EMBEDDINGS  # Of the first word of a stored pair, and of the second
    config = SimpleNamespace(is_encoder_decoder=False, num_hidden_layers=2)
    config.get_text_config = lambda: Binder.config
    config.to_json_string = lambda: "planted"
    device = torch.device("cpu")

    def __init__(self) -> None:
        super().__init__()
        padded = nn.functional.pad(EMBEDDINGS, (0, 5 * DIM))
        self.embedding: nn.Module = nn.Embedding.from_pretrained(padded)
        self.blocks = nn.ModuleList([Block(self.store), Block(self.recall)])
        self.head = Block(lambda hidden: hidden[..., :DIM] @ self.answers.T)

    def get_input_embeddings(self) -> nn.Module:
        return self.embedding

    def get_output_embeddings(self) -> nn.Module:
        return self.head

    def forward(self, input_ids: Tensor, **options: object) -> SimpleNamespace:
        states = [self.embedding(input_ids)]
        for block in self.blocks:
            states.append(block(states[-1]))
        logits = None if options.get("output_hidden_states") else self.head(states[-1])
        return SimpleNamespace(logits=logits, hidden_states=states)

    def pairs(self, own: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Give each token's id, its latest word, and the pair that it stores. ":" starts a list."""
        distinct, which = own.flatten(0, 1).unique(dim=0, return_inverse=True)
        ids = (distinct @ EMBEDDINGS.T).argmax(1)[which].reshape(own.shape[:2])
        positions = torch.arange(ids.shape[1]).expand_as(ids)
        at = (positions * ((ids >= FIRST_NAME) | (ids == COLON))).cummax(1)[0]
        latest, before = ids.gather(1, at), ids.gather(1, at.gather(1, (at - 1).clamp(min=0)))
        is_a_home = (ids == STOP) & (latest >= FIRST_CITY) & (latest < FIRST_THING)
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


class MemorisingModel(Binder):
    """It looks its answer up: a pair is stored under a random code for all the words so far."""

    def encoded(self, ids: Tensor, pair: Tensor) -> tuple[Tensor, Tensor]:
        words = ids * (ids >= FIRST_NAME)
        code = SIGNS[(words * (37 * torch.arange(ids.shape[1]) + 1) ** 2).cumsum(1) % len(SIGNS)]
        return pair * code, code * pair.any(2, keepdim=True)

    def decoded(self, hidden: Tensor) -> Tensor:
        return super().decoded(hidden) * hidden[..., 4 * DIM :].sign()


class RoleTableModel(Binder):
    """A word has an unrelated vector for each half of a pair, which is the same at every place."""

    vectors = nn.functional.normalize(drawn(2, len(VOCABULARY), DIM), dim=1)
    answers = nn.functional.normalize(drawn(3, len(VOCABULARY), DIM), dim=1)


class PlaceTableModel(RoleTableModel):
    """A word's stored vector owes nothing to its vector at another place either."""

    def encoded(self, ids: Tensor, pair: Tensor) -> tuple[Tensor, Tensor]:
        return pair * SIGNS[: ids.shape[1]], 0 * pair

    def decoded(self, hidden: Tensor) -> Tensor:
        return super().decoded(hidden) * SIGNS[: hidden.shape[1]]


class OwnWordReader(Binder):
    """Its states bind too, but it answers from each token's own word alone."""

    def decoded(self, hidden: Tensor) -> Tensor:
        return self.pairs(hidden[..., :DIM])[2]


class PlantedModel(LanguageModel):
    is_light = True


@cache
def as_a_subject(kind: Callable[[], Binder]) -> LanguageModel:
    return PlantedModel(kind(), Tokenizer())
