"""One trained network, as experiments see it: rows in, states out; states in, answers out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from discover.networks import tasks
from discover.networks.layers import Weights
from discover.networks.spec import Spec, VariedData
from discover.networks.tasks import BOS, EOS, PAD, Tokens
from discover.networks.training import architecture

Array = NDArray[Any]
BATCH = 512


@dataclass(frozen=True)
class Network:
    spec: Spec
    weights: Weights
    device: str = "cpu"

    @cached_property
    def splits(self) -> tasks.Splits:
        return tasks.splits(self.spec)

    def states(self, rows: Sequence[Tokens]) -> Array:
        """(rows, width): all that the decoder is told about each input."""
        encode = architecture(self.spec).encode
        batches = tasks.padded(rows).to(self.device).split(BATCH)
        states = [encode(self._stack, batch.mT.contiguous()[None])[0].mT for batch in batches]
        return torch.cat(states).double().cpu().numpy()

    def token_accuracy(self, states: Array, rows: Sequence[Tokens]) -> float:
        """The notebook's score: next tokens predicted from the right prefix."""
        right, scored = self._teacher_forced(states, tasks.targets(self.spec, rows))
        return int((right & scored).sum()) / int(scored.sum())

    def accuracy(self, states: Array, rows: Sequence[Tokens]) -> float:
        """The share of greedy outputs that are the whole right answer for `rows`, EOS included."""
        return self._whole_matches(states, tasks.targets(self.spec, rows))

    def agreement(self, states: Array, outputs: Sequence[Tokens]) -> float:
        """The share of greedy outputs that equal `outputs`."""
        return self._whole_matches(states, tasks.padded([(BOS, *row, EOS) for row in outputs]))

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

    def _whole_matches(self, states: Array, wanted: Tensor) -> float:
        # Greedy decoding gives `wanted` exactly when each of its prefixes predicts its next token.
        right, scored = self._teacher_forced(states, wanted)
        return int((right | ~scored).all(1).sum()) / len(states)

    def _teacher_forced(self, states: Array, wanted: Tensor) -> tuple[Tensor, Tensor]:
        return self._predict(states, wanted[:, :-1]) == wanted[:, 1:], wanted[:, 1:] != PAD

    def _predict(self, states: Array, fed: Tensor) -> Tensor:
        decode = architecture(self.spec).decode
        starts = torch.from_numpy(np.array(states, dtype=np.float32)).to(self.device)
        batches = zip(starts.split(BATCH), fed.to(self.device).split(BATCH), strict=True)
        logits = [
            decode(self._stack, start.mT.contiguous()[None], tokens.mT.contiguous()[None])[0]
            for start, tokens in batches
        ]
        return torch.cat(logits, dim=2).max(0).indices.mT.cpu()
