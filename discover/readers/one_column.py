"""A file of sequences or of roles: bare lines, or one column as pandas or R saves it."""

import re
from pathlib import Path

from discover.readers.columns import INDEX_NAME, SEQUENCE_NAMES
from discover.readers.printed import as_text
from discover.readers.text import Reading, is_json, read_fields, read_json_lines, read_text

WITH_AN_INDEX = re.compile(r'(?:(\d+)(?=[,;\t])|"(\d+)"(?=[,;\t]| "))(.).+')
WRAPPED = re.compile(r'"(?! )([^"]|["\\]")*"')
# A comma between two words, which is in no printed list
SECOND_COLUMN = re.compile(r'\t|^[^\[(]*\S[,;]\S|[\])"][,;][^\])\s]*$')
SPACED = re.compile(r"(^| )\w+ | \w+($| )|\]")
HEADER = re.compile(rf"{'|'.join(SEQUENCE_NAMES)}|roles?|0|x|V1", re.IGNORECASE)


def read_column(path: Path, reading: Reading, count: int) -> dict[int, str]:
    """Give each row's text by its line. One more than `count` may be a header."""
    text = read_text(path, reading)
    lines = {n: line.strip() for n, line in enumerate(text.split("\n"), start=1) if line.strip()}
    rows = list(lines.values())
    several = ValueError(f"{path} seems to have several columns: keep the one with the symbols")
    if is_json(text):
        records = read_json_lines(path, text)
        keys = {key for row in records.values() for key in row if not INDEX_NAME.fullmatch(key)}
        if len(keys) != 1:
            raise several
        return {n: as_text(record.get(*keys)) for n, record in records.items()}
    numbered = list(filter(None, map(WITH_AN_INDEX.fullmatch, rows[1:])))
    index = [int(found[1] or found[2]) for found in numbered]
    if len(set(index)) == len(rows) - 1 > 1:
        frame = read_fields(path, text, numbered[0][3])
        if frame.shape[1] == 2 and frame[1].str.contains(r"[\s\[(,]").any():
            return dict(frame[1][frame[0].str.isdecimal()])  # A header has no number.
        if frame.shape[1] == 2 or index == sorted(index):
            raise ValueError(f"{path}: each line begins with a number, which may be an index")
    if all(WRAPPED.fullmatch(line) or not re.search('[",\\t;]', line) for line in rows):
        lines = {n: re.sub(r'^"|"$|["\\](")', r"\1", line) for n, line in lines.items()}
    elif all(re.fullmatch(r'("[^" ]+"[ ,\t]?)+', line) for line in rows):
        lines = {n: " ".join(line.split('"')[1::2]) for n, line in lines.items()}
    elif all(map(SECOND_COLUMN.search, rows)) and any(map(SPACED.search, rows)):
        raise several
    if len(lines) == count + 1 and HEADER.fullmatch(lines[min(lines)]):
        del lines[min(lines)]
    return lines
