"""Lines and fields of text files, as people and spreadsheets save them."""

import codecs
import csv
import re
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

MAX_TEXT_BYTES = 256 * 2**20
MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
# Tabs first and commas last: a file that has the first may use the last as text or as decimals.
DELIMITERS = ("\t", ";", ",", "|")


class Line(NamedTuple):
    number: int
    text: str


class Row(NamedTuple):
    number: int
    fields: list[str]


def _decoded(path: Path, data: bytes) -> str:
    encodings = [name for mark, name in MARKS.items() if data.startswith(mark)][:1]
    head = data[:2000]
    if not encodings and head.count(0) > len(head) // 4:
        encodings = ["utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"]
    for encoding in encodings or ("utf-8", "cp1252"):
        try:
            text = data.decode(encoding)
        except UnicodeError:
            continue
        if not re.search(r"[\x00-\x08]", text[:100_000]):
            return text
    raise ValueError(
        f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save a workbook as CSV, and "
        "states as .npy, .npz or .safetensors; pickles are never loaded"
    )


def read_lines(path: Path) -> list[Line]:
    """The lines that are not blank."""
    with path.open("rb") as file:
        too_large = path.stat().st_size > MAX_TEXT_BYTES
        data = b"" if too_large else file.read(MAX_TEXT_BYTES + 1)
    if too_large or len(data) > MAX_TEXT_BYTES:
        raise ValueError(
            f"{path} is over the limit of {MAX_TEXT_BYTES // 2**20} MiB for text: "
            "save the states as .npy, beside a text file of sequences"
        )
    # One spelling for each accented letter, or é would be two symbols.
    text = unicodedata.normalize("NFC", _decoded(path, data)).replace("\ufeff", "").rstrip("\x1a")
    lines = [Line(i, line) for i, line in enumerate(re.split(r"\r*\n|\r", text), 1) if line.strip()]
    if not lines:
        raise ValueError(f"{path} is empty")
    return lines


def split_fields(text: str, delimiter: str) -> list[str]:
    fields = text.split(delimiter)
    # A field that opens with a quotation mark and a space starts with that mark as a symbol.
    if '"' in text and not (delimiter == "\t" and text.startswith('" ')):
        with suppress(csv.Error):  # Not quoting, then, but a quotation mark among the symbols.
            fields = next(
                csv.reader(
                    [text.rstrip(" ")], delimiter=delimiter, strict=True, skipinitialspace=True
                )
            )
    return [field.strip() for field in fields]


def split_rows(lines: list[Line], delimiter: str) -> list[Row]:
    """Without the empty rows, and the empty fields on the right, that spreadsheets leave."""
    rows = [Row(line.number, split_fields(line.text, delimiter)) for line in lines]
    for row in rows:
        while row.fields and not row.fields[-1]:
            row.fields.pop()
    return [row for row in rows if row.fields]
