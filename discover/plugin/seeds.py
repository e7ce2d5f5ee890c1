"""Read a list of seeds, and continue one."""

import re
from collections import Counter
from collections.abc import KeysView, ValuesView
from typing import Any

from discover.runs.plain import plain

DEFAULT_SEEDS = "0,1,2,7,42"
MAX_SEEDS = 10_000


def parse_seeds(text: str) -> tuple[int, ...]:
    """Read comma-separated seeds and inclusive ranges."""
    seeds: list[int] = []
    for piece in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,10})(?:-([0-9]{1,10}))?\s*", piece)
        if not match:
            raise ValueError(f"{piece!r} is neither a seed such as 7 nor a range such as 100-119")
        first, last = int(match[1]), int(match[2] or match[1])
        if last < first:
            raise ValueError(f"the range {piece} runs backwards")
        # Generators that keep only the low 32 bits would take 2**32 for 0.
        if last >= 2**32:
            raise ValueError(f"the seed {last} is too large: seeds are below 2**32")
        if len(seeds) + last - first >= MAX_SEEDS:
            raise ValueError(f"that is more than {MAX_SEEDS} seeds")
        seeds += range(first, last + 1)
    _refuse_repeats(seeds)
    return tuple(seeds)


def continued(seeds: tuple[int, ...], count: int) -> tuple[int, ...]:
    """Return these seeds, and then the numbers after the largest, up to `count` in all."""
    after = ((max(seeds) + step) % 2**32 for step in range(1, count + 1))
    return (*seeds, *(seed for seed in after if seed not in seeds))[:count]


def own_seeds(value: Any) -> tuple[int, ...]:
    """Read a user's own fixture or parameter called `seeds`, if it is a list of seeds."""
    seeds = plain(list(value) if isinstance(value, range | KeysView | ValuesView) else value)
    if not isinstance(seeds, list) or not all(type(seed) is int for seed in seeds):
        return ()
    _refuse_repeats(seeds)
    return tuple(seeds)


def _refuse_repeats(seeds: list[int]) -> None:
    for seed, count in Counter(seeds).most_common(1):
        if count > 1:
            raise ValueError(f"the seed {seed} is repeated, and would count twice as evidence")
