"""One network's sequences and states, from any of the files that docs/auditing.md lists."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from discover.readers import arrays
from discover.readers.one_column import read_column
from discover.readers.printed import symbols
from discover.readers.tables import read_table
from discover.readers.text import Reading, composed
from discover.subjects.stored import FILE_PARTS, Vectors
from discover.tpr.inputs import Array

MAX_LENGTH = 2000


def _beside_array(path: Path, reading: Reading) -> tuple[list[tuple[str, ...]], Array]:
    states = arrays.read_array(path, reading)
    guesses = [path.with_suffix(".txt"), path.with_name("sequences.txt")]
    file = reading.sequences or next((guess for guess in guesses if guess.is_file()), None)
    if file is None:
        raise ValueError(f"{path} has no sequences: put them in {guesses[0]}, or give --sequences")
    lines = list(read_column(file, reading, len(states)).values())
    if len(lines) != len(states):
        raise ValueError(f"{file} has {len(lines)} sequences, but {path} has {len(states)} rows")
    sequences = symbols(lines)
    reading.notes.append(f"{path}: sequences from {file}, such as {list(sequences[0][:8])}")
    return sequences, states


def _role_file(roles: Path, data: Path) -> Path:
    """The authors keep PREFIX.data_from_dev.roles for each NAME.data_from_dev."""
    part = re.search(r"\.data_from_(train|dev|test)$", data.name)
    prefix = re.sub(r"\.data_from_(train|dev|test)\.roles$", "", str(roles))
    if part and (prefix != str(roles) or not roles.is_file()):
        sibling = Path(f"{prefix}{part[0]}.roles")
        return sibling if sibling.is_file() or not roles.is_file() else roles
    return roles


def role_files(roles: Path, data: Path) -> list[Path]:
    return [_role_file(roles, file) for file in files_of(data).values()]


def read_labels(
    roles: Path, data: Path, sequences: Sequence[Sequence[str]], reading: Reading
) -> list[list[str]]:
    """`data` is the vector file, or the prefix of several, that has these sequences."""
    texts = [
        (f"{file}, line {n}", line)
        for file in role_files(roles, data)
        for n, line in read_column(file, reading, len(sequences)).items()
    ]
    rows = symbols(line for _, line in texts)
    if list(map(len, rows)) != list(map(len, sequences)):  # One label may look like a list: (0,1).
        rows = [tuple(composed(line).split()) for _, line in texts]
    lines = [(where, row) for (where, _), row in zip(texts, rows, strict=True)]
    for row, ((where, labels), sequence) in enumerate(zip(lines, sequences, strict=False), start=1):
        if len(labels) != len(sequence):
            raise ValueError(
                f"{where}: {len(labels)} roles, but sequence {row} of {data} "
                f"has {len(sequence)} symbols"
            )
    if len(lines) != len(sequences):
        where, _ = lines[min(len(sequences), len(lines) - 1)]
        raise ValueError(
            f"{where}: out of step, with {len(lines)} lines of roles "
            f"for the {len(sequences)} sequences of {data}"
        )
    return [list(labels) for _, labels in lines]


def _read_file(path: Path, reading: Reading) -> Vectors:
    roles: dict[str, list[tuple[str, ...]]] = {}
    if path.suffix.lower() in arrays.SUFFIXES:
        sequences, states = _beside_array(path, reading)
    elif reading.sequences:
        raise ValueError(
            f"--sequences goes with {', '.join(arrays.SUFFIXES)} files. Save {path} as one of "
            "those, or give it a column of sequences and leave --sequences out"
        )
    else:
        sequences, states, roles = read_table(path, reading)
    for row, sequence in enumerate(sequences, start=1):
        if len(sequence) > MAX_LENGTH:
            raise ValueError(f"{path}: sequence {row} is over the limit of {MAX_LENGTH} symbols")
    first_rows = zip(sequences[:100], states, strict=False)
    if all(
        row == tuple(f"{value:.0f}" for value in state[: len(row)]) and not (state % 1).any()
        for row, state in first_rows
    ):
        raise ValueError(f"{path}: what would be the states are the sequences' own token ids")
    return Vectors(path.name, sequences, states, role_columns=roles)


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
        {
            name: [row for file in files for row in file.role_columns[name]]
            for name in first.role_columns
        },
    )


def files_of(path: Path) -> dict[str, Path]:
    """`path` is a file, or the prefix of PREFIX.data_from_train, _dev and _test."""
    files = {part: Path(f"{path}.data_from_{part}") for part in FILE_PARTS}
    found = (
        {"train": path}
        if path.exists()
        else {part: file for part, file in files.items() if file.is_file()}
    )
    if not found:
        raise ValueError(
            f"there is no file {path}, and none named {path}.data_from_train, _dev or _test"
        )
    return found


def read_vectors(path: Path, roles: Path | None = None, reading: Reading | None = None) -> Vectors:
    reading = replace(reading or Reading(), notes=[])
    vectors = joined(
        path.name, {part: _read_file(f, reading) for part, f in files_of(path).items()}
    )
    labels = read_labels(roles, path, vectors.sequences, reading) if roles else None
    return replace(vectors, labels=labels, notes=reading.notes)
