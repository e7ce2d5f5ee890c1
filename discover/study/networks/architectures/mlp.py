"""Padded embeddings side by side, through ReLU layers. The decoder gives all positions at once."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from discover.study.networks.layers import Weights, embedded, linear, linear_weights
from discover.study.networks.spec import Spec
from discover.study.networks.tasks import PAD, max_length, vocabulary_size

EMBEDDING = 16
EXPANSION = 4  # A hidden layer's width, over the state's


@dataclass(frozen=True)
class MLP:
    vocabulary: int
    width: int
    max_length: int

    rows_per_stack = 1280
    seconds_per_token = 1.5e-6

    @classmethod
    def of(cls, spec: Spec) -> "MLP":
        return cls(vocabulary_size(spec), spec.width, max_length(spec))

    def initial_weights(self, generator: torch.Generator) -> Weights:
        hidden = EXPANSION * self.width
        shapes = {
            "encoder.up": (self.max_length * EMBEDDING, hidden),
            "encoder.down": (hidden, self.width),
            "decoder.up": (self.width, hidden),
            "head": (hidden, (self.max_length + 1) * self.vocabulary),  # One more for EOS
        }
        weights = {"embedding.weight": torch.randn(self.vocabulary, EMBEDDING, generator=generator)}
        for name, shape in shapes.items():
            weights |= linear_weights(generator, name, *shape)
        return weights

    def encode(self, weights: Weights, tokens: Tensor) -> Tensor:
        tokens = functional.pad(tokens, (0, 0, 0, self.max_length - tokens.shape[1]), value=PAD)
        side_by_side = embedded(weights, tokens).transpose(1, 2).flatten(1, 2)
        return linear(weights, "encoder.down", linear(weights, "encoder.up", side_by_side).relu())

    def decode(self, weights: Weights, states: Tensor, fed: Tensor) -> Tensor:
        """Only the number of tokens that are fed matters."""
        logits = linear(weights, "head", linear(weights, "decoder.up", states).relu())
        return torch.unflatten(logits, 1, (self.vocabulary, -1))[:, :, : fed.shape[1]]
