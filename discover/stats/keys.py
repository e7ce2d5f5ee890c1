"""What the keys of a mapping, a Series or a table say about its values."""

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from discover.runs.plain import plain

# A chart exported from a tracker has these columns beside each run's own.
CHART_BANDS = ("__MIN", "__MAX")
SOUND_WAYS = {
    "timestep|step|epoch|checkpoint|ckpt|snapshot|iteration|iter": (
        "the checkpoints of one run",
        "Give one value for each run, such as its last, keyed by seed. If they are tries at an "
        'item, key its rows by the item alone, and say over="items" and repeats=True',
    ),
    r"fold|kfold|cv|split(?=\d+_test)": (
        "folds, which share their training data",
        'Give each item\'s score from the fold that held it out, and say over="items"',
    ),
    "bootstrap|boot|resample|draw": (
        "resamples of one test set",
        'Give the items themselves, and say over="items". If the score is no mean, such as F1, '
        "add metric=f1: a function from the items' rows to a number",
    ),
}
ITEMS = ("item", "question", "example", "problem", "doc", "document", "sentence", "instance")
NO_SCORES = re.compile(
    r"(y_)?(label|target|gold|true|truth|reference|pred|predicted|prediction)s?|y"
    r"|epoch|step|seed|fold|(\w+_)?id"
)
RUN = re.compile(r"(?<![a-z])(?:seed|run)\W?_?\d+", re.IGNORECASE)
NO_UNIT = ("", "id", "idx", "index", "key", "name", "unnamed: 0")


def unit_named(name: object) -> str:
    """Return what an index of this name counts, if it says: "passage" for `passage_id`."""
    if not isinstance(name, str):
        return ""
    words = re.sub(r"[_ ](id|idx|index|hash|name|key)$", "", name.strip().lower())
    return "" if words in NO_UNIT else words.replace("_", " ")


def names_items(unit: str) -> bool:
    return unit.rpartition(" ")[2] in ITEMS


def plural(noun: str) -> str:
    if noun.endswith(("ss", "x", "ch", "sh")) and not noun.endswith("epoch"):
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


def refuse_dependent_units(arm: str, name: object, keys: Iterable[Hashable] = ()) -> None:
    """Refuse values whose index, or whose every key, names something that is not independent."""
    for words, (what, sound_way) in SOUND_WAYS.items():
        is_named = re.search(f"(?<![a-z])({words})s?( (number|num|no|sample))?$", unit_named(name))
        numbered = re.compile(rf"(?<![a-z])({words})\W?_?\d+", re.IGNORECASE)
        if is_named or _are_all_numbered(keys, numbered):
            raise ValueError(
                f"the values of {arm} are named as {what}, and those are not independent "
                f"evidence. {sound_way}. If they are independent runs, key them by seed"
            )


def _are_all_numbered(keys: Iterable[Hashable], numbered: re.Pattern[str]) -> bool:
    """Return whether the keys count steps of one run, as "fold 1" and "fold 2" do."""
    numbers, runs = set(), set()
    for key in keys:
        if not (isinstance(key, str) and (found := list(numbered.finditer(key)))):
            return False
        number = tuple(match[0] for match in found)
        if number in numbers:
            return False
        numbers.add(number)
        runs.update(RUN.findall(key))
    return len(numbers) > 1 >= len(runs)


def refuse_columns_that_are_no_seeds(arm: str, columns: Any) -> None:
    refuse_dependent_units(arm, columns.name, columns)
    for column in columns:
        if NO_SCORES.fullmatch(str(column).lower()):
            raise ValueError(
                f"{arm} has the column {column!r}, but a table's columns are taken for seeds. Give "
                "the column of scores alone, such as rows.label == rows.predicted, or add "
                "metric=f1: a function from the rows to a number"
            )


def refuse_seeds_in_the_key(arm: str, index: Any) -> None:
    """To average over seeds, or to cluster them by item, would hide how much the seeds differ."""
    for name in index.names if index.nlevels > 1 else ():
        if "seed" in unit_named(name) and 1 < len(index.unique(name)) < len(index):
            for other in index.names:
                refuse_dependent_units(arm, other)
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
                "values that share one may not be independent. If they are tries at one item, key "
                "them by the item alone, and say repeats=True. If they are different items and the "
                f"claim is about just these {len(set(values)):,}, say clusters=a.index. If it is "
                f"about others like them, say clusters={repr(name) if name else '[…]'}. Each of "
                'those goes with over="items"'
            )
