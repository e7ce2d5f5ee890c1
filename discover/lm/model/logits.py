"""Read a model's answer off its logits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from discover.lm.model.token_sites import Asked, Ids


class Reply(NamedTuple):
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
    """`logits` is (tokens, vocabulary), from the question's last token on."""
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
