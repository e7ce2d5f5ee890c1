"""Which column of a table holds the sequences, and which hold the states."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from statistics import mode

from discover.readers.printed import NUMBER, number_words

SEQUENCE_NAMES = ["sequence", "sequences", "seq", "input_seq", "input", "symbols", "tokens"]
SEQUENCE_NAMES += ["sentence", "text"]
INDEX_NAME = re.compile(r"unnamed: ?\d+|index|idx|id|row|#|level_0", re.IGNORECASE)
# Whole numbers under such a name are no candidate for the states.
NO_STATE = re.compile(r"(.*[_. ])?(id|mask|label|target|target_seq|sequence|level_\d+)s?|unnamed.*")
ALONE = re.compile(r"(.*\d|encoding|state)?")  # The name of a state of one dimension


@dataclass(frozen=True)
class Column:
    place: int
    name: str
    width: int  # How many numbers most of its fields hold. One faulty field must not change that.
    has_fractions: bool

    @classmethod
    def of(cls, place: int, name: str, sample: list[str]) -> "Column":
        rows = [words if NUMBER.match(words[0]) else [] for words in map(number_words, sample)]
        widths, numbers = list(map(len, rows)), " ".join(map(" ".join, rows))
        width = mode(widths) if 2 * widths.count(mode(widths)) > len(widths) else 0
        return cls(place, name, width, bool(width and re.search(r"[.,]0*[1-9]|e-", numbers)))

    @property
    def is_an_id(self) -> bool:
        is_an_index = self.place == 0 and self.width == 1 and not self.name
        return not self.has_fractions and (
            is_an_index or bool(NO_STATE.fullmatch(self.name.lower()))
        )

    def __str__(self) -> str:
        return f"column {self.place + 1}" + (f" ({self.name})" if self.name else "")


def span(columns: Sequence[Column]) -> str:
    return " to ".join(map(str, dict.fromkeys([columns[0], columns[-1]])))


def named_columns(columns: Sequence[Column], choice: str | None, option: str) -> list[Column]:
    """Find them by names, patterns such as d*, numbers from 1, or ranges such as 3-10."""
    chosen = []
    for piece in map(str.strip, choice.split(",") if choice else ()):
        found = [c for c in columns if c.name == piece]
        found = found or [c for c in columns if fnmatchcase(c.name.lower(), piece.lower())]
        if not found and (ends := re.fullmatch(r"(\d+)(?:-(\d+))?", piece)):
            if int(ends[1]) == 0 or {*ends.groups()} <= {column.name for column in columns}:
                raise ValueError(
                    f"{option} {piece}: a range counts places from 1, and these could be names. "
                    "List the names, or give a pattern such as '[0-9]*'"
                )
            found = [c for c in columns if int(ends[1]) <= c.place + 1 <= int(ends[2] or ends[1])]
        if not found:
            raise ValueError(f"{option} {piece}: there is no such column")
        chosen += found
    return list(dict.fromkeys(chosen))


def sequence_column(columns: Sequence[Column], choice: str | None) -> Column:
    """Give the one that the user or the header names, or else the only one that could be it."""
    first, *others = columns
    is_tpdn = not any(column.name for column in columns) and (
        (len(others) == 1 and first.has_fractions <= others[0].has_fractions)
        or (first.width != 1 and any(column.has_fractions for column in others[:1]))
    )
    possible = [c for c in columns if not (c.has_fractions and c.name.isdecimal())]
    named = [column for column in columns if column.name.lower() in SEQUENCE_NAMES]
    found = (
        named_columns(possible, choice, "--sequence-column")
        or [column for column in named if column.name.lower() == "sequence"]
        or [column for column in named if column.width != 1]  # `tokens` may be a count.
        or named
        or ([first] if is_tpdn else [])
        or [c for c in columns if not (c.has_fractions or c.is_an_id)]
    )
    if len(found) != 1:
        candidates = ", ".join(str(c) for c in (found or columns)[:50] if not c.has_fractions)
        raise ValueError(
            f"cannot tell which column holds the sequences: {candidates or 'none seems to'}. "
            "Name it `sequence` in a header, or give --sequence-column"
        )
    return found[0]


def state_columns(columns: Sequence[Column]) -> list[Column]:
    """Give the numbered columns, or the column of vectors, if nothing else could be the states."""
    free = [column for column in columns if not column.is_an_id]
    families = defaultdict(list)
    for column in (column for column in free if column.width < 2):
        families[re.sub(r"\d+(?=\D*$)", "#", column.name.lower())].append(column)
    candidates = [own for name, own in families.items() if "#" in name and len(own) > 1]
    candidates += [[c] for c in free if c.width > 1 or (len(free) == 1 and ALONE.fullmatch(c.name))]
    taken = {column for own in candidates for column in own}
    others = [column for column in free if column.width and column not in taken]
    if len(candidates) == 1:
        (found,) = candidates
        # Numbered scores, or token ids, may stand beside dimensions that words name.
        size = max(len(found), found[0].width) if any(c.has_fractions for c in found) else 1
        if size > 2 * sum(column.has_fractions for column in others):
            return sorted(found, key=lambda column: [*map(int, re.findall(r"\d+", column.name))])
    listed = "; ".join([*map(span, candidates), *map(str, others)][:50]) or "none holds numbers"
    raise ValueError(
        f"cannot tell which columns hold the states: {listed}. "
        "Give --state-columns, with names such as x,y,z or 'd*', or numbers such as 3-770"
    )
