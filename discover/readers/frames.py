"""Any table as named columns of values. Nothing after this knows what its format was."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

from discover.readers.arrays import check_size
from discover.readers.layout import read_body
from discover.readers.text import MAX_FIELDS, Reading, composed, is_json, read_json_lines, read_text

ARROW_FORMATS = {".parquet": "parquet", ".pq": "parquet", ".feather": "ipc", ".arrow": "ipc"}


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
        first, *others = records.values()
        if not others and ("data" in first or all(type(v) is dict for v in first.values())):
            raise ValueError(f"{path} needs an object for each row: save it with orient='records'")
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
    from pyarrow import ArrowException, dataset, feather, parquet, types

    files = [str(file) for file in path.rglob("[!._]*") if file.suffix in (".parquet", ".pq")]
    files.sort(key=lambda file: re.sub(r"\d+", lambda number: number[0].zfill(20), file))
    if path.is_dir() and not files:
        raise ValueError(f"{path} is a folder with no Parquet files")
    kind = ARROW_FORMATS.get(path.suffix.lower(), "parquet")
    try:
        folders = {"partitioning": "hive", "partition_base_dir": str(path)} if files else {}
        stored = dataset.dataset(files or path, format=kind, **folders)
        schema, parts, count = stored.schema, list(stored.get_fragments()), stored.count_rows()
        if not count or len({frozenset(part.physical_schema.names) for part in parts}) > 1:
            raise ValueError(
                "its files do not have the same columns" if count else "it has no rows"
            )
        check_size(count * sum(types.is_floating(field.type) for field in schema) or count)
        whole = feather.read_table(path, memory_map=True) if kind == "ipc" else None
    except (ValueError, OSError, ArrowException) as error:
        raise ValueError(f"cannot read {path}: {error}") from None

    # pandas stores its index last, and writes it first in a CSV.
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    names = {field.name: re.sub(r"^__index_level_\d+__$", "", field.name) for field in schema}
    fields = [f for f in schema if names[f.name] or index[1:] or not types.is_integer(f.type)]
    fields.sort(key=lambda field: field.name not in index)
    opened = lru_cache(partial(parquet.ParquetFile, buffer_size=2**16, pre_buffer=False))

    def arrays(name: str, rows: int) -> Iterator[Any]:
        if whole is not None:
            yield from whole[name].chunks
        elif parts[0].physical_schema.get_field_index(name) < 0:  # It is in the folders' names.
            yield from stored.to_table([name])[name].chunks
        else:
            for part in parts:
                yield from (
                    batch[0] for batch in opened(part.path).iter_batches(rows, None, [name])
                )

    def pieces(place: int) -> Iterator[Sequence[Any]]:
        leaf = fields[place].type
        while hasattr(leaf, "value_field"):
            leaf = leaf.value_type
        try:
            for array in arrays(fields[place].name, 2**16 if leaf == fields[place].type else 2**8):
                is_plain = types.is_floating(leaf) and not array.null_count
                yield array.to_numpy(zero_copy_only=False) if is_plain else array.to_pylist()
        except (OSError, ArrowException) as error:
            raise ValueError(f"cannot read {path}: {error}") from None

    shown = [composed(names[field.name]) for field in fields]
    return Table(f"{path}, row", range(1, count + 1), shown, pieces)
