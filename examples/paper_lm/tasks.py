"""The paper's six tasks, as rows for `discover`: worked examples, an input, a cue and an answer."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import formal
import grammar
import numpy as np
from grammar import PEOPLE, STEMS, Grammar

EXAMPLES_SEED = 1000


@dataclass(frozen=True)
class Task:
    draw: Callable  # An input: its words by role
    text: Callable  # Of an input
    answer: Callable  # To an input
    lead: str  # Before each input
    cue: str  # After it. The model computes its states itself.
    replaced: str  # The role whose word is replaced
    examples: int = 8
    header: str = ""
    # Of inputs. On pilot seeds, 480 left an exact TPR of a grammar as low as 0.79, and 720 at 0.99.
    size: int = 720
    is_prompted: bool = True

    def ask(self, roles):
        """None, if these roles have no answer."""
        answer = self.answer(roles)
        return answer and [{"question": self.cue, "answer": f" {answer}"}]

    def rows(self, seed):
        worked = (
            f"{self.lead}{self.text(roles)}{self.cue} {self.answer(roles)}"
            for roles in self._drawn(self.examples, EXAMPLES_SEED)
        )
        prefix = "\n\n".join(filter(None, [self.header, *worked, self.lead])) * self.is_prompted
        return [self._row(prefix, roles) for roles in self.inputs(seed)]

    def inputs(self, seed):
        """None comes twice, or is one of the examples."""
        return self._drawn(self.size, seed, avoid=self._drawn(self.examples, EXAMPLES_SEED))

    def _drawn(self, count, seed, avoid=()):
        rng, found = np.random.default_rng([seed, count]), {}
        while len(found) < count:
            if (roles := self.draw(rng)) not in avoid:
                found[self.text(roles)] = roles
        return list(found.values())

    def _row(self, prefix, roles):
        """A word may come twice, so each role gives the span of its own."""
        sentence, spans, end = prefix + self.text(roles), {}, len(prefix)
        for role, word in roles.items():
            found = re.compile(rf"(?<!\w){re.escape(word)}(?!\w)").search(sentence, end)
            spans[role], end = list(found.span()), found.end()
        return {"sentence": sentence, "roles": spans, "questions": self.ask(roles)}


WITH_MODALS = Grammar(verbs=STEMS, modals=("can", "will", "should"))
WITH_PLURALS = Grammar(nouns=(*PEOPLE[:4], *(f"{noun}s" for noun in PEOPLE[4:])))
GRAMMAR = ("passive", "question", "tense")
MOVES = {part: f"move subject.{part} to object.{part}" for part in ("adjective", "phrase")}
# The prompts were chosen on seeds 1000 and 1001, by the default model's own accuracy alone.
TASKS = {
    "passive": Task(
        Grammar().draw,
        grammar.statement,
        grammar.passive,
        "Active: ",
        "\nPassive:",
        "subject.noun",
        examples=14,
    ),
    "question": Task(
        WITH_MODALS.draw,
        grammar.statement,
        grammar.question,
        "Statement: ",
        "\nQuestion:",
        "subject.noun",
    ),
    "tense": Task(
        WITH_PLURALS.draw,
        grammar.statement,
        grammar.present,
        "Past: ",
        "\nPresent:",
        "subject.noun",
    ),
    "syllogism": Task(
        formal.draw_premises,
        formal.premises,
        formal.conclusion,
        "Premises: ",
        "\nConclusion:",
        "first.subject.noun",
        examples=12,
        size=360,
    ),
    "code": Task(
        formal.draw_program,
        formal.program,
        formal.result,
        "Program:\n",
        "\n# prints",
        "list x.item.1",
        examples=6,
        header=formal.DEFINITIONS,
        size=360,
    ),
    "arithmetic": Task(
        formal.draw_sum, formal.expression, formal.value, "Sum: ", " =", "left.left"
    ),
}
