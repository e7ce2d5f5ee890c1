"""Which column of a table holds the sequences, and which hold the states."""

import re
from collections import Counter
from dataclasses import dataclass

from discover.readers.numbers import count_numbers, number_words
from discover.readers.text import Row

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
STATE_NAMES = ("encoding", "state", "states", "vector", "embedding", "hidden")
INDEX_NAME = re.compile(r"|unnamed: ?\d+|index|idx|id|row|#|level_0")
SAMPLE = 200  # Rows that decide the layout. Every row is then held to it.


@dataclass(frozen=True)
class Column:
    """What most of a column's fields are. One faulty field must not change that."""

    place: int
    name: str | None
    number: bool
    vector: bool
    whole: bool  # Digits alone: these may be symbols, labels or an index


def spread(rows: list[Row]) -> list[Row]:
    return rows[:: max(1, len(rows) // SAMPLE)]


def counts_up(fields: list[str]) -> bool:
    return any(fields == [str(start + i) for i in range(len(fields))] for start in (0, 1))


def _described(header: list[str] | None, body: list[Row]) -> list[Column]:
    """All but the empty columns, the index and the authors' targets."""
    columns = []
    sample = spread(body)
    for place in range(len(body[0].fields)):
        name = header[place] if header else None
        if name is None:
            is_index = (
                place == 0 and len(body[0].fields) > 2 and counts_up([r.fields[0] for r in body])
            )
        else:
            is_index = bool(INDEX_NAME.fullmatch(name))
        if is_index or name == "target_seq" or not any(row.fields[place] for row in body):
            continue
        fields = [row.fields[place] for row in sample]
        counts = [(count_numbers(field), len(number_words(field))) for field in fields]
        votes = (
            counts.count((1, 1)),
            sum(numbers > 1 and 2 * numbers > words for numbers, words in counts),
            sum(bool(re.fullmatch(r"[\d ]+|[\[(][\d, ]+[\])]", field)) for field in fields),
        )
        columns.append(Column(place, name, *(2 * vote > len(fields) for vote in votes)))
    return columns


def _sequence_column(columns: list[Column]) -> Column:
    if named := [column for name in SEQUENCE_NAMES for column in columns if column.name == name]:
        return named[0]
    texts = [c for c in columns if not c.number and (c.whole or not c.vector)]
    texts = [column for column in texts if not (column.vector and column is columns[-1])] or texts
    if len(texts) > 1:
        raise ValueError(
            f"columns {texts[0].place + 1} and {texts[1].place + 1} could both be the sequences. "
            "Name the right one 'sequence' in a header"
        )
    if not texts and not columns[0].whole:
        raise ValueError("every column holds numbers, and none the sequences")
    return (texts or columns)[0]


def _state_columns(columns: list[Column], sequence: Column) -> list[Column]:
    if len(named := [c for c in columns if c.name in STATE_NAMES and c.vector]) == 1:
        return named
    numeric = [column for column in columns if column.number or column.vector]
    if not numeric:
        raise ValueError("found no column of numbers")

    def stem(column: Column) -> str:
        return re.sub(r"\d+", "0", column.name or "")

    family, members = Counter(stem(column) for column in numeric).most_common(1)[0]
    fractional = [column for column in numeric if not column.whole]
    if family and members > 1:  # d0, d1, … with any that is mostly faulty, to report it.
        states = [column for column in columns if stem(column) == family]
        doubtful = [column for column in fractional if column not in states]
    elif packed := [c for c in fractional or numeric if c.vector]:
        states = packed[:1]
        doubtful = [c for c in fractional or packed if c is not packed[0]]
    else:
        places = [column.place for column in numeric if column.number]
        states = [
            c for c in columns if min(places, default=0) <= c.place <= max(places, default=-1)
        ]
        doubtful = [c for c in numeric if fractional and c.whole and c.place < sequence.place]
    if doubtful := doubtful or ([c for c in states if c.vector] if len(states) > 1 else []):
        raise ValueError(
            f"cannot tell whether column {doubtful[0].place + 1} is a dimension of the states. "
            "Remove it, or name the columns index, sequence, d0, d1 … or sequence, encoding"
        )
    return states


def choose_columns(header: list[str] | None, body: list[Row]) -> tuple[int, list[int]]:
    columns = _described(header, body)
    if len(columns) < 2:
        raise ValueError("found no column of sequences beside a column of numbers")
    sequence = _sequence_column(columns)
    states = _state_columns([column for column in columns if column is not sequence], sequence)
    return sequence.place, [column.place for column in states]
