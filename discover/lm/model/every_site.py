"""A causal language model as a subject, with a site at every layer of every token after a prefix.

States are (rows, places, layers, width). A row that has no token at some place has zeros there.
A run replaces the context alone. The model then reads each question, and answers it.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from discover.auditor.subjects import Row
from discover.lm.model.continuation import Continuation, Past
from discover.lm.model.language_model import LanguageModel
from discover.lm.model.token_sites import Asked, Ids, Layout, TokenSites
from discover.lm.prompts import Moved, Prompt
from discover.runs import arrays
from discover.runs.arrays import Array

TOKENS_PER_BATCH = 1024
CACHED_TOKENS_PER_BATCH = 8192  # Each row of a batch has its own copy of the earlier keys.
# The columns of a run's scores. Each is a mean over the row's questions.
RIGHT, LEAD, AGREES = range(3)
K = TypeVar("K", bound=Hashable)


class Reply(NamedTuple):
    """A model's answer to one question, as it is read off the logits."""

    # The answer's logit less its best competitor's, at the token where that is least
    lead: float
    tokens: Ids  # What greedy decoding picks, up to its first wrong token

    @property
    def is_right(self) -> bool:
        return self.lead > 0


def fed(questions: Sequence[Asked]) -> Tensor:
    """Give equally long questions, each with its answer but for the last token.

    Greedy decoding gives an answer exactly when each of its beginnings predicts the next token.
    Padding comes last, where a causal model cannot see it.
    """
    rows = [torch.tensor([*asked.ids, *asked.answer[:-1]], dtype=torch.long) for asked in questions]
    return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)


def reply_of(logits: Tensor, asked: Asked) -> Reply:
    """Read the reply off (tokens, vocabulary) logits, from the question's last token on."""
    leads: list[float] = []
    picked: list[int] = []
    for step, token in enumerate(asked.answer):
        scores = logits[step].numpy().copy()
        own, scores[token] = scores[token], -np.inf
        others = [scores.argmax()] if asked.others is None else asked.others[step]
        best = int(max(others, key=scores.__getitem__, default=token))
        lead = float(own - scores[best])
        if all(earlier > 0 for earlier in leads):
            picked.append(token if lead > 0 else best)
        leads.append(lead)
    return Reply(min(leads), tuple(picked))


class EverySite:
    def __init__(
        self, model: LanguageModel, prompts: Sequence[Prompt], reads_a_question: bool = False
    ) -> None:
        """`prompts` settle the common prefix and the places."""
        self.sites = TokenSites(model.tokenizer, prompts, model.max_tokens, reads_a_question)
        contexts = list(map(self.sites.context, prompts))
        shortest, self._longest = min((one.ids for one in contexts), key=len), 0
        self._route = partial(Continuation.checked, model, self.sites.prefix, shortest)
        self._check_up_to(contexts)
        self.progress: Callable[[int], object] = lambda rows: None  # It hears of each batch.
        self.layers, self.width = self.model.states(torch.tensor([shortest])).shape[2:]
        self._own: dict[Row, list[Reply]] = {}

    def _check_up_to(self, contexts: Sequence[Layout]) -> None:
        """Find a route that is right on these too, if any is longer than all before."""
        if (longest := max((one.longest for one in contexts), default=0)) > self._longest:
            self.model, self._longest = self._route(longest), longest

    def states(self, rows: Sequence[Row]) -> Array:
        states = arrays.zeros((len(rows), len(self.sites.numbers), self.layers, self.width), "f")
        self._check_up_to(list(map(self.sites.context, rows)))
        layouts = list(map(self.sites.read, rows))
        for numbers in self.batches([len(layout.ids) for layout in layouts]):
            found = self.model.states(torch.tensor([layouts[number].ids for number in numbers]))
            places = [self.sites.numbers_of(layouts[number]) for number in numbers]
            states[numbers[:, None], places] = found.numpy()
            self.progress(len(numbers))
        return states

    def answers(self, rows: Sequence[Row]) -> list[object]:
        return [{asked[:2] for asked in _prompt(row).questions} for row in rows]

    def own(self, rows: Sequence[Row]) -> Array:
        """Return the scores of the model itself."""
        new = [row for row in rows if row not in self._own]
        self._own |= zip(new, self._replies(self.states(new), new, new), strict=True)
        return np.array([self._scores(row, self._own[row]) for row in rows])

    def run(self, states: Array, inputs: Sequence[Row], wanted: Sequence[Row]) -> Array:
        """Ask the wanted rows' questions, and return the columns RIGHT, LEAD and AGREES."""
        self.own(wanted)
        # A move changes the tokens' states, and they are read in their old order.
        inputs = [row.origin if isinstance(row, Moved) else row for row in inputs]
        return np.array(list(map(self._scores, wanted, self._replies(states, inputs, wanted))))

    def right(self, states: Array, rows: Sequence[Row]) -> Array:
        """Return the column RIGHT alone, which takes no run of the model's own."""
        by_row = zip(map(_prompt, rows), self._replies(states, rows, rows), strict=True)
        return np.array([_mean(row, [one.is_right for one in its]) for row, its in by_row])

    def _scores(self, row: Row, answers: list[Reply]) -> Array:
        pairs = zip(answers, self._own[row], strict=True)
        scores = [(one.is_right, one.lead, one.tokens == own.tokens) for one, own in pairs]
        return _mean(_prompt(row), scores)

    def _replies(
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


def _mean(row: Prompt, by_question: Sequence[object]) -> Array:
    weights = [question.weight for question in row.questions]
    return np.asarray(np.average(np.array(by_question, float), 0, weights))


def _prompt(row: Row) -> Prompt:
    assert isinstance(row, Prompt)
    return row
