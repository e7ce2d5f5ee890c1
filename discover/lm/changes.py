"""What a named edit adds to a context's states, by a language model's TPR."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
import torch
from torch import Tensor

from discover.lm.contexts import prompt_of
from discover.lm.edits import NamedEdit, edited
from discover.lm.filling.sites import words_read
from discover.lm.filling.words import Lexicon
from discover.lm.locating import Locator
from discover.lm.model.borrowing import borrowed
from discover.lm.model.language_model import LanguageModel
from discover.lm.model.token_sites import Ids, Layout, layout_of
from discover.lm.prompts import Label, Prompt
from discover.lm.saved_sites import AtEveryToken, spelling
from discover.lm.token_schemes import TokenScheme
from discover.readers.sentences import sentences_of
from discover.readers.text import Reading
from discover.runs.arrays import Array

Tokens = int | str | Iterable[int | str] | None
NO_MAPS = (
    "This TPR has no maps for other words and wordings. They come from discover.fit_lm, or from an "
    "audit with answers that tests binding or answers-on-new-words on some hundreds of words"
)
FORMS = '"swap A and B" or "replace A with WORD"'


@dataclass(frozen=True, eq=False)
class Change:
    ids: Ids  # Of the context
    vectors: Tensor  # (tokens, layers, width)
    held: Tensor  # (tokens, layers). The other states are the model's to compute.
    blocks: list[str]
    device: torch.device


@dataclass(frozen=True)
class Context:
    """A user's sentence, with its roles placed."""

    saved: AtEveryToken
    tokenizer: Any
    prompt: Prompt

    @classmethod
    def of(
        cls, saved: AtEveryToken, tokenizer: Any, sentence: str, roles: Mapping[str, Any]
    ) -> "Context":
        given = {1: {"sentence": sentence, "roles": dict(roles)}}
        (row,) = sentences_of(given, "steer", Reading())
        locator = Locator(saved.about.prefix, saved.about.features)
        if spelling(tokenizer, saved.about.known) != saved.about.spelling:
            raise ValueError(f"this is not the tokenizer of {saved.about.model}")
        return cls(saved, tokenizer, prompt_of(row, [locator]))

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self.tokenizer, self.prompt)

    def _named(self, position: int) -> str:
        return f"token {position} ({self.tokenizer.decode([self.layout.ids[position]])!r})"

    def role_maps(self, only: Collection[str] | None = None) -> Iterator[tuple[int, str, Array]]:
        """Yield each token's map of each role. A token in an unusual place may have none."""
        maps, filled = self.saved.maps, {r for _, roles, _ in self.saved.maps for r in roles}
        if not maps:
            raise ValueError(NO_MAPS)
        for label in self._mapped_labels(filled):
            if only is None or label.role in only:
                self._require_a_map(label)
        for position, place in enumerate(self.layout.places):
            roles, own = words_read(self.prompt, filled, place)
            if (found := maps.get((place, roles, own))) is not None:
                for role, its in zip(roles, found, strict=True):
                    if only is None or role in only:
                        yield position, role, its * np.float32(self.saved.about.scale)
            elif own is not None and not place.step:
                order = ", ".join(label.role for label in self.prompt.labels_of())
                usual = ", ".join(max(maps, key=lambda token: len(token[1]))[1])
                raise ValueError(
                    f"cannot place the role {roles[own]} at {self._named(position)}: the words "
                    f"come in the order {order}, and the fitted rows' in orders such as {usual}. "
                    "Give those roles. If a word stands twice, leave the question out of the "
                    "sentence, or give its role a span, such as [4, 8]"
                )

    def _mapped_labels(self, filled: Collection[str]) -> list[Label]:
        """Give the labels but for features and their words, which are never filled."""
        kept = {None, *(label.word for label in self.prompt.labels if label.is_a_feature)}
        labels = [label for label in self.prompt.labels if label.word not in kept]
        for role in (label.role for label in labels if label.role not in filled):
            raise ValueError(f"the role {role!r} has no map. These do: {', '.join(sorted(filled))}")
        return labels

    def _require_a_map(self, label: Label) -> None:
        own = [n for n, place in enumerate(self.layout.places) if place.own_word == label.word]
        if 0 in own:
            raise ValueError(f"{label.filler!r} is the first token: put some text before it")
        if len(own) not in self.saved.about.lengths[label.role]:
            raise ValueError(_too_few(label))

    def _from_the_tables(self, after: Prompt, layout: Layout) -> dict[int, Array]:
        """Use the vectors that were fitted to the audit's own words, in its own rows."""
        if not self.prompt.text.startswith(prefix := self.saved.about.prefix):
            raise LookupError(f"the sentence does not begin as the audit's did ({prefix!r:.200})")
        changes, tokens = {}, TokenScheme().tokens
        both = zip(tokens(self.prompt, self.layout, 0), tokens(after, layout, 0), strict=True)
        for position, (was, becomes) in enumerate(both):
            signs = dict.fromkeys({*was.pairs} - {*becomes.pairs}, -1)
            signs |= dict.fromkeys({*becomes.pairs} - {*was.pairs}, 1)
            vectors = self.saved.tables.get(was.place, {})
            for role, filler in sorted(signs.keys() - vectors.keys()):
                where = self._named(position)
                raise LookupError(f"the audit never saw {filler!r} in the {role}, at {where}")
            if signs:
                changes[position] = np.sum([signs[one] * vectors[one] for one in sorted(signs)], 0)
        return changes

    def _from_the_maps(
        self, after: Prompt, layout: Layout, model: LanguageModel
    ) -> dict[int, Array]:
        """Add W(role) (e(new word) − e(old word)) at every token that has read the word."""
        labels = zip(self.prompt.labels, after.labels, strict=True)
        pairs = {old.role: (old, new) for old, new in labels if old != new}
        lexicon, changes = Lexicon(model, self.saved.about.lead), dict[int, Any]()
        for old, new in pairs.values():
            for label, its in ((old, self.layout), (new, layout)):
                _require_its_usual_tokens(lexicon, label, its)
        words = [label.filler for pair in pairs.values() for label in pair]
        vectors = _vectors(self.saved, lexicon, words) if words else np.empty(0)
        moves, mapped = dict(zip(pairs, vectors[1::2] - vectors[::2], strict=True)), set()
        for position, role, its_map in self.role_maps(moves):
            mapped.add((position, role))
            changes[position] = changes.get(position, 0) + moves[role] @ its_map
        for role, (old, _) in pairs.items():
            for position in self._tokens_of(role):
                if (position, role) not in mapped:
                    raise ValueError(_too_few(old))
        return changes

    def _tokens_of(self, role: str) -> list[int]:
        words = {label.word for label in self.prompt.labels if label.role == role} - {None}
        return [n for n, place in enumerate(self.layout.places) if place.own_word in words]

    def change(
        self, model: Any, edit: str, layers: int | Iterable[int] | None, tokens: Tokens, by: float
    ) -> Change:
        if not (isinstance(by, Real) and math.isfinite(by)):
            raise ValueError(f"strength must be a finite number, not {by!r}")
        after = edited(self.prompt, self._parsed(edit).fillers(self.prompt), _rewording)
        layout = layout_of(self.tokenizer, after)
        if layout.places != self.layout.places:
            was, becomes = (
                [
                    self.tokenizer.decode([n])
                    for n, at in zip(one.ids, one.places, strict=True)
                    if at.part == "word"
                ]
                for one in (self.layout, layout)
            )
            raise ValueError(
                f"“{edit}” would move tokens, from {was} to {becomes}: the two words must have "
                "equally many"
            )
        with _like_the_audited(self.saved, model, self.tokenizer, self.prompt.text) as subject:
            try:
                changes = self._from_the_tables(after, layout)
            except LookupError as reason:
                if not self.saved.maps:
                    raise ValueError(f"{reason}. {NO_MAPS}") from None
                changes = self._from_the_maps(after, layout, subject)
        vectors = torch.zeros(len(layout.ids), *self.saved.shape)
        held = torch.zeros(vectors.shape[:2], dtype=torch.bool)
        at_layers = _chosen("layers", layers, held.shape[1], {})
        by_role = {label.role: self._tokens_of(label.role) for label in self.prompt.labels}
        at_tokens = _chosen("tokens", tokens, len(held), by_role)
        if changes and not changes.keys() & at_tokens:
            raise ValueError(f"“{edit}” changes none of those tokens, but only {list(changes)}")
        for position in changes.keys() & at_tokens:
            vectors[position, at_layers] = float(by) * torch.tensor(changes[position][at_layers])
            held[position, at_layers] = True
        return Change(self.layout.ids, vectors, held, subject.blocks, subject.device)

    def _parsed(self, edit: str) -> NamedEdit:
        if str(edit).lower().split()[:1] == ["move"]:
            raise ValueError("a move needs the audit's rows for its wording, so it cannot steer")
        named = NamedEdit.parse(edit, (label.role for label in self.prompt.labels), FORMS)
        if len(named.roles) == 1 and not named.filler:
            raise ValueError(f'say what replaces {named.roles[0]}: "{named} with WORD"')
        return named


