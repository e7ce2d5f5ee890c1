"""Sentences with slots, whose words each seed draws anew."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from discover.subjects.splitting import shuffled
from discover.subjects.subject import Row

NOUNS = """
doctor lawyer teacher farmer pilot nurse judge artist soldier driver writer singer actor chef
priest student banker dancer poet sailor coach clerk guard editor painter hunter author manager
senator mayor captain scientist
""".split()  # noqa: SIM905
VERBS = """
helped called followed thanked visited blamed praised watched warned hired trusted ignored admired
avoided greeted pushed
""".split()  # noqa: SIM905
THINGS = """
table river window garden bottle mountain paper candle bridge mirror basket forest engine pillow
ladder island button castle pencil market jacket tunnel carpet hammer desert lemon rocket temple
blanket camera valley kitchen wallet anchor barrel cloud guitar helmet jungle kettle magnet needle
ocean pepper rabbit shovel tiger violin wagon
""".split()  # noqa: SIM905

Words = tuple[str, ...]


@dataclass(frozen=True)
class Template:
    text: str
    rows: list[Row]  # Every way to fill the slots, shuffled
    withheld: list[set[str]]  # For each slot, the words that a fit will not see there
    swappable: list[int]  # Slots that take the same words

    def sentences(self, rows: Sequence[Row]) -> list[str]:
        return [self.text.format(*row.symbols) for row in rows]

    def withheld_count(self, row: Row) -> int:
        return sum(word in words for word, words in zip(row.symbols, self.withheld, strict=True))


def _drawn(words: list[str], count: int, rng: np.random.Generator) -> list[str]:
    return shuffled(words, rng)[:count]


def template(structure: str, rng: np.random.Generator) -> Template:
    if structure == "sentence":
        nouns, verbs = _drawn(NOUNS, 16, rng), _drawn(VERBS, 8, rng)
        rows: list[Words] = [(a, verb, b) for a, b in permutations(nouns, 2) for verb in verbs]
        text, swappable = "The {} {} the {}.", [0, 2]
        withheld = [set(nouns[:4]), set(), set(nouns[4:8])]
    else:
        slots = {"list": 5, "long list": 4}[structure]
        nouns, items = _drawn(NOUNS, 8, rng), ["{}"] * slots
        if structure == "long list":
            # 52 words and their commas. Four vary, spread from the first place to the last.
            fixed = _drawn(THINGS, 48, rng)
            items = ["{}", *fixed[:16], "{}", *fixed[16:32], "{}", *fixed[32:], "{}"]
        rows, text = list(permutations(nouns, slots)), f"Words: {', '.join(items)}."
        withheld, swappable = [{noun} for noun in nouns[:slots]], list(range(slots))
    return Template(text, shuffled(list(map(Row, rows)), rng), withheld, swappable)
