"""Which column of a table holds the sequences, and which hold the states."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from discover.readers.printed import NUMBER, count_numbers, number_words
from discover.readers.text import Reading

SEQUENCE_NAMES = (
    "sequence",
    "input_seq",
    "sequences",
    "seq",
    "symbols",
    "tokens",
    "input",
    "text",
    "sentence",
)
STATE_NAME = re.compile(r"(encoding|state|vector|embedding|hidden(_state)?)s?")
INDEX_NAME = re.compile(r"|unnamed: ?\d+|index|idx|id|row|#|level_0|__index_level_0__")
NOT_A_STATE = re.compile(
    r"(.*[_. ])?(label|target|class|id|mask|loss|score|length|len|weight|prob|"
    r"accuracy|split|fold|seed|step|epoch|layer)s?([_. ].*)?"
)


@dataclass(frozen=True)
class Column:
    """What most of a column's fields are. One faulty field must not change that."""

    place: int
    name: str | None
    is_number: bool
    is_vector: bool
    is_whole: bool  # Its numbers may be symbols, labels or an index.
    is_constant: bool
    counts_up: bool

    @classmethod
    def of(cls, place: int, name: str | None, fields: Sequence[str]) -> "Column":
        words = list(map(number_words, fields))
        counts = [
            (count_numbers(field), len(its)) for field, its in zip(fields, words, strict=True)
        ]
        numbers = [word for its in words for word in its if NUMBER.fullmatch(word)]
        return cls(
            place,
            name,
            is_number=2 * counts.count((1, 1)) > len(fields),
            is_vector=2 * sum(found > 1 and 2 * found > of for found, of in counts) > len(fields),
            is_whole=all(re.fullmatch(r"[-+−]?\d+([.,]0*)?", number) for number in numbers),
            is_constant=len(set(fields)) == 1,
            counts_up=counts_up(fields),
        )

    @property
    def key(self) -> str:
        return (self.name or "").lower()

    def __str__(self) -> str:
        return f"column {self.place + 1}" + (f" ({self.name})" if self.name else "")


def counts_up(fields: Sequence[str]) -> bool:
    return any(list(fields) == [str(start + i) for i in range(len(fields))] for start in (0, 1))


def named_columns(columns: Sequence[Column], choice: str | None, option: str) -> list[Column]:
    """By names, patterns such as d*, numbers from 1, or ranges such as 3-10. A name comes first."""
    chosen = []
    for piece in map(str.strip, choice.split(",") if choice else ()):
        found = [c for c in columns if c.name == piece] or [
            c for c in columns if c.name and fnmatchcase(c.name, piece)
        ]
        if not found and (ends := re.fullmatch(r"(\d+)(?:-(\d+))?", piece)):
            found = [c for c in columns if int(ends[1]) <= c.place + 1 <= int(ends[2] or ends[1])]
        if not found:
            raise ValueError(f"{option} {piece}: there is no such column")
        chosen += found
    return list(dict.fromkeys(chosen))


def _sequence_column(columns: Sequence[Column]) -> Column:
    def is_something_else(column: Column) -> bool:
        return bool(INDEX_NAME.fullmatch(column.key) or NOT_A_STATE.fullmatch(column.key))

    named = [column for name in SEQUENCE_NAMES for column in columns if column.key == name]
    if named := [column for column in named if not column.is_number] or named:  # Not a count
        return named[0]
    texts = [c for c in columns if not c.is_number and (c.is_whole or not c.is_vector)]
    texts = [c for c in texts if not (c.is_vector and c is columns[-1])] or texts
    texts = [c for c in texts if c.name is None or not is_something_else(c)] or texts
    if len(texts) > 1:
        doubt = f"{texts[0]} and {texts[1]} could both be the sequences"
    elif not texts and not columns[0].is_whole and not columns[0].is_vector:
        doubt = "every column holds numbers, and none the sequences"
    else:
        return (texts or columns)[0]
    raise ValueError(f"{doubt}: give --sequence-column")


