"""Which column of a table holds the sequences, and which hold the states."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from discover.readers.printed import NUMBER, count_numbers, number_words
from discover.readers.text import Reading

SEQUENCE_NAMES = ["sequence", "input_seq", "sequences", "seq", "symbols", "tokens", "input"]
SEQUENCE_NAMES += ["text", "sentence"]
STATE_NAME = re.compile(r"(encoding|state|vector|embedding|hidden(_state)?)s?")
INDEX_NAME = re.compile(r"|unnamed: ?\d+|index|idx|id|row|#|level_0")
NOT_A_STATE = re.compile(
    r"(.*[_. ])?(label|target|class|id|mask|loss|score|length|len|weight|(log)?prob|accuracy|"
    r"perplexity|ppl|entropy|surprisal|confidence|split|fold|seed|step|epoch|layer)s?([_. ].*)?"
)


@dataclass(frozen=True)
class Column:
    """What most of a column's fields are. One faulty field must not change that."""

    place: int
    name: str | None
    is_number: bool
    is_vector: bool
    is_whole: bool  # Its numbers may be symbols, labels or an index.
    may_be_labels: bool
    counts_up: bool
    signs: frozenset[bool]  # Of each number, whether it is negative

    @classmethod
    def of(cls, place: int, name: str | None, fields: list[str]) -> "Column":
        counts = [(count_numbers(field), len(number_words(field))) for field in fields]
        numbers = [w for field in fields for w in number_words(field) if NUMBER.fullmatch(w)]
        is_number = 2 * counts.count((1, 1)) > len(fields)
        is_whole = all(re.fullmatch(r"[-+−]?\d+([.,]0*)?", number) for number in numbers)
        return cls(
            place,
            name,
            is_number=is_number,
            is_vector=2 * sum(found > 1 and 2 * found > of for found, of in counts) > len(fields),
            is_whole=is_whole,
            may_be_labels=is_number and is_whole and len(set(fields)) > 1,
            counts_up=any(fields == [str(n + i) for i in range(len(fields))] for n in (0, 1)),
            signs=frozenset(number[0] in "-−" for number in numbers),
        )

    @property
    def key(self) -> str:
        return (self.name or "").lower()

    @property
    def family(self) -> str:
        """d0, d1 and d2 are of one family. So are all columns that have no names."""
        return re.sub(r"\d+", "0", self.key)

    def __str__(self) -> str:
        return f"column {self.place + 1}" + (f" ({self.name})" if self.name else "")


def named_columns(columns: Sequence[Column], choice: str | None, option: str) -> list[Column]:
    """By names, patterns such as d*, numbers from 1, or ranges such as 3-10. A name comes first."""
    chosen = []
    for piece in map(str.strip, choice.split(",") if choice else ()):
        found = [c for c in columns if c.name == piece]
        found = found or [c for c in columns if c.name and fnmatchcase(c.name, piece)]
        if not found and (ends := re.fullmatch(r"(\d+)(?:-(\d+))?", piece)):
            found = [c for c in columns if int(ends[1]) <= c.place + 1 <= int(ends[2] or ends[1])]
        if not found:
            raise ValueError(f"{option} {piece}: there is no such column")
        chosen += found
    return list(dict.fromkeys(chosen))


def _sequence_column(columns: Sequence[Column]) -> Column:
    named = [column for name in SEQUENCE_NAMES for column in columns if column.key == name]
    if named := [column for column in named if not column.is_number] or named:  # Not a count
        return named[0]
    texts = [c for c in columns if not c.is_number and (c.is_whole or not c.is_vector)]
    texts = [c for c in texts if not (c.is_vector and c is columns[-1])] or texts
    others = [c for c in texts if INDEX_NAME.fullmatch(c.key) or NOT_A_STATE.fullmatch(c.key)]
    texts = [c for c in texts if c.name is None or c not in others] or texts
    if not texts and not columns[0].is_whole and not columns[0].is_vector:
        raise ValueError("every column holds numbers, and none the sequences")
    texts = texts or [c for c in columns if c.is_whole and c.family == columns[0].family]
    if len(texts) > 1:
        raise ValueError(
            f"{texts[0]} and {texts[1]} could both be the sequences. If each holds one symbol, "
            "join them into one column. If not, give --sequence-column"
        )
    return (texts or columns)[0]


def _state_columns(columns: Sequence[Column]) -> tuple[list[Column], list[Column]]:
    """Give the states' columns, and any that leave a doubt."""
    if len(named := [c for c in columns if STATE_NAME.fullmatch(c.key) and c.is_vector]) == 1:
        return named, []
    labels = [c for c in columns if NOT_A_STATE.fullmatch(c.key) and (c.is_whole or c.is_vector)]
    numeric = [c for c in columns if (c.is_number or c.is_vector) and c not in labels]
    if not numeric:
        raise ValueError("found no column of numbers that could be the states")
    fractional = [column for column in numeric if not column.is_whole]
    family = Counter(column.family for column in fractional or numeric).most_common(1)[0][0]
    states = [column for column in columns if column.family == family]  # A faulty one too
    if family and len(states) > 1:
        numbers = {column: list(map(int, re.findall(r"\d+", column.key))) for column in states}
        varying = sum(len(set(alike)) > 1 for alike in zip(*numbers.values(), strict=True))
        doubts = [c for c in fractional if c.family != family] + states[-1:] * (varying > 1)
        suspects = [states[0], states[-1]] if family == "0" else []  # pandas made up these names.
        states.sort(key=numbers.__getitem__)  # Two files must agree, though one has d10 before d2.
    elif packed := [column for column in fractional or numeric if column.is_vector]:
        return packed[:1], [column for column in fractional or packed if column is not packed[0]]
    else:
        places = [column.place for column in numeric if column.is_number]
        between = [column for column in columns if places[0] <= column.place <= places[-1]]
        states = [c for c in between if not c.is_number or c in numeric]
        doubts = _words_that_stand_apart(states)
        suspects = states if states[0].name else [states[0], states[-1]]
    doubts += [c for c in suspects if fractional and c.may_be_labels]
    return states, doubts + [column for column in states if column.is_vector]


def _words_that_stand_apart(states: Sequence[Column]) -> list[Column]:
    """Beside x and y, alone, or with signs of its own, a word is seldom a dimension's name."""
    words = [c for c in states if len(c.key) > 2 and c.family == c.key]
    words = [column for column in words if not STATE_NAME.match(column.key)]
    all_are_odd = len(states) == 1 or any(len(column.key) == 1 for column in states)
    signs = Counter(column.signs for column in states).most_common(1)[0][0]
    return [c for c in words if all_are_odd or NOT_A_STATE.fullmatch(c.key) or c.signs != signs]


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
    if not states:
        states, doubts = _state_columns([column for column in free if column is not sequence])
        for column in doubts:
            raise ValueError(
                f"cannot tell whether {column} is a dimension of the states: give --state-columns"
            )
    return sequence, states
