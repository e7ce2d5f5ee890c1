"""A language model's TPR, whole: at the audited site, and at every token and layer of a context."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields
from typing import Any

import msgspec
import numpy as np

from discover.runs.arrays import Array
from discover.tpr import storage
from discover.tpr.model import TPR
from discover.tpr.roles import Roles


class About(msgspec.Struct, frozen=True):
    """What a saved file says beside its arrays."""

    model: str
    layer: int
    token: int | str
    pool: str | None
    prefix: str = ""
    features: dict[str, str | int | None] = {}
    # For each table: its place, and the role and filler of each of its rows
    places: list[tuple[tuple[str, int, int], list[tuple[str, str]]]] = []


@dataclass(frozen=True, eq=False, repr=False)
class LanguageTPR(TPR):
    """A TPR of the model's own `hidden_states[layer]`, read at `token` or pooled by `pool`.

    It takes each sentence as a list of (role, filler) pairs. It can also `steer` the model, if the
    audit had answers.
    """

    _about: About
    _tables: list[Array]  # For each place: (bindings, layers, width)

    @property
    def model(self) -> str:
        return self._about.model

    @property
    def layer(self) -> int:
        return self._about.layer

    @property
    def token(self) -> int | str:
        return self._about.token

    @property
    def pool(self) -> str | None:
        return self._about.pool

    def steer(
        self, model: Any, tokenizer: Any, sentence: str, roles: Mapping[str, Any], edit: str
    ) -> AbstractContextManager[None]:
        """Give a context manager, in which the model reads `sentence` as if it had been edited.

        Args:
            sentence, roles: a context, as in the audit's rows. The model's input begins with it.
            edit: "swap A and B" or "replace A with WORD".
        """
        from discover.lm.locating import Locator
        from discover.lm.steering import change_of, steering

        if not self._tables:
            raise ValueError(
                "this TPR is of one site: audit a causal model with answers to steer it"
            )
        tables = {
            place: dict(zip(bindings, table, strict=True))
            for (place, bindings), table in zip(self._about.places, self._tables, strict=True)
        }
        locator = Locator(self._about.prefix, self._about.features)
        ids, changes = change_of(tables, locator, tokenizer, sentence, roles, edit)
        return steering(model, tokenizer, ids, changes)

    def _more(self) -> storage.More:
        arrays = {str(number): table for number, table in enumerate(self._tables)}
        return storage.More(msgspec.to_builtins(self._about), arrays)


def with_its_sites(tpr: storage.Contents, about: About, tables: list[Array]) -> LanguageTPR:
    own = {field.name: getattr(tpr, field.name) for field in fields(storage.Contents)}
    return LanguageTPR(**own, _about=about, _tables=tables)


def load(path: str | os.PathLike[str], roles: Roles = None) -> TPR:
    """Read a saved TPR. One that was fitted with a role function needs that function as `roles`."""
    contents, more = storage.read(path, roles)
    if more is None:
        return TPR(**vars(contents))
    try:
        about = msgspec.convert(more.header, About)
        tables = [more.arrays[str(number)] for number in range(len(about.places))]
        shapes = [(len(bindings), *tables[0].shape[1:3]) for _, bindings in about.places]
        if shapes != [table.shape for table in tables] or not all(
            np.isfinite(t).all() for t in tables
        ):
            raise ValueError("its tables do not fit together")
    except (msgspec.ValidationError, KeyError, ValueError) as error:
        raise ValueError(f"{path} is not a saved TPR, or is damaged ({error})") from None
    return with_its_sites(contents, about, tables)
