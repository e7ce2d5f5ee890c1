"""Language models of known structure, which repeat a list. Each stands in for a `Continuation`."""

import re

import numpy as np
import torch

from discover.experiments.language_cases import THINGS

ITEMS = 4
TOKENS = 7  # After the prefix: the items, and three of the cue


class Tokenizer:
    """A token for each word or mark. Those that are not things all have the id 0."""

    is_fast = True

    def __call__(self, text, **options):
        found = list(re.finditer(r"\w+|[:\n]", text))
        return {
            "input_ids": [1 + THINGS.index(t[0]) if t[0] in THINGS else 0 for t in found],
            "offset_mapping": [token.span() for token in found],
            "special_tokens_mask": [0] * len(found),
        }


class Binder:
    """Each token holds every item so far, in a subspace of its own. The last token is read."""

    tokenizer = Tokenizer()
    max_tokens = 1000

    def states(self, ids, depth=None):
        items = torch.nn.functional.one_hot(ids[:, :ITEMS], 1 + len(THINGS)).float()
        so_far = torch.ones(TOKENS, ITEMS).tril()
        return (so_far[:, :, None] * items[:, None]).reshape(len(ids), TOKENS, 1, -1)

    def logits(self, states, following):
        return states[:, -1].reshape(len(states), ITEMS, -1)


class OwnWordReader(Binder):
    """It reads each item from the item's own token."""

    def logits(self, states, following):
        return states[:, :ITEMS].reshape(len(states), ITEMS, ITEMS, -1).diagonal(0, 1, 2).mT


class Memoriser(Binder):
    """A random vector for each whole list: perfect at its task, with no structure at all."""

    def __init__(self):
        self.known = {}

    def states(self, ids, depth=None):
        for row in map(tuple, ids.tolist()):
            self.known[row] = np.random.default_rng(row).normal(size=(TOKENS, 1, 16))
        return torch.tensor(np.array([self.known[tuple(row)] for row in ids.tolist()])).float()

    def logits(self, states, following):
        vectors = torch.tensor(np.array(list(self.known.values()))).float().flatten(1)
        nearest = torch.cdist(states.flatten(1), vectors).argmin(1)
        items = torch.tensor(list(self.known))[nearest, :ITEMS]
        return torch.nn.functional.one_hot(items, 1 + len(THINGS)).float()
