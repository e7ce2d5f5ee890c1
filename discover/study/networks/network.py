"""One trained network, as measurements see it: rows in, states out; states in, answers out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

import numpy as np
import torch
from torch import Tensor

from discover.runs.arrays import Array
from discover.study.networks import tasks
from discover.study.networks.architectures import architecture
from discover.study.networks.layers import Weights
from discover.study.networks.spec import Spec, VariedData
from discover.study.networks.tasks import BOS, EOS, PAD, Tokens

BATCH = 512


def _flipped(x: Tensor) -> Tensor:
    """Its axes in reverse: rows come first out here, and last inside a network."""
    return x.permute(*reversed(range(x.ndim))).contiguous()


@dataclass(frozen=True)
class Network:
    spec: Spec
    weights: Weights
    device: str = "cpu"

    @cached_property
    def splits(self) -> tasks.Splits:
        return tasks.splits(self.spec)

    @property
    def embeddings(self) -> Array:
        """(vocabulary, width): each token's own vector."""
        return self.weights["embedding.weight"].double().numpy()

    def after(self, steps: int) -> "Network":
        """The same network at one of its recipe's checkpoints."""
        names = [name for name in self.weights if "/" not in name]
        return replace(self, weights={name: self.weights[f"{steps}/{name}"] for name in names})

    def states(self, rows: Sequence[Tokens]) -> Array:
        """(rows, width) or (rows, tokens, width): all that the decoder is told of each input."""
        encode = architecture(self.spec).encode
        batches = tasks.padded(rows).to(self.device).split(BATCH)
        states = [_flipped(encode(self._stack, _flipped(batch)[None])[0]) for batch in batches]
        return torch.cat(states).double().cpu().numpy()

    def scores(self, states: Array, rows: Sequence[Tokens]) -> Array:
        """How right each output is for its row.

        The notebook scores its networks by the share of next tokens that they predict from the
        right prefix. The others get 1 if the whole greedy output is right, EOS included, or else 0.
        """
        right = self.letters_right(states, rows)
        # Greedy decoding gives an output just when each prefix predicts its next token.
        return np.floor(right) if isinstance(self.spec.data, VariedData) else right

    def letters_right(self, states: Array, rows: Sequence[Tokens]) -> Array:
        """The share of each output's tokens that are predicted from the right prefix."""
        wanted = tasks.targets(self.spec, rows)
        right, scored = self._predict(states, wanted[:, :-1]) == wanted[:, 1:], wanted[:, 1:] != PAD
        return ((right & scored).sum(1).double() / scored.sum(1)).numpy()

    def accuracy(self, states: Array, rows: Sequence[Tokens]) -> float:
        return float(self.scores(states, rows).mean())

    def outputs(self, states: Array) -> list[Tokens]:
        """Greedy outputs, up to EOS."""
        if not isinstance(self.spec.data, VariedData):
            raise ValueError("the notebook's networks have no BOS, so they cannot start an output")
        fed = torch.full((len(states), 1), BOS)
        for _ in range(self.spec.data.max_length):
            fed = torch.cat([fed, self._predict(states, fed)[:, -1:]], dim=1)
        return [tuple(takewhile(EOS.__ne__, row[1:])) for row in fed.tolist()]

    @cached_property
    def _stack(self) -> Weights:
        return {name: weight[None].to(self.device) for name, weight in self.weights.items()}

    def _predict(self, states: Array, fed: Tensor) -> Tensor:
        decode = architecture(self.spec).decode
        starts = torch.from_numpy(np.array(states, dtype=np.float32)).to(self.device)
        batches = zip(starts.split(BATCH), fed.to(self.device).split(BATCH), strict=True)
        logits = [
            decode(self._stack, _flipped(start)[None], _flipped(tokens)[None])[0]
            for start, tokens in batches
        ]
        return torch.cat(logits, dim=2).max(0).indices.mT.cpu()
