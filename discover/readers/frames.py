"""Any table as named columns of values. Nothing after this knows what its format was."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

from discover.readers.arrays import check_size
from discover.readers.delimited import read_delimited
from discover.readers.text import JSON_START, MAX_FIELDS, Reading, composed, read_json, read_text

PARQUET = re.compile(r".*\.(parquet|pq)(\.(gzip|gz|snappy|zstd?|br|lz4))?", re.IGNORECASE)
FEATHER = (".feather", ".arrow")


@dataclass(frozen=True)
class ReadTable:
    where: str  # The words that come before a row's number
    lines: Sequence[int]
    names: Sequence[str]  # Empty for an index, and without a header
    pieces: Callable[[int], Iterable[Sequence[Any]]]  # Of a column

    def __post_init__(self) -> None:
        if not self.lines:
            raise ValueError(f"{self.where.rpartition(',')[0]} has no rows")
        if len({*self.names} - {""}) < sum(map(bool, self.names)):
            raise ValueError(f"{self.where.rpartition(',')[0]}: two columns have the same name")

    def at(self, row: int) -> str:
        return f"{self.where} {self.lines[row]}"

    def values(self, place: int) -> Iterator[Any]:
        return chain.from_iterable(self.pieces(place))


def open_table(path: Path, reading: Reading, wanted: Sequence[str], is_prose: bool) -> ReadTable:
    """`wanted` are the names that its column of sequences or sentences may have."""
    if path.is_dir() or PARQUET.fullmatch(path.name) or path.suffix.lower() in FEATHER:
        return _from_arrow(path)
    text = read_text(path, reading)
    if not JSON_START.match(text) and not {".json", ".jsonl"} & {*path.suffixes}:
        frame = read_delimited(path, text, reading, wanted, is_prose)
        fields = frame.where(frame != "", None).to_numpy()
        return ReadTable(
            f"{path}, line", [*frame.index], [*frame.columns], lambda c: [fields[:, c]]
        )
    rows = read_json(path, text)
    are_objects = all(type(row) is dict for row in rows.values())
    if not are_objects or (len(rows) == 1 and str not in map(type, dict(*rows.values()).values())):
        raise ValueError(f"{path} needs an object for each row: save it with orient='records'")
    keys = list(dict.fromkeys(key for row in rows.values() for key in row))
    if len(keys) * len(rows) > MAX_FIELDS:
        raise ValueError(f"{path} is over the limit of {MAX_FIELDS:,} fields")
    columns = [[row.get(key) for row in rows.values()] for key in keys]
    return ReadTable(f"{path}, line", list(rows), [*map(composed, keys)], lambda c: [columns[c]])


def _from_arrow(path: Path) -> ReadTable:
    """A column is read a piece at a time: pyarrow takes several times its size for all of it."""
    from pyarrow import ArrowException, dataset, feather, parquet, types

    files = [str(file) for file in path.rglob("[!._]*") if PARQUET.fullmatch(file.name)]
    files.sort(key=lambda file: re.sub(r"\d+", lambda number: number[0].zfill(20), file))
    kind = "ipc" if path.suffix.lower() in FEATHER else "parquet"
    folders = {"partitioning": "hive", "partition_base_dir": str(path)} if files else {}
    try:
        stored = dataset.dataset(files or path, format=kind, **folders)
        parts = list(stored.get_fragments())
        inside, *others = {frozenset(part.physical_schema.names) for part in parts}
        if others:
            raise ValueError("its files do not have the same columns")
        fields, rows = stored.schema, range(1, stored.count_rows() + 1)
        check_size(len(rows) * max(1, sum(map(types.is_floating, fields.types))))
        whole = feather.read_table(path, memory_map=True) if kind == "ipc" else None
    except (ValueError, OSError, ArrowException) as error:
        raise ValueError(f"cannot read {path}: {error}") from None

    opened = lru_cache(partial(parquet.ParquetFile, buffer_size=2**16, pre_buffer=False))

    def pieces(place: int) -> Iterator[Sequence[Any]]:
        name, leaf = fields[place].name, fields[place].type
        while hasattr(leaf, "value_field"):
            leaf = leaf.value_type
        size = 2**16 if leaf == fields[place].type else 2**8
        try:
            if whole is None and name in inside:
                streams = (opened(part.path).iter_batches(size, columns=[name]) for part in parts)
                batches: Iterable[Any] = chain.from_iterable(streams)
            else:  # Feather, or a column that the folders' names hold
                batches = (whole or stored.to_table([name])).select([name]).to_batches(size)
            for (array,) in batches:
                is_plain = types.is_floating(leaf) and not array.null_count
                yield array.to_numpy(zero_copy_only=False) if is_plain else array.to_pylist()
        except (OSError, ArrowException) as error:
            raise ValueError(f"cannot read {path}: {error}") from None

    names = [composed(re.sub(r"^__index_level_\d+__$", "", name)) for name in fields.names]
    return ReadTable(f"{path}, row", rows, names, pieces)
