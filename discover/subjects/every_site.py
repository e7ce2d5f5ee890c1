"""A causal language model as a subject, with a site at every layer of every token after a prefix.

States are (rows, places, layers, width). A row that has no token at some place has zeros there.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from discover.plumbing import spill
from discover.subjects.continuation import Continuation
from discover.subjects.language_model import LanguageModel
from discover.subjects.prompts import Prompt
from discover.subjects.subject import Row
from discover.subjects.token_sites import TokenSites
from discover.tpr.inputs import Array

TOKENS_PER_BATCH = 1024
CACHED_TOKENS_PER_BATCH = 8192  # Each row of a batch has its own copy of the prefix's keys.


class EverySite:
    def __init__(
        self,
        model: LanguageModel,
        prompts: Sequence[Prompt],
        progress: Callable[[int], object] = lambda rows: None,
    ) -> None:
        """`prompts` settle the prefix and the places. `progress` hears of each batch of rows."""
        self.sites = TokenSites(model.tokenizer, prompts, model.max_tokens)
        first = self.sites.layout(prompts[0])
        self._model = Continuation.checked(model, self.sites.prefix, first.ids)
        self._progress = progress
        self._layers_and_width = tuple(self._model.states(torch.tensor([first.ids])).shape[2:])

    def states(self, rows: Sequence[Row], depth: int | None = None) -> Array:
        """With `depth`, only so many layers."""
        layers, width = self._layers_and_width
        shape = len(rows), len(self.sites.numbers), min(layers, depth or layers), width
        states = spill.zeros(shape, np.float32)
        for numbers, places in self._batches(rows):
            found = self._model.states(self._ids(rows, numbers), depth)
            states[numbers[:, None], places] = found.cpu().numpy()
        return states

    def answers(self, rows: Sequence[Row]) -> list[object]:
        return [self.sites.layout(row).answer_ids for row in rows]

    def run(self, states: Array, inputs: Sequence[Row], wanted: Sequence[Row]) -> Array:
        """1 where the model's greedy continuation begins with the whole wanted answer."""

        def logits(numbers: Array, places: Array, following: Tensor) -> Tensor:
            return self._model.logits(torch.from_numpy(states[numbers[:, None], places]), following)

        return self._whole_answers(logits, inputs, wanted)

    def run_patched(
        self, states: Array, where: Array, inputs: Sequence[Row], wanted: Sequence[Row]
    ) -> Array:
        """As `run`, but the model reads `inputs`, and only the sites marked are replaced."""

        def logits(numbers: Array, places: Array, following: Tensor) -> Tensor:
            new = torch.from_numpy(states[numbers[:, None], places])
            marks = torch.from_numpy(where[numbers[:, None], places])
            return self._model.patched_logits(self._ids(inputs, numbers), new, marks, following)

        return self._whole_answers(logits, inputs, wanted)

    def _whole_answers(
        self,
        logits: Callable[[Array, Array, Tensor], Tensor],
        inputs: Sequence[Row],
        wanted: Sequence[Row],
    ) -> Array:
        """Greedy decoding gives an answer exactly when each of its prefixes predicts the next."""
        answers = [torch.tensor(self.sites.layout(row).answer_ids) for row in wanted]
        right = np.zeros(len(inputs))
        for numbers, places in self._batches(inputs, extra=max(map(len, answers), default=0)):
            # Padding comes last, where a causal model cannot see it.
            padded = torch.nn.utils.rnn.pad_sequence([answers[i] for i in numbers], True, -1)
            said = logits(numbers, places, padded[:, :-1].clamp(min=0)).argmax(2).cpu()
            right[numbers] = ((said == padded) | (padded < 0)).all(1).numpy()
        return right

    def _ids(self, rows: Sequence[Row], numbers: Array) -> Tensor:
        return torch.tensor([self.sites.layout(rows[number]).ids for number in numbers])

    def _batches(self, rows: Sequence[Row], extra: int = 0) -> Iterator[tuple[Array, Array]]:
        """Numbers of rows that have equally many tokens, and the (rows, tokens) places of those."""
        by_length = defaultdict(list)
        for number, row in enumerate(rows):
            by_length[len(self.sites.layout(row).ids)].append(number)
        for length, numbers in by_length.items():
            fed = length + extra
            most = min(
                TOKENS_PER_BATCH // fed, CACHED_TOKENS_PER_BATCH // (len(self.sites.prefix) + fed)
            )
            for batch in np.array_split(numbers, -(-len(numbers) // max(1, most))):
                yield batch, np.array([self.sites.numbers_of(rows[number]) for number in batch])
                self._progress(len(batch))