def _too_few(label: Label) -> str:
    return (
        f"the fit did not fill {label.role} with enough words of as many tokens as "
        f"{label.filler!r}. Give it some hundreds that are like that one, as words= or --words"
    )


def _rewording(prompt: Prompt, label: Label, filler: str) -> tuple[str, dict[str, str]]:
    """A feature changes, and its word stays."""
    return (prompt.words[label.word or 0] if label.is_a_feature else filler), {}


def _require_its_usual_tokens(lexicon: Lexicon, label: Label, layout: Layout) -> None:
    word, both = label.filler, zip(layout.ids, layout.places, strict=True)
    if label.is_a_feature:
        raise ValueError(f"{label.role} is a feature, so it needs the audit's words and wording")
    own = [token for token, place in both if place.own_word == label.word]
    if tuple(own) != lexicon.tokens(word):
        raise ValueError(
            f"{word!r} has other tokens here than in {lexicon.lead + word!r}: spell each of its "
            "mentions alike, with some text before it"
        )


def _chosen(
    name: str, given: Tokens, count: int, named: Mapping[str, Collection[int]]
) -> list[int]:
    if given is None:
        return list(range(count))
    found: list[int] = []
    given = given.tolist() if isinstance(given, Tensor) else given
    for one in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        if isinstance(one, Integral) and not isinstance(one, bool) and -count <= int(one) < count:
            found.append(int(one) % count)
        elif isinstance(one, str) and one in named:
            found += named[one]
        else:
            roles = f", or the roles {', '.join(named)}" if named else ""
            raise ValueError(
                f"{name} takes numbers from {-count} to {count - 1}{roles}; not {one!r:.40}"
            )
    if not found:
        raise ValueError(f"{name} is empty, so nothing would be steered")
    return found