def _stem(column: Column) -> str:
    return re.sub(r"\d+", "0", column.key)


def _may_be_labels(columns: Iterable[Column]) -> list[Column]:
    return [c for c in columns if c.is_number and c.is_whole and not c.is_constant]


def _guess(
    columns: Sequence[Column], numeric: Sequence[Column]
) -> tuple[list[Column], list[Column]]:
    """The states' columns, and any that leave a doubt."""
    fractional = [column for column in numeric if not column.is_whole]
    family = Counter(map(_stem, fractional or numeric)).most_common(1)[0][0]
    members = [column for column in columns if _stem(column) == family]
    if family and len(members) > 1:  # d0, d1, … with any that is mostly faulty, to report it
        doubts = [column for column in fractional if _stem(column) != family]
        numbers = zip(*(re.findall(r"\d+", column.key) for column in members), strict=True)
        has_layers = sum(len(set(alike)) > 1 for alike in numbers) > 1
        # Names that pandas made up vouch for nothing.
        ends = [members[0], members[-1]] if family == "0" and fractional else []
        # Two files of one network must agree, though one has d10 before d2.
        in_order = sorted(members, key=lambda c: list(map(int, re.findall(r"\d+", c.key))))
        return in_order, doubts + members[-1:] * has_layers + _may_be_labels(ends)
    if packed := [column for column in fractional or numeric if column.is_vector]:
        return packed[:1], [column for column in fractional or packed if column is not packed[0]]

    numeric = [column for column in numeric if column.is_number]
    between = (c for c in columns if numeric[0].place <= c.place <= numeric[-1].place)
    states = [column for column in between if column in numeric or not column.is_number]
    # Beside x and y, or alone, a word is seldom the name of a dimension.
    words_are_odd = len(states) == 1 or any(len(column.key) == 1 for column in states)
    odd = [
        c for c in states if len(c.key) > 2 and not STATE_NAME.match(c.key) and _stem(c) == c.key
    ]
    doubts = [c for c in odd if words_are_odd or NOT_A_STATE.fullmatch(c.key)]
    suspects = states if states[0].name else [states[0], states[-1]]
    return states, doubts + _may_be_labels(suspects if fractional else [])


def _state_columns(columns: Sequence[Column]) -> list[Column]:
    if len(named := [c for c in columns if STATE_NAME.fullmatch(c.key) and c.is_vector]) == 1:
        return named
    numeric = [column for column in columns if column.is_number or column.is_vector]
    numeric = [
        c for c in numeric if not (NOT_A_STATE.fullmatch(c.key) and (c.is_whole or c.is_vector))
    ]
    if not numeric:
        raise ValueError("found no column of numbers that could be the states")
    states, doubts = _guess(columns, numeric)
    for column in doubts + [c for c in states if c.is_vector and len(states) > 1]:
        raise ValueError(
            f"cannot tell whether {column} is a dimension of the states: give --state-columns"
        )
    return states


def choose_columns(columns: Sequence[Column], reading: Reading) -> tuple[Column, list[Column]]:
    def is_an_index(column: Column) -> bool:
        if column.name is None:
            return column.place == 0 and len(columns) > 2 and column.counts_up
        is_named_so = bool(INDEX_NAME.fullmatch(column.key)) and column.is_number
        return (is_named_so and column.is_whole) or column.key == "target_seq"

    states = named_columns(columns, reading.state_columns, "--state-columns")
    free = [column for column in columns if not is_an_index(column) and column not in states]
    if reading.sequence_column:
        sequence, *others = named_columns(columns, reading.sequence_column, "--sequence-column")
        if others or sequence in states:
            raise ValueError("--sequence-column must name one column, which is none of the states'")
    elif len(free) + bool(states) < 2:
        raise ValueError("found no column of sequences beside a column of numbers")
    else:
        sequence = _sequence_column(free)
    return sequence, states or _state_columns([column for column in free if column is not sequence])
