"""The tasks, their data, and how sequences become tensors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from discover.auditor.splitting import shuffled, split
from discover.study.networks.spec import NotebookData, Spec, VariedData

BOS, EOS, PAD, FIRST_LETTER = 0, 1, 2, 3

Tokens = tuple[int, ...]


def interleave(tokens: Tokens) -> Tokens:
    """x0 y0 x1 y1 … for the halves x and y. At an odd length x is the longer."""
    middle = (len(tokens) + 1) // 2
    return tuple(tokens[i // 2 + middle * (i % 2)] for i in range(len(tokens)))


def argmax_pos(tokens: Tokens) -> Tokens:
    """The letter of the first half at the place where the second is largest, leftmost on ties."""
    second = tokens[len(tokens) // 2 :]
    return (tokens[second.index(max(second))],)


TASKS: dict[str, Callable[[Tokens], Tokens]] = {
    "copy": tuple,
    "reverse": lambda tokens: tokens[::-1],
    "interleave": interleave,
    "sort": lambda tokens: tuple(sorted(tokens)),
    "argmax_pos": argmax_pos,
}


@dataclass(frozen=True)
class Splits:
    """Rows to train the network on, to fit estimators of it on, and to score those on."""

    train: list[Tokens]
    fit: list[Tokens]
    test: list[Tokens]


def alphabet(spec: Spec) -> range:
    return range(FIRST_LETTER, vocabulary_size(spec))


def vocabulary_size(spec: Spec) -> int:
    return FIRST_LETTER + spec.data.letters


def max_length(spec: Spec) -> int:
    if not isinstance(spec.data, VariedData):
        raise ValueError(f"there is no architecture {spec.architecture!r} for {spec.data}")
    return spec.data.max_length


def longest(spec: Spec) -> int:
    """Give the length of the longest input."""
    if isinstance(spec.data, VariedData):
        return spec.data.max_length
    return len(notebook_rows(spec.data, spec.task, 1, seed=0)[0])


def output_places(task: str, length: int) -> list[int]:
    """Say where each letter of an input goes, in a task that only reorders them."""
    return np.argsort(TASKS[task](tuple(range(length)))).tolist()  # type: ignore[no-any-return]


def spell(tokens: Sequence[int]) -> str:
    return "".join(
        chr(ord("a") + token - FIRST_LETTER) if token >= FIRST_LETTER else "·" for token in tokens
    )


def notebook_rows(data: NotebookData, task: str, count: int, seed: int) -> list[Tokens]:
    rng = np.random.RandomState(seed)
    length = data.length * (data.draws_per_pair if task == "interleave" else 1)
    letters = np.arange(FIRST_LETTER, FIRST_LETTER + data.letters)
    return [tuple(row) for row in rng.choice(letters, size=(count, length)).tolist()]


def notebook_validation(data: NotebookData, task: str) -> list[Tokens]:
    """The notebook's own validation rows, some of which are training rows too."""
    return notebook_rows(data, task, data.test_rows, seed=999)


@lru_cache(maxsize=64)
def _notebook_splits(data: NotebookData, task: str) -> Splits:
    train = notebook_rows(data, task, data.train_rows, seed=0)
    seen = set(train)
    return Splits(train, train, [row for row in notebook_validation(data, task) if row not in seen])


@lru_cache(maxsize=16)
def _varied_splits(data: VariedData, lengths: range, seed: int) -> Splits:
    rng = np.random.default_rng([seed, 0])
    splits = Splits([], [], [])
    remaining = data.rows
    for done, length in enumerate(lengths):
        # Short lengths run out of sequences, and pass the rest of their share on.
        count = min(data.letters**length, remaining // (len(lengths) - done))
        remaining -= count
        codes = rng.choice(data.letters**length, size=count, replace=False)
        rows = FIRST_LETTER + codes[:, None] // data.letters ** np.arange(length) % data.letters
        for_training = round(0.6 * count)
        for_fitting = round(0.85 * count) - for_training
        train, fit, test = split(list(map(tuple, rows.tolist())), [for_training, for_fitting])
        splits.train.extend(train)
        splits.fit.extend(fit)
        splits.test.extend(test)
    return Splits(*(shuffled(rows, rng) for rows in (splits.train, splits.fit, splits.test)))


def splits(spec: Spec) -> Splits:
    if isinstance(spec.data, NotebookData):
        return _notebook_splits(spec.data, spec.task)
    step = 2 if spec.task == "argmax_pos" else 1
    return _varied_splits(spec.data, range(step, spec.data.max_length + 1, step), spec.seed)


def padded(rows: Sequence[Tokens], length: int = 0) -> Tensor:
    """(rows, length) token ids, with PAD on the right."""
    lengths = np.fromiter(map(len, rows), np.int64)
    is_a_token = np.arange(max(length, lengths.max())) < lengths[:, None]
    ids = np.full(is_a_token.shape, PAD, np.int64)
    ids[is_a_token] = np.fromiter(chain.from_iterable(rows), np.int64)
    return torch.from_numpy(ids)


def targets(spec: Spec, rows: Sequence[Tokens]) -> Tensor:
    """The decoder is fed all but the last column, and predicts all but the first."""
    answers = map(TASKS[spec.task], rows)
    if isinstance(spec.data, NotebookData):
        return padded(list(answers))
    return padded([(BOS, *answer, EOS) for answer in answers])
