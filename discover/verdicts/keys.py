"""What the keys of a mapping, a Series or a table say about its values."""

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from discover.plumbing.plain import plain

# A chart exported from a tracker has these columns beside each run's own.
CHART_BANDS = ("__MIN", "__MAX")
NO_UNIT = ("", "id", "idx", "index", "key", "name", "unnamed: 0")


def unit_named(name: object) -> str:
    """What an index of this name counts: "passage" for `passage_id`. Empty if it does not say."""
    if not isinstance(name, str):
        return ""
    words = re.sub(r"[_ ](id|idx|index|hash|name|key)$", "", name.strip().lower())
    return "" if words in NO_UNIT else words.replace("_", " ")


def plural(noun: str) -> str:
    if noun.endswith(("ss", "x", "ch", "sh")):
        return f"{noun}es"
    if re.search("[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    return noun if noun.endswith("s") else f"{noun}s"


def names_of(keys: Iterable[Hashable]) -> tuple[int | str, ...]:
    return tuple(name if type(name) is int else str(name) for name in map(plain, keys))


def refuse_chart_bands(arm: str, keys: Iterable[Hashable]) -> None:
    for key in keys:
        if isinstance(key, str) and key.endswith(CHART_BANDS):
            raise ValueError(
                f"{arm} has {key!r}, which in a tracker's chart export repeats a run and would "
                f"count as another: drop the columns that end in {' or '.join(CHART_BANDS)}"
            )


def refuse_seeds_in_the_key(arm: str, index: Any) -> None:
    """To average over seeds, or to cluster them by item, would hide how much the seeds differ."""
    for name in index.names if index.nlevels > 1 else ():
        if "seed" in unit_named(name) and 1 < len(index.unique(name)) < len(index):
            raise ValueError(
                f"{arm} has several values for each {name!r}, and those are not independent. Give "
                f'a table with a column for each seed, as .unstack({name!r}) does, and over="items"'
            )


def refuse_shared_parts(arm: str, keys: Sequence[Hashable], parts: Sequence[object]) -> None:
    """Values whose keys share a part, as those of one dataset do, are not independent."""
    tuples = [key for key in keys if isinstance(key, tuple)]
    for number, values in enumerate(zip(*tuples, strict=False)):
        if 1 < len(set(values)) < len(values):
            name = parts[number] if number < len(parts) else None
            part = repr(name) if name else f"part {number + 1} of their key"
            raise ValueError(
                f"{arm} has {len(values):,} values, but only {len(set(values)):,} of {part}, and "
                "values that share one are not independent. Average over the rest of the key "
                f'first, or say over="items" and clusters={repr(name) if name else "[…]"}. If '
                "they are distinct items of a few fixed tasks, say clusters=a.index instead"
            )
