"""The tasks that GPT-2 is given, as rows for `discover.audit_lm`.

The list's prompt was chosen on pilot seed 1000, by the model's own accuracy alone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from discover.auditor.splitting import shuffled
from discover.study.experiments.people import PEOPLE, VERBS

THINGS = """
table river window garden bottle mountain paper candle bridge mirror basket forest engine pillow
ladder island button castle pencil market jacket tunnel carpet hammer desert lemon rocket temple
blanket camera valley kitchen wallet anchor barrel cloud guitar helmet jungle kettle magnet needle
ocean pepper rabbit shovel tiger violin wagon
""".split()  # noqa: SIM905
NAMES = """
Mary John Tom James Dan Martin Amy Joseph Jim Peter Paul Bob Alice Anna Kate Sarah Laura Emma David
Michael Mark Steve Lisa Susan Rachel Emily Jack Sam Ben Henry Alex Helen
""".split()  # noqa: SIM905
CITIES = """
Rome Cairo Paris London Berlin Tokyo Madrid Boston Chicago Moscow Sydney Dublin Vienna Athens Lima
Seattle Denver Dallas Miami Toronto Oslo Prague Lisbon Munich Milan Delhi Seoul Houston Atlanta
Geneva Warsaw Bangkok
""".split()  # noqa: SIM905


@dataclass(frozen=True)
class LanguageTask:
    context: str
    words: Mapping[tuple[str, ...], Sequence[str]]  # By the roles that draw on them
    questions: Mapping[str, str] = field(default_factory=dict)  # With their answers

    def rows(self, count: int, words: int, rng: np.random.Generator) -> list[dict[str, Any]]:
        """Draw rows from so many words of each list. No two are alike, or have a word twice."""
        pools = {roles: shuffled(its, rng)[:words] for roles, its in self.words.items()}
        rows: dict[str, dict[str, Any]] = {}
        while len(rows) < count:
            fillers: dict[str, str] = {}
            for roles, pool in pools.items():
                drawn = rng.choice(len(pool), len(roles), replace=False)
                fillers |= zip(roles, (pool[i] for i in drawn), strict=True)
            questions = [
                {"question": question.format(**fillers), "answer": answer.format(**fillers)}
                for question, answer in self.questions.items()
            ]
            context = self.context.format(**fillers)
            rows[context] = {"sentence": context, "roles": fillers, "questions": questions}
        return list(rows.values())


ITEMS, PLACES = " {first} {second} {third} {fourth}", ("first", "second", "third", "fourth")
# The note is part of the question, so the model must reach back over it to the states that it got.
LONG_LIST = LanguageTask(
    "In: apple house train music\nNote: It was late.\nOut: apple house train music\n"
    "In: snow chair dog letter\nNote: We had nothing more to say, so we went home.\n"
    f"Out: snow chair dog letter\nIn:{ITEMS}\n",
    {PLACES: THINGS},
    {
        "Note: The morning was cold, and the road to town was long. We walked for most of it, and "
        "we spoke very little on the way. At noon it began to rain, so we stopped under a roof and "
        "waited.\nOut:": ITEMS
    },
)
SENTENCES = [
    LanguageTask(f"The {{subject}} {verb} the {{object}}.", {("subject", "object"): PEOPLE})
    for verb in VERBS
]
