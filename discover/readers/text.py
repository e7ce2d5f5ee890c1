"""Text files: their lines, or their fields as pandas reads them."""

import io
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

import chardet
import pandas as pd

MAX_TEXT_BYTES = 512 * 2**20
MAX_FIELDS = 2**27
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "gb18030", "cp932", "cp949"),
)
# Tabs first and commas last: a file that has the first may use the last as text or as decimals.
DELIMITERS = ("\t", ";", ",", "|", " ")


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
    with path.open("rb") as file:
        data = b"" if path.stat().st_size > MAX_TEXT_BYTES else file.read(MAX_TEXT_BYTES + 1)
    if max(path.stat().st_size, len(data)) > MAX_TEXT_BYTES:
        raise ValueError(
            f"{path} is over the limit of {MAX_TEXT_BYTES // 2**20} MiB for text: "
            "save it as Parquet, or the states as .npy beside a text file of sequences"
        )
    encoding = (
        reading.encoding
        or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"]
    )
    try:
        text = data.decode(encoding or "ascii")
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"{path} is not text that can be read ({error}): give its --encoding"
        ) from None
    if not encoding or "\0" in text:
        raise ValueError(f"{path} is not text. Save a workbook as CSV; pickles are never loaded")
    if not encoding.lower().startswith(("ascii", "utf")):
        reading.notes.append(f"{path}: read as {encoding}. If that is wrong, give --encoding")
    # One spelling for each accented letter, or é would be two symbols.
    text = unicodedata.normalize("NFC", text).replace("\ufeff", "").rstrip("\x1a")
    if not text.strip():
        raise ValueError(f"{path} is empty")
    return re.sub(r"\r+\n?", "\n", text)


def read_lines(path: Path, reading: Reading) -> dict[int, str]:
    """The lines that are not blank, by number."""
    lines = enumerate(read_text(path, reading).split("\n"), start=1)
    return {number: line.strip() for number, line in lines if line.strip()}


def _with_stray_quotes_quoted(text: str, delimiter: str) -> str:
    """A quotation mark may be a symbol, or open a speech. pandas would read on to the next one."""
    d = re.escape(delimiter)
    inside = '[^"\t]*' if delimiter == "\t" else '[^"]*'
    opening = '"(?! )' if delimiter == "\t" else '"'
    quoted = rf'{opening}{inside}(?:""{inside})*" *(?={d}|$)'
    fields = re.compile(rf'(?:^|(?<={d})) *(?:{quoted}|(?P<stray>"[^{d}\n]*))', re.MULTILINE)
    return fields.sub(
        lambda m: '"{}"'.format(m["stray"].replace('"', '""')) if m["stray"] else m[0], text
    )


def read_fields(path: Path, text: str, delimiter: str) -> pd.DataFrame:
    """Every field as text, indexed by line number, without empty rows or empty last columns."""
    counts = [line.count(delimiter) for line in re.sub(r'"[^"\n]*"', "", text).split("\n")]
    width = max(counts) + 9  # A row may go on after a field of several lines.
    if width * len(counts) > MAX_FIELDS:
        raise ValueError(f"{path} is over the limit of {MAX_FIELDS:,} fields")
    text = _with_stray_quotes_quoted(text, delimiter) if '"' in text else text
    try:
        frame = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=delimiter,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise ValueError(f"{path}: {str(error).strip()}") from None
    fields = frame.to_numpy()
    spans = [1 + "".join(row).count("\n") for row in fields]
    frame.index = pd.Series([1, *spans[:-1]]).cumsum()
    is_filled = fields != ""
    return frame.iloc[is_filled.any(1), : is_filled.any(0).nonzero()[0].max(initial=0) + 1]
