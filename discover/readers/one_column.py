"""A file of sequences or of roles: bare lines, JSON, or one column as pandas or R saves it."""

import re
from pathlib import Path

from discover.readers.columns import INDEX_NAME, SEQUENCE_NAMES
from discover.readers.printed import as_text
from discover.readers.text import JSON_START, Reading, read_json, read_text

INDEX = re.compile(r'(\d+)[,;\t]|"(\d+)"(?:[,;\t]| (?="))')
WRAPPED = re.compile(r'"(?! )([^"]|["\\]")*"')
# A tab, or a comma between two words, which is in no printed list
SECOND_COLUMN = re.compile(r'\t|^[^\[(]*\S[,;]\S|[\])"][,;][^\])\s]*$')
SPACED = re.compile(r"(^| )\w+ | \w+($| )|\]")
HEADER = re.compile(rf"{'|'.join(SEQUENCE_NAMES)}|roles?|0|x|V1", re.IGNORECASE)


def _values(row: object) -> list[object]:
    if not isinstance(row, dict):
        return [row]
    return [value for name, value in row.items() if not INDEX_NAME.fullmatch(name)]


def read_column(path: Path, reading: Reading, count: int) -> dict[int, str]:
    """Give each row's text by its line. One more than `count` may be a header."""
    text = read_text(path, reading)
    several = ValueError(f"{path} seems to have several columns: keep one, a row to a line")
    if JSON_START.match(text) or ".json" in path.suffixes:
        rows = {line: _values(row) for line, row in read_json(path, text).items()}
        if any(len(row) != 1 for row in rows.values()):
            raise several
        return {line: as_text(value) for line, (value,) in rows.items()}
    lines = {n: line.strip() for n, line in enumerate(text.split("\n"), start=1) if line.strip()}
    indexed = {n: found for n, line in lines.items() if (found := INDEX.match(line))}
    if len({found[0] for found in indexed.values()}) == count >= len(lines) - 1 > 1:
        lines = {n: found.string[found.end() :] for n, found in indexed.items()}
        if not any(map(SPACED.search, lines.values())):
            raise ValueError(f"{path}: each line begins with a number, which may be an index")
    if all(WRAPPED.fullmatch(line) or not re.search('[",\\t;]', line) for line in lines.values()):
        lines = {n: re.sub(r'^"|"$|["\\](")', r"\1", line) for n, line in lines.items()}
    elif all(re.fullmatch(r'("[^" ]+"[ ,\t]?)+', line) for line in lines.values()):
        lines = {n: " ".join(line.split('"')[1::2]) for n, line in lines.items()}
    elif all(map(SECOND_COLUMN.search, lines.values())) and any(map(SPACED.search, lines.values())):
        raise several
    if len(lines) == count + 1 and HEADER.fullmatch(lines[min(lines)]):
        del lines[min(lines)]
    return lines
