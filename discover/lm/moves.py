"""Give a word or a phrase another role. The rows show how a context with those roles is worded."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property

from discover.lm.prompts import Label, Moved, Prompt

Name = tuple[tuple[str, ...], int]  # A word's roles, and how many earlier words have the same


class Wordings:
    def __init__(self, prompts: Sequence[Prompt]) -> None:
        self._prompts = prompts

    @cached_property
    def _orders(self) -> dict[Hashable, dict[tuple[Name, ...], Prompt]]:
        """By their parts, the first row that has each order of words."""
        found: dict[Hashable, dict[tuple[Name, ...], Prompt]] = defaultdict(dict)
        for prompt in self._prompts:
            names = _names(prompt)
            found[_parts(prompt, names)].setdefault(tuple(names), prompt)
        return found

    def moved(self, prompt: Prompt, source: str, target: str) -> Moved | None:
        """None, unless it has the source and lacks the target, and some row has the result."""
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
