"""One network's sequences and states, from any of the files that docs/auditing.md lists."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from discover.readers import arrays
from discover.readers.columns import SEQUENCE_NAMES
from discover.readers.tables import Table, read_table, symbols
from discover.readers.text import read_lines
from discover.subjects.stored import FILE_PARTS, Vectors

MAX_LENGTH = 2000


def _beside_array(path: Path, sequences: Path | None, key: str | None) -> Table:
    states = arrays.read_array(path, key)
    guesses = [path.with_suffix(".txt"), path.with_name("sequences.txt")]
    sequences = sequences or next((guess for guess in guesses if guess.is_file()), None)
    if sequences is None:
        raise ValueError(f"{path} has no sequences: put them in {guesses[0]}, or give --sequences")
    lines = read_lines(sequences)
    if len(lines) == len(states) + 1 and lines[0].text.strip().lower() in SEQUENCE_NAMES:
        del lines[0]
    if len(lines) != len(states):
        raise ValueError(
            f"{sequences} has {len(lines)} sequences, but {path} has {len(states)} rows"
        )
    return Table(symbols([line.text.strip() for line in lines]), states, [])


def _role_file(roles: Path, data: Path) -> Path:
    """The authors keep PREFIX.data_from_dev.roles for each NAME.data_from_dev."""
    part = re.search(r"\.data_from_(train|dev|test)$", data.name)
    prefix = re.sub(r"\.data_from_(train|dev|test)\.roles$", "", str(roles))
    if part and (prefix != str(roles) or not roles.is_file()):
        sibling = Path(f"{prefix}{part[0]}.roles")
        return sibling if sibling.is_file() or not roles.is_file() else roles
    return roles


def _labels(roles: Path, data: Path, sequences: list[tuple[str, ...]]) -> list[list[str]]:
    lines = read_lines(roles)
    for row, (line, sequence) in enumerate(zip(lines, sequences, strict=False), start=1):
        if len(line.text.split()) != len(sequence):
            raise ValueError(
                f"{roles}, line {line.number}: {len(line.text.split())} roles, but sequence {row} "
                f"of {data} has {len(sequence)} symbols"
            )
    if len(lines) != len(sequences):
        line = lines[min(len(sequences), len(lines) - 1)]
        raise ValueError(
            f"{roles}, line {line.number}: out of step, with {len(lines)} lines of roles "
            f"for the {len(sequences)} sequences of {data}"
        )
    return [line.text.split() for line in lines]


def _read_file(path: Path, roles: Path | None, sequences: Path | None, key: str | None) -> Vectors:
    if path.suffix.lower() in arrays.SUFFIXES:
        table = _beside_array(path, sequences, key)
    elif sequences:
        raise ValueError(
            f"--sequences goes with {', '.join(arrays.SUFFIXES)} files. Save {path} as one of "
            "those, or give it a column of sequences and leave --sequences out"
        )
    else:
        table = read_table(path)
    for row, sequence in enumerate(table.sequences, start=1):
        if len(sequence) > MAX_LENGTH:
            raise ValueError(f"{path}: sequence {row} is over the limit of {MAX_LENGTH} symbols")
    labels = _labels(_role_file(roles, path), path, table.sequences) if roles else None
    return Vectors(path.name, table.sequences, table.states, labels, notes=table.notes)


def joined(name: str, parts: dict[str, Vectors]) -> Vectors:
    """Files of one network, each with the part that it plays."""
    first, *others = files = list(parts.values())
    for other in others:
        if other.array.shape[1] != first.array.shape[1]:
            raise ValueError(
                f"{other.name} has {other.array.shape[1]} dimensions, "
                f"but {first.name} has {first.array.shape[1]}"
            )
    if not others:
        return replace(first, name=name)
    return Vectors(
        name,
        [sequence for file in files for sequence in file.sequences],
        np.concatenate([file.array for file in files]),
        [labels for file in files for labels in file.labels or ()] or None,
        [part for part, file in parts.items() for _ in file.sequences],
        [note for file in files for note in file.notes],
    )


def read_vectors(
    path: Path, roles: Path | None = None, sequences: Path | None = None, key: str | None = None
) -> Vectors:
    """`path` is a file, or the prefix of PREFIX.data_from_train, _dev and _test."""
    if path.exists():
        return _read_file(path, roles, sequences, key)
    files = {part: Path(f"{path}.data_from_{part}") for part in FILE_PARTS}
    parts = {part: _read_file(f, roles, sequences, key) for part, f in files.items() if f.is_file()}
    if not parts:
        raise ValueError(
            f"there is no file {path}, and none named {path}.data_from_train, _dev or _test"
        )
    return joined(path.name, parts)