@contextmanager
def _like_the_audited(
    saved: AtEveryToken, model: Any, tokenizer: Any, text: str
) -> Iterator[LanguageModel]:
    if not isinstance(model, torch.nn.Module):
        raise ValueError(f"model must be the loaded model that you will run, not {model!r:.40}")
    with borrowed(model, keeps_hooks=False):
        subject = LanguageModel(model, tokenizer)
        shape = len(subject.blocks), subject.states([text[-10:]])[0].shape[1]
        if shape != saved.shape:
            raise ValueError(f"the TPR has {saved.shape} layers × width, and the model {shape}")
        if known := saved.about.known:
            found = _vectors(saved, Lexicon(subject, saved.about.lead), list(known))
            now, then = (np.diff(its, axis=0) for its in (found, list(known.values())))
            if np.square(now - then).sum() > np.square(then).sum() / 2:  # Unrelated ones give 2.
                raise ValueError(
                    f"this model or its tokenizer reads words otherwise than {saved.about.model} "
                    "did when it was fitted, so the TPR does not apply to it"
                )
        yield subject


def word_vectors(saved: AtEveryToken, model: Any, tokenizer: Any, words: Sequence[str]) -> Array:
    if not saved.maps:
        raise ValueError(NO_MAPS)
    if isinstance(words, str) or not len(words) or not all(str(w).strip() for w in words):
        raise ValueError(f"words must be a list of words, not {words!r:.40}")
    with _like_the_audited(saved, model, tokenizer, words[0]) as subject:
        return _vectors(saved, Lexicon(subject, saved.about.lead), [w.strip() for w in words])


def _vectors(saved: AtEveryToken, lexicon: Lexicon, words: Sequence[str]) -> Array:
    """Read the words as the audit did. The origin is another, which no difference shows."""
    for word in lexicon.model.unknown(words):
        raise ValueError(f"the tokenizer turns {word!r} into its unknown token")
    states, projection = lexicon.states(words), saved.arrays["projection"]
    states = states.reshape(len(words), -1)
    shared = min(states.shape[1], len(projection))  # Longer words take more room.
    return np.asarray(states[:, :shared] @ projection[:shared])
