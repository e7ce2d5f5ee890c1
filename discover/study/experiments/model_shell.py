"""What a synthetic language model needs, to run through the same code as a Hugging Face one."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn


class WordTokenizer:
    """It has a token for each word or mark. Any that it was not given becomes the first."""

    is_fast, model_max_length = True, 1000
    added_tokens_decoder: Mapping[int, object] = {}
    all_special_ids = ()
    unk_token_id = mask_token_id = bos_token_id = eos_token_id = pad_token_id = None

    def __init__(self, words: Sequence[str], pattern: str) -> None:
        self.words, self._pattern = words, pattern
        self._ids = {word: number for number, word in enumerate(words)}

    def __call__(self, text: str, **options: object) -> dict[str, list[Any]]:
        found = list(re.finditer(self._pattern, text))
        return {
            "input_ids": [self._ids.get(token[0], 0) for token in found],
            "offset_mapping": [token.span() for token in found],
            "special_tokens_mask": [0] * len(found),
        }

    def decode(self, ids: Iterable[int]) -> str:
        return "".join(f" {self.words[i]}" for i in ids if i < len(self.words))


class Block(nn.Module):
    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.forward = function
        self.unused = nn.Parameter(torch.zeros(1))


class TwoBlocks(nn.Module):
    """A causal model of fixed embeddings, two blocks and a head, which are plain functions."""

    config = SimpleNamespace(is_encoder_decoder=False, num_hidden_layers=2)
    config.get_text_config = lambda: TwoBlocks.config
    config.to_json_string = lambda: "synthetic"
    device = torch.device("cpu")

    def __init__(self, embeddings: Tensor, *functions: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        first, second, head = map(Block, functions)
        self.embedding: nn.Module = nn.Embedding.from_pretrained(embeddings)
        self.blocks, self.head = nn.ModuleList([first, second]), head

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
