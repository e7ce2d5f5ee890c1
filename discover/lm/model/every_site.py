"""A causal language model as a subject, with a site at every layer of every token after a prefix.

States are (rows, places, layers, width). A row that has no token at some place has zeros there.
A run replaces the context alone. The model then reads each question, and answers it.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch

from discover.auditor import spill
from discover.auditor.subject import Row
from discover.lm.model.continuation import Continuation, Past
from discover.lm.model.language_model import LanguageModel
from discover.lm.model.logits import Reply, fed, reply_of
from discover.lm.model.token_sites import Asked, TokenSites
from discover.lm.prompts import Moved, Prompt
from discover.tpr.inputs import Array

TOKENS_PER_BATCH = 1024
CACHED_TOKENS_PER_BATCH = 8192  # Each row of a batch has its own copy of the earlier keys.
# The columns of a run's scores. Each is a mean over the row's questions.
RIGHT, LEAD, AGREES = range(3)
K = TypeVar("K", bound=Hashable)


class EverySite:
    def __init__(
        self,
        model: LanguageModel,
        prompts: Sequence[Prompt],
        progress: Callable[[int], object] = lambda rows: None,
        reads_a_question: bool = False,
    ) -> None:
        """`prompts` settle the prefix and the places. `progress` hears of each batch of rows."""
        self.sites = TokenSites(model.tokenizer, prompts, model.max_tokens, reads_a_question)
        first = self.sites.context(prompts[0]).ids
        self.model = Continuation.checked(model, self.sites.prefix, first)
        self.progress = progress
        self.layers, self.width = self.model.states(torch.tensor([first])).shape[2:]
        self._own: dict[Row, list[Reply]] = {}

    def states(self, rows: Sequence[Row]) -> Array:
        states = spill.zeros((len(rows), len(self.sites.numbers), self.layers, self.width), "f")
        layouts = list(map(self.sites.read, rows))
        for numbers in self.batches([len(layout.ids) for layout in layouts]):
            found = self.model.states(torch.tensor([layouts[number].ids for number in numbers]))
            places = [self.sites.numbers_of(layouts[number]) for number in numbers]
            states[numbers[:, None], places] = found.cpu().numpy()
            self.progress(len(numbers))
        return states

    def answers(self, rows: Sequence[Row]) -> list[object]:
        return [{asked[:2] for asked in _prompt(row).questions} for row in rows]

    def hear(self, rows: Sequence[Row], states: Array) -> None:
        """Note the model's own answers, from these rows' real states."""
        new = [number for number, row in enumerate(rows) if row not in self._own]
        unheard = [rows[number] for number in new]
        self._own |= zip(unheard, self._said(states[new], unheard, unheard), strict=True)

    def own(self, rows: Sequence[Row]) -> Array:
        """Give the scores of the model itself."""
        unheard = [row for row in rows if row not in self._own]
        self.hear(unheard, self.states(unheard))
        return np.array([self._scores(row, self._own[row]) for row in rows])

    def run(self, states: Array, inputs: Sequence[Row], wanted: Sequence[Row]) -> Array:
        """Ask the wanted rows' questions. Returns the columns RIGHT, LEAD and AGREES."""
        self.own(wanted)
        # A move changes the tokens' states, and they are read in their old order.
        inputs = [row.origin if isinstance(row, Moved) else row for row in inputs]
        return np.array(list(map(self._scores, wanted, self._said(states, inputs, wanted))))

    def _scores(self, row: Row, answers: list[Reply]) -> Array:
        pairs = zip(answers, self._own[row], strict=True)
        scores = [(one.is_right, one.lead, one.tokens == own.tokens) for one, own in pairs]
        return np.average(scores, 0, [question.weight for question in _prompt(row).questions])

    def _said(
        self, states: Array, inputs: Sequence[Row], wanted: Sequence[Row]
    ) -> list[list[Reply]]:
        contexts = list(map(self.sites.context, inputs))
        found: dict[tuple[int, int], Reply] = {}
        asked = [self.sites.context(row).questions for row in wanted]
        for numbers in self.batches([len(context.ids) for context in contexts]):
            places = [self.sites.numbers_of(contexts[number]) for number in numbers]
            past = self.model.past(torch.from_numpy(states[numbers[:, None], places]))
            every = [
                (row, n) for row, number in enumerate(numbers) for n in range(len(asked[number]))
            ]
            questions = [asked[numbers[row]][n] for row, n in every]
            longest = max(len(question.answer) for question in questions)
            lengths = [len(question.ids) for question in questions]
            for batch in self.batches(lengths, more=longest, earlier=past.tokens):
                rows, its_questions = [every[i][0] for i in batch], [questions[i] for i in batch]
                answers = self._answer(past.of(rows, past.tokens), its_questions)
                keys = ((numbers[every[i][0]], every[i][1]) for i in batch)
                found |= zip(keys, answers, strict=True)
            self.progress(len(numbers))
        return [[found[row, n] for n in range(len(its))] for row, its in enumerate(asked)]

    def _answer(self, past: Past, questions: Sequence[Asked]) -> Iterable[Reply]:
        ids, given = fed(questions), {}
        if not questions[0].ids:  # The context's last token predicts the answer itself.
            given = dict(enumerate(past.states[past.rows, -1:].unbind(2)))
            past = past.of(past.rows, past.tokens - 1)
            ids = torch.nn.functional.pad(ids, (1, 0))
        count = max(len(question.answer) for question in questions)
        return map(reply_of, self.model.logits(past, ids, count, given).cpu(), questions)

    def batches(self, lengths: Sequence[int], more: int = 0, earlier: int = 0) -> Iterator[Array]:
        """Give the numbers of rows that have equally many tokens, so that none needs a mask."""
        for length, numbers in grouped(lengths).items():
            tokens = length + more
            cached = len(self.sites.prefix) + earlier + tokens
            most = max(1, min(TOKENS_PER_BATCH // tokens, CACHED_TOKENS_PER_BATCH // cached))
            yield from np.array_split(numbers, -(-len(numbers) // most))


def grouped(keys: Iterable[K]) -> dict[K, list[int]]:
    """Give the numbers of the equal keys."""
    groups = defaultdict(list)
    for number, key in enumerate(keys):
        groups[key].append(number)
    return dict(groups)


def _prompt(row: Row) -> Prompt:
    assert isinstance(row, Prompt)
    return row
