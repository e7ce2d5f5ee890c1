"""What the controls need to know of a set of questions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from discover.lm.prompts import Prompt


@dataclass(frozen=True)
class Task:
    guessing: float  # The share of answers that a guess among the choices gets right
    has_a_role_that_answers: bool  # Its word is the answer to every question.

    @classmethod
    def of(cls, prompts: Sequence[Prompt]) -> "Task":
        asked = [(prompt, question) for prompt in prompts for question in prompt.questions]
        guessing = np.mean([1 / len(q.choices) if q.choices else 0.0 for _, q in asked])
        answering = [
            {label.role for label in prompt.labels_of() if label.filler == q.answer.strip(" .\n")}
            for prompt, q in asked
        ]
        return cls(float(guessing), bool(set.intersection(*answering)))
