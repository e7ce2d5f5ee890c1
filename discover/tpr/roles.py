"""Role schemes: functions from a sequence to one role per symbol."""

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import Any

Scheme = Callable[[Any], Sequence[Hashable]]
Roles = str | Scheme | None


def left_to_right(sequence: Sequence[Any]) -> Sequence[Hashable]:
    return range(len(sequence))


def right_to_left(sequence: Sequence[Any]) -> Sequence[Hashable]:
    return range(len(sequence) - 1, -1, -1)


@lru_cache(maxsize=512)
def _both_ways(length: int) -> tuple[tuple[int, int], ...]:
    return tuple((i, length - 1 - i) for i in range(length))


def bidirectional(sequence: Sequence[Any]) -> Sequence[Hashable]:
    return _both_ways(len(sequence))


def wickel(sequence: Sequence[Any]) -> Sequence[Hashable]:
    """(previous symbol, next symbol). None marks an edge, as no symbol can be None."""
    return list(zip([None, *sequence], [*sequence[1:], None], strict=False))[: len(sequence)]


def sort_key(symbol: str | int) -> tuple[int, int, str]:
    # Numerals read from a file must give the tree that the same ints would.
    if isinstance(symbol, str) and not symbol.removeprefix("-").isdecimal():
        return 1, 0, symbol
    return 0, int(symbol), str(symbol)


def tree(sequence: Sequence[Any]) -> Sequence[Hashable]:
    """The path from the root, after repeatedly joining the smallest symbol to its right."""
    paths = [""] * len(sequence)
    sizes = [sort_key(symbol) for symbol in sequence]
    members = [[i] for i in range(len(sequence))]
    while len(members) > 1:
        left = sizes.index(min(sizes[:-1]))
        for side, group in zip("LR", members[left : left + 2], strict=True):
            for i in group:
                paths[i] = side + paths[i]
        members[left + 1] += members[left]
        del members[left], sizes[left]
    return paths


def bag_of_words(sequence: Sequence[Any]) -> Sequence[Hashable]:
    return ("any",) * len(sequence)


SCHEMES: dict[str, Scheme] = {
    "left-to-right": left_to_right,
    "right-to-left": right_to_left,
    "bidirectional": bidirectional,
    "wickel": wickel,
    "tree": tree,
    "bag-of-words": bag_of_words,
}
# These look at a sequence's length alone.
BY_PLACE = ("left-to-right", "right-to-left", "bidirectional", "bag-of-words")
ALIASES = {
    "ltr": "left-to-right",
    "rtl": "right-to-left",
    "bi": "bidirectional",
    "bow": "bag-of-words",
}


def canonical(roles: Roles) -> Roles:
    """A scheme's full name. A function or None stands for itself."""
    if roles is None or callable(roles):
        return roles
    name = ALIASES.get(roles.lower(), roles.lower()) if isinstance(roles, str) else None
    if name not in SCHEMES:
        raise ValueError(
            f"roles must be one of {', '.join([*SCHEMES, *ALIASES])}, a function or None; "
            f"got {roles!r:.80}"
        )
    return name
