"""Text files: their lines, or their fields as pandas reads them."""

import io
import json
import re
import unicodedata
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import chardet
import pandas as pd
from pandas.io.common import get_handle

MAX_TEXT_BYTES = 512 * 2**20
MAX_FIELDS = 2**27
# Among code pages a guess is often wrong, so the others need --encoding.
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
# Tabs first and commas last: a file that has the first may use the last as text or as decimals.
DELIMITERS = ("\t", ";", ",", "|", " ")
JSON_ARRAY = re.compile(r'\s*\[\s*\{\s*"[^"\n]*"\s*:')
_detect = partial(chardet.detect, include_encodings=ENCODINGS)


@dataclass(frozen=True)
class Reading:
    """What the user has settled about their files, and notes on what was taken for what."""

    encoding: str | None = None
    sequences: Path | None = None
    key: str | None = None
    sequence_column: str | None = None
    state_columns: str | None = None
    role_columns: str | None = None
    notes: list[str] = field(default_factory=list)


def read_text(path: Path, reading: Reading) -> str:
    try:
        with get_handle(path, "rb", compression="infer", is_text=False) as opened:
            is_small = path.stat().st_size <= MAX_TEXT_BYTES
            data = opened.handle.read(MAX_TEXT_BYTES + 1) if is_small else b""
    except Exception as error:  # Each kind of archive raises its own.
        raise ValueError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}") from None
    if max(path.stat().st_size, len(data)) > MAX_TEXT_BYTES:
        raise ValueError(f"{path} is over the limit of 512 MiB for text: save it as Parquet")
    encoding = reading.encoding or _detect(data, max_bytes=len(data) + 1)["encoding"] or "ascii"
    try:
        text = data.decode(encoding).replace("\ufeff", "").rstrip("\x1a")
    except (UnicodeError, LookupError):
        text = "\0"
    is_a_guess = not reading.encoding and not encoding.lower().startswith(("ascii", "utf"))
    if "\0" in text or (is_a_guess and _is_garbled(text)):
        raise ValueError(
            f"{path} is not text in {reading.encoding or 'UTF-8, UTF-16 or Windows-1252'}: give "
            "its --encoding, such as cp1251. Save a workbook as CSV. Pickles are never loaded"
        )
    if is_a_guess:
        reading.notes.append(f"{path}: read as {encoding}. If that is wrong, give --encoding")
    if not text.strip():
        raise ValueError(f"{path} is empty")
    # Where lines end in a bare newline, a carriage return is somebody's text.
    return re.sub(r"\r+\n?", "\n", text) if re.match(r"[^\n]*\r", text) else text


def _is_garbled(text: str) -> bool:
    """No Western language has its accented letters mostly in rows of three."""
    runs = list(map(len, re.findall(r"[^\0-\x7f]+", text)))
    return 2 * sum(run for run in runs if run > 2) > sum(runs)


def composed(text: str) -> str:
    """With one spelling for each accented letter, or é would be two symbols."""
    return unicodedata.normalize("NFC", text)


def is_json(text: str) -> bool:
    return bool(re.match(r'\s*\{\s*"[^\n]*\}\s*(\n|$)', text) or JSON_ARRAY.match(text))


def read_json_lines(path: Path, text: str) -> dict[int, dict[str, Any]]:
    """By line number. The objects of one JSON array count as a line each."""
    if JSON_ARRAY.match(text):
        try:
            return dict(enumerate(map(dict, json.loads(text)), start=1))
        except (TypeError, ValueError, RecursionError) as error:
            raise ValueError(f"{path} is not one JSON array of objects: {error}") from None
    records: dict[int, dict[str, Any]] = {}
    for number, line in enumerate(text.split("\n"), start=1):
        try:
            records |= {number: dict(json.loads(line))} if line.strip() else {}
        except (TypeError, ValueError, RecursionError):
            raise ValueError(f"{path}, line {number}: expected one JSON object a line") from None
    return records


def delimiters(text: str) -> list[str]:
    """Those that it may have. Only R separates fields by spaces, and it quotes its header."""
    return [mark for mark in DELIMITERS if mark in text and (mark != " " or text[0] == '"')]


def _with_stray_quotes_quoted(text: str, delimiter: str, as_it_is: bool) -> str:
    """A quotation mark may be a symbol, or open a speech. pandas would read on to the next one."""
    d = re.escape(delimiter)
    insides = ['[^"]*'] if delimiter != "\t" else ['[^"\t]*', *['[^"\n]*'] * as_it_is]
    opening = '"(?! )' if delimiter == "\t" and not as_it_is else '"'
    quoted = "|".join(rf'{opening}{one}(?:""{one})*" *(?={d}|\r?$)' for one in insides)
    fields = re.compile(rf'(?:^|(?<={d})) *(?:{quoted}|(?P<stray>"[^{d}\r\n]*))', re.MULTILINE)
    return fields.sub(
        lambda m: '"{}"'.format(m["stray"].replace('"', '""')) if m["stray"] else m[0].strip(" "),
        text,
    )


def read_fields(path: Path, text: str, delimiter: str, as_it_is: bool = False) -> pd.DataFrame:
    """Every field as text, indexed by line number, without empty rows or empty last columns.

    Spaces after a delimiter are skipped, unless the text is to stay `as_it_is`.
    """
    if text.startswith('"') and re.search(r'\\"[^,;\t\n]', text):  # As R escapes a quotation mark
        text = text.replace('\\"', '""')
    counts = [line.count(delimiter) for line in re.sub(r'"[^"\n]*"', "", text).split("\n")]
    width = max(counts) + 9  # A row may go on after a field of several lines.
    if width * len(counts) > MAX_FIELDS:
        raise ValueError(f"{path} is over the limit of {MAX_FIELDS:,} fields")
    text = _with_stray_quotes_quoted(text, delimiter, as_it_is) if '"' in text else text
    try:
        frame = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=delimiter,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=not as_it_is,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise ValueError(f"{path}: {str(error).strip()}") from None
    fields = frame.to_numpy()
    spans = [1 + "".join(row).count("\n") for row in fields]
    frame.index = pd.Series([1, *spans[:-1]]).cumsum()
    is_filled = fields != ""
    return frame.iloc[is_filled.any(1), : is_filled.any(0).nonzero()[0].max(initial=0) + 1]
