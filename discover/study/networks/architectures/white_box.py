"""White boxes: a fixed encoder of known structure, under a GRU decoder that is trained."""

from dataclasses import dataclass

import torch
from torch import Tensor

from discover.study.networks.architectures.gru import GRU
from discover.study.networks.layers import Weights, one_hot
from discover.study.networks.spec import Spec
from discover.study.networks.tasks import PAD, max_length, vocabulary_size


@dataclass(frozen=True)
class WhiteBox(GRU):
    """The state is a sum of one vector per (bidirectional role, letter).

    With a `role_dim` the vectors are a TPR of that rank. Without, each is drawn on its own.
    """

    max_length: int
    role_dim: int | None

    @classmethod
    def tpr(cls, spec: Spec) -> "WhiteBox":
        return cls(vocabulary_size(spec), spec.width, max_length(spec), role_dim=max_length(spec))

    @classmethod
    def pair_table(cls, spec: Spec) -> "WhiteBox":
        return cls(vocabulary_size(spec), spec.width, max_length(spec), role_dim=None)

    def initial_weights(self, generator: torch.Generator) -> Weights:
        weights = super().initial_weights(generator)
        # Role (i, n) is row (n - 1) * max_length + i. Rows with i >= n are never read.
        roles = self.max_length**2
        if self.role_dim is None:
            pairs = torch.randn(roles, self.vocabulary, self.width, generator=generator)
        else:
            # Orthonormal within a length, so that no binding is lost and a decoder can succeed.
            shape = (self.max_length, self.role_dim, self.max_length)
            role_table = torch.linalg.qr(torch.randn(shape, generator=generator)).Q.mT
            core = torch.randn(self.role_dim, self.vocabulary, self.width, generator=generator)
            pairs = torch.tensordot(role_table.flatten(0, 1), core, dims=1)
        decoder = {name: w for name, w in weights.items() if not name.startswith("encoder.")}
        return decoder | {"fixed.pairs": pairs.flatten(0, 1) / self.max_length}

    def encode(self, weights: Weights, tokens: Tensor) -> Tensor:
        table = weights["fixed.pairs"]
        present = tokens != PAD
        positions = torch.arange(tokens.shape[1], device=tokens.device).unsqueeze(1)
        roles = (present.sum(1, keepdim=True) - 1) * self.max_length + positions
        pairs = one_hot(roles * self.vocabulary + tokens, table.shape[1], table)
        return torch.bmm(table.mT, (pairs * present.unsqueeze(1)).sum(2))
