"""A language model's TPR, whole: at the audited site, and at every token and layer of a context."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields
from typing import Any

import msgspec

from discover.lm.saved_sites import About, AtEveryToken
from discover.runs.arrays import Array
from discover.tpr import storage
from discover.tpr.model import TPR
from discover.tpr.roles import Roles


@dataclass(frozen=True, eq=False, repr=False)
class LanguageTPR(TPR):
    """A TPR of the model's own `hidden_states[layer]`, read at `token` or pooled by `pool`.

    It takes each sentence as a list of (role, filler) pairs. It can also `steer` the model, if it
    comes from `fit_lm` or from an audit with answers.
    """

    _sites: AtEveryToken

    @property
    def model(self) -> str:
        return self._sites.about.model

    @property
    def layer(self) -> int:
        return self._sites.about.layer

    @property
    def token(self) -> int | str:
        return self._sites.about.token

    @property
    def pool(self) -> str | None:
        return self._sites.about.pool

    def steer(
        self,
        model: Any,
        tokenizer: Any,
        sentence: str,
        roles: Mapping[str, Any],
        edit: str,
        *,
        layers: int | Iterable[int] | None = None,
        tokens: int | str | Iterable[int | str] | None = None,
        strength: float = 1.0,
    ) -> AbstractContextManager[None]:
        """Give a context manager, in which the model reads `sentence` as if it had been edited.

        Args:
            sentence, roles: a context, as in the fitted rows. The model's input begins with it.
            edit: "swap A and B" or "replace A with WORD".
            layers: those to edit, numbered as `hidden_states` are. By default, all.
            tokens: those to edit, by their place in the sentence or by role. By default, all.
            strength: multiplies the edit.
        """
        from discover.lm.changes import Context
        from discover.lm.steering import steering

        context = Context.of(self._sites, tokenizer, sentence, roles)
        return steering(model, context.change(model, edit, layers, tokens, strength))

    def role_maps(
        self, tokenizer: Any, sentence: str, roles: Mapping[str, Any]
    ) -> dict[tuple[int, str], Array]:
        """Give a (layers, dimensions of a word, width) array for each token's place and role."""
        from discover.lm.changes import Context

        context = Context.of(self._sites, tokenizer, sentence, roles)
        return {(position, role): its for position, role, its in context.role_maps()}

    def word_vectors(self, model: Any, tokenizer: Any, words: Sequence[str]) -> Array:
        """Give what the role maps take. Use the difference of two words of equally many tokens."""
        from discover.lm.changes import word_vectors

        return word_vectors(self._sites, model, tokenizer, words)

    def _more(self) -> storage.More:
        return storage.More(msgspec.to_builtins(self._sites.about), self._sites.arrays)


def with_its_sites(tpr: storage.Contents, sites: AtEveryToken) -> LanguageTPR:
    own = {field.name: getattr(tpr, field.name) for field in fields(storage.Contents)}
    return LanguageTPR(**own, _sites=sites)


def load(path: str | os.PathLike[str], roles: Roles = None) -> TPR:
    """Read a saved TPR. One that was fitted with a role function needs that function as `roles`."""
    contents, more = storage.read(path, roles)
    if more is None:
        return TPR(**vars(contents))
    try:
        sites = AtEveryToken(msgspec.convert(more.header, About), more.arrays)
        sites.check()
    except (msgspec.ValidationError, KeyError, ValueError) as error:
        raise ValueError(f"{path} is not a saved TPR, or is damaged ({error})") from None
    return with_its_sites(contents, sites)
