"""The one site at which a sentence's state is read, for the tests of structure."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Literal

from discover.lm.places import Locator
from discover.readers.sentences import Labelled
from discover.readers.words import Span

Pool = Literal["mean", "first", "last"]
POOLS = {
    "mean": "averaged over all tokens",
    "first": "at the first token, special or not",
    "last": "at the last token, special or not",
}


@dataclass(frozen=True)
class Readout:
    token: int | str = -1  # An index among its own tokens, or the role whose word to read at
    pool: Pool | None = None
    layer: int | None = None  # If not the audit's choice

    def __post_init__(self) -> None:
        if not isinstance(self.token, int | str):
            raise ValueError(f"token must be an index or a role, not {self.token!r:.40}")
        if self.pool is not None and (self.pool not in POOLS or self.token != -1):
            raise ValueError(f"pool must be one of {', '.join(POOLS)}, and goes without token")
        if not isinstance(self.layer, Integral | None):
            raise ValueError(f"layer must be a whole number, not {self.layer!r:.40}")

    def __str__(self) -> str:
        if self.pool:
            return POOLS[self.pool]
        if isinstance(self.token, str):
            return f"at the word in the role {self.token}"
        return "at the last token" if self.token == -1 else f"at token {self.token}"

    def in_sentences(
        self, sentences: Sequence[Labelled], locator: Locator
    ) -> int | list[Span] | Pool:
        if self.pool:
            return self.pool
        role = self.token
        return role if isinstance(role, int) else [_span(role, row, locator) for row in sentences]


def _span(role: str, sentence: Labelled, locator: Locator) -> Span:
    where = f"--token: the sentence on line {sentence.line}"
    if role not in sentence.fillers:
        raise ValueError(f"{where} has no role {role!r}")
    word, found = sentence.words.get(role, sentence.fillers[role]), locator.locate(sentence)
    if role not in found:
        raise ValueError(f"{where} does not contain the word {word!r}")
    mentions = [] if role in sentence.spans else locator.mentions(word, sentence)
    if len(mentions) > 1:
        raise ValueError(
            f"{where} has {word!r} {len(mentions)} times. Say which is the {role} by its "
            f'span, in JSON lines: "roles": {{"{role}": {list(mentions[0])}}}'
        )
    return found[role].first
