"""Edits that a user names, such as "swap city1 and city2", and the contexts that they make."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, permutations

from discover.lm.prompts import Label, Mention, Moved, Prompt

MOST_UNNAMED = 2
FORMS = '"swap A and B", "replace A", "replace A with WORD" or "move A to B"'
# For a label and its new filler: the word that then stands there, and its features by role
Rewording = Callable[[Prompt, Label, str], tuple[str, Mapping[str, str]]]
Name = tuple[tuple[str, ...], int]  # A word's roles, and how many earlier words have the same


@dataclass(frozen=True)
class NamedEdit:
    roles: tuple[str, ...]  # Two are swapped, and one is replaced.
    filler: str | None = None  # The replacement, if not one drawn for each context
    is_a_move: bool = False  # From the first role, or all the roles under it, to the second

    @classmethod
    def parse(cls, text: object, roles: Iterable[str], forms: str = FORMS) -> "NamedEdit":
        """A role's name may have any words, so the text is matched against the names."""
        roles = list(dict.fromkeys(roles))
        verb, _, rest = str(text).strip().partition(" ")
        said = f"{verb.lower()} {rest.strip()}"
        edits = [*map(cls, permutations(roles, 2)), *(cls((role,)) for role in roles)]
        edits += [cls((role,), said.partition(f"{role} with ")[2].strip()) for role in roles]
        paths = [role.split(".") for role in roles]
        parts = dict.fromkeys(".".join(path[: n + 1]) for path in paths for n in range(len(path)))
        edits += [cls(pair, is_a_move=True) for pair in permutations(parts, 2)]
        for edit in edits:
            if str(edit) == said:
                return edit
        raise ValueError(
            f"cannot read the edit {text!r:.80}: give {forms}, with the roles {', '.join(roles)}"
        )

    def __str__(self) -> str:
        if self.is_a_move:
            return f"move {' to '.join(self.roles)}"
        if len(self.roles) == 2:
            return f"swap {' and '.join(self.roles)}"
        return f"replace {self.roles[0]}" + (f" with {self.filler}" if self.filler else "")

    def fillers(self, prompt: Prompt) -> dict[str, str]:
        """Give the roles' new fillers. A prompt that lacks one of the roles has none."""
        old = {label.role: label.filler for label in reversed(prompt.labels)}
        if not old.keys() >= set(self.roles):
            return {}
        new = [self.filler] if self.filler else [old[role] for role in reversed(self.roles)]
        return dict(zip(self.roles, new, strict=True))


def usual_edits(classes: Mapping[str, str]) -> list[NamedEdit]:
    """Swap roles that draw on the same words. If none do, replace words."""
    swaps = [NamedEdit((a, b)) for a, b in combinations(classes, 2) if classes[a] == classes[b]]
    return (swaps or [NamedEdit((role,)) for role in classes])[:MOST_UNNAMED]


def edited(prompt: Prompt, fillers: Mapping[str, str], rewording: Rewording) -> Prompt:
    """Give the context with these fillers in these roles. It keeps its old questions."""
    words = list(prompt.words)
    changed: dict[int | None, dict[str, str]] = {}
    for label in (label for label in prompt.labels if label.role in fillers):
        its_own = changed.setdefault(label.word, {})
        if label.word is not None:
            words[label.word], features = rewording(prompt, label, fillers[label.role])
            its_own |= features
        its_own[label.role] = fillers[label.role]

    text, spans, end = "", [], 0
    for number, (start, stop) in enumerate(prompt.spans):
        was, old = prompt.text[start:stop], prompt.words[number]
        new = was if words[number] == old else Mention(number, was != old).of(words)
        text += prompt.text[end:start] + new
        spans.append((len(text) - len(new), len(text)))
        end = stop

    def relabelled(label: Label) -> Label:
        if label.is_a_feature or label.word is None:
            return label._replace(filler=changed.get(label.word, {}).get(label.role, label.filler))
        return label._replace(filler=words[label.word])

    labels = map(relabelled, prompt.labels)
    return Prompt.of(text + prompt.text[end:], spans, labels, prompt.questions)


class Wordings:
    def __init__(self, prompts: Sequence[Prompt]) -> None:
        self._prompts = prompts

    @cached_property
    def _orders(self) -> dict[Hashable, dict[tuple[Name, ...], Prompt]]:
        """Group the rows by their parts, and keep the first that has each order of words."""
        found: dict[Hashable, dict[tuple[Name, ...], Prompt]] = defaultdict(dict)
        for prompt in self._prompts:
            names = _names(prompt)
            found[_parts(prompt, names)].setdefault(tuple(names), prompt)
        return found

    def moved(self, prompt: Prompt, source: str, target: str) -> Moved | None:
        """Move the source role to the target, if the target is free and some row has the result."""
        roles = [label.role for label in prompt.labels_of()]
        has_source, has_target = (any(_is_under(r, at) for r in roles) for at in (source, target))
        if has_target or not has_source:
            return None

        def renamed(role: str) -> str:
            return target + role.removeprefix(source) if _is_under(role, source) else role

        old_names, names = _names(prompt), _names(prompt, renamed)
        staying = [new for new, old in zip(names, old_names, strict=True) if new == old]
        fitting = (
            row
            for order, row in self._orders[_parts(prompt, names)].items()
            if [name for name in order if name in staying] == staying
        )
        if (pattern := next(fitting, None)) is None:
            return None
        sources = [names.index(name) for name in _names(pattern)]
        gaps = pattern.gaps
        text, spans = gaps[0], []
        for number, (start, _), gap in zip(sources, pattern.spans, gaps[1:], strict=True):
            word = prompt.text[slice(*prompt.spans[number])]
            if word[0].isupper() != pattern.text[start].isupper():
                return None  # It would need another token.
            spans.append((len(text), len(text) + len(word)))
            text += word + gap
        features = {(renamed(one.role), one.hypothesis): one.filler for one in prompt.labels}

        def relabelled(label: Label) -> Label:
            if label.is_a_feature or label.word is None:
                return label._replace(filler=features.get((label.role, label.hypothesis), ""))
            return label._replace(filler=prompt.words[sources[label.word]])

        return Moved(
            (text,),
            spans=tuple(spans),
            labels=tuple(map(relabelled, pattern.labels)),
            origin=prompt,
            sources=tuple(sources),
            moved=frozenset(n for n, old in enumerate(sources) if names[old] != old_names[old]),
        )


def _is_under(role: str, part: str) -> bool:
    return role == part or role.startswith(f"{part}.")


def _names(prompt: Prompt, renamed: Callable[[str], str] = str) -> list[Name]:
    names, seen = [], Counter[tuple[str, ...]]()
    for word in range(len(prompt.spans)):
        roles = tuple(sorted(renamed(one.role) for one in prompt.labels_of() if one.word == word))
        names.append((roles, seen[roles]))
        seen[roles] += 1
    return names


def _parts(prompt: Prompt, names: Sequence[Name]) -> Hashable:
    """Give its roles and its unlabelled words, in no order."""
    return frozenset(names), " ".join(sorted(re.findall(r"\w+|\S", " ".join(prompt.gaps))))
