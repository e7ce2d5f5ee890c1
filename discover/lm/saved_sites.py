"""The part of a saved TPR that steers: its tables and maps at every token and layer.

The array `sites.n` is (rows, layers, width), for entry n of the header's `places`. `sites.maps.n`,
times `scale`, goes with entry n of `mapped`. `sites.projection` makes a word's vector.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from discover.runs.arrays import Array

Place = tuple[str, int, int]
# A place, the roles whose words a token there has read, and which of those is its own word
Mapped = tuple[Place, tuple[str, ...], int | None]


class About(msgspec.Struct, frozen=True):
    """What a saved file says beside its arrays."""

    model: str
    layer: int
    token: int | str
    pool: str | None
    prefix: str = ""
    features: dict[str, str | int | None] = {}
    # For each table: its place, and the role and filler of each of its rows
    places: list[tuple[Place, list[tuple[str, str]]]] = []
    mapped: list[Mapped] = []
    lead: str = ""  # The text after which a word is read, for its vector
    known: dict[str, list[float]] = {}  # A few words' vectors, by which to tell another model
    spelling: list[int] = []  # Those words' tokens, by which to tell another tokenizer
    lengths: dict[str, list[int]] = {}  # By role, the numbers of tokens that its words may have
    scale: float = 1.0  # Of the maps, which are kept in 16 bits


def spelling(tokenizer: Any, words: Iterable[str]) -> list[int]:
    return list(tokenizer(" ".join(words), add_special_tokens=False)["input_ids"])


@dataclass(frozen=True)
class AtEveryToken:
    """Tables of the audit's own words, and maps of any word's vector, each for all layers."""

    about: About
    arrays: dict[str, Array]

    @cached_property
    def tables(self) -> dict[Place, dict[tuple[str, str], Array]]:
        numbered = enumerate(self.about.places)
        return {at: dict(zip(its, self.arrays[str(n)], strict=True)) for n, (at, its) in numbered}

    @cached_property
    def maps(self) -> dict[Mapped, Array]:
        """Each is (roles, layers, dimensions of a word, width)."""
        return {token: self.arrays[f"maps.{n}"] for n, token in enumerate(self.about.mapped)}

    @property
    def shape(self) -> tuple[int, ...]:
        """Give the layers and the width."""
        if self.about.mapped:
            return self.arrays["maps.0"].shape[1::2]
        if self.about.places:
            return self.arrays["0"].shape[1:3]
        raise ValueError(
            "this TPR is of one site: use discover.fit_lm, or audit a causal model with answers, "
            "to steer it"
        )

    def check(self) -> None:
        shapes = {str(n): (len(its), *self.shape) for n, (_, its) in enumerate(self.about.places)}
        for number, (_, roles, _) in enumerate(self.about.mapped):
            (layers, width), (_, dim) = self.shape, self.arrays["projection"].shape
            shapes[f"maps.{number}"] = len(roles), layers, dim, width
        are_finite = all(np.isfinite(its).all() for its in self.arrays.values())
        if not are_finite or any(self.arrays[name].shape != its for name, its in shapes.items()):
            raise ValueError("its tables do not fit together")
