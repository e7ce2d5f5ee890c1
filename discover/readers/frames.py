"""Any table as named columns of values. Nothing after this knows what its format was."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from discover.readers.layout import read_body
from discover.readers.text import MAX_FIELDS, Reading, composed, is_json, read_json_lines, read_text

ARROW_FORMATS = {".parquet": "parquet", ".pq": "parquet", ".feather": "ipc", ".arrow": "ipc"}
ROWS_PER_PIECE = 2048


@dataclass(frozen=True)
class Table:
    where: str  # The words that come before a row's number
    lines: Sequence[int]
    names: Sequence[str | None]  # None without a header
    pieces: Callable[[int], Iterable[Sequence[Any]]]  # Of a column. None is an empty field.

    def at(self, row: int) -> str:
        return f"{self.where} {self.lines[row]}"

    def values(self, place: int) -> Iterator[Any]:
        return chain.from_iterable(self.pieces(place))


def open_table(path: Path, reading: Reading, header_has: Sequence[str] = ()) -> Table:
    """A table of text has a header with one of these names. Any other may lack a header."""
    if path.is_dir() or path.suffix.lower() in ARROW_FORMATS:
        return _from_arrow(path)
    text = read_text(path, reading)
    if is_json(text) or (header_has and {".json", ".jsonl"} & {*path.suffixes}):
        records = read_json_lines(path, text)
        keys = list(dict.fromkeys(key for record in records.values() for key in record))
        if len(keys) * len(records) > MAX_FIELDS:
            raise ValueError(f"{path} is over the limit of {MAX_FIELDS:,} fields")
        columns = [[record.get(key) for record in records.values()] for key in keys]
        return Table(f"{path}, line", list(records), [*map(composed, keys)], lambda c: [columns[c]])
    frame, names = read_body(path, text, reading, header_has)
    fields = frame.to_numpy(copy=True)
    fields[fields == ""] = None
    return Table(f"{path}, line", frame.index.tolist(), names, lambda place: [fields[:, place]])


def _from_arrow(path: Path) -> Table:
    """A column is read a piece at a time: pyarrow takes several times its size for all of it."""
    from pyarrow import ArrowException, dataset, types

    files = [str(file) for file in path.rglob("[!._]*") if file.suffix in (".parquet", ".pq")]
    files.sort(key=lambda file: re.sub(r"\d+", lambda number: number[0].zfill(20), file))
    if path.is_dir() and not files:
        raise ValueError(f"{path} is a folder with no Parquet files")
    kind = ARROW_FORMATS.get(path.suffix.lower(), "parquet")
    if kind == "parquet":
        options = dataset.ParquetFragmentScanOptions(use_buffered_stream=True, pre_buffer=False)
        kind = dataset.ParquetFileFormat(default_fragment_scan_options=options)
    try:
        folders = {"partitioning": "hive", "partition_base_dir": str(path)} if files else {}
        stored = dataset.dataset(files or path, format=kind, **folders)
        if not (count := stored.count_rows()):
            raise ValueError("it has no rows")
        if len({frozenset(part.physical_schema.names) for part in stored.get_fragments()}) > 1:
            raise ValueError("its files do not have the same columns")
    except (ValueError, OSError, ArrowException) as error:
        raise ValueError(f"cannot read {path}: {error}") from None

    # pandas stores its index last, and writes it first in a CSV.
    index = (stored.schema.pandas_metadata or {}).get("index_columns", [])
    fields = sorted(stored.schema, key=lambda field: field.name not in index)
    names = {field.name: re.sub(r"^__index_level_\d+__$", "", field.name) for field in fields}
    keys = [field.name for field in fields if names[field.name] or not types.is_integer(field.type)]

    def pieces(place: int) -> Iterator[Sequence[Any]]:
        leaf = stored.schema.field(keys[place]).type
        while hasattr(leaf, "value_field"):
            leaf = leaf.value_type
        slowly = {"batch_readahead": 0, "fragment_readahead": 0, "use_threads": False}
        size = ROWS_PER_PIECE if leaf != stored.schema.field(keys[place]).type else 2**20
        try:
            for batch in stored.to_batches(columns=[keys[place]], batch_size=size, **slowly):
                is_plain = types.is_floating(leaf) and not batch[0].null_count
                yield batch[0].to_numpy(zero_copy_only=False) if is_plain else batch[0].to_pylist()
        except (OSError, ArrowException) as error:
            raise ValueError(f"cannot read {path}: {error}") from None

    return Table(f"{path}, row", range(1, count + 1), [composed(names[k]) for k in keys], pieces)
