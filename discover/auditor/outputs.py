"""Reach a tensor inside a module's output, as a plain padded one, and put another in its place."""

import copy
from collections.abc import MutableMapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence

Index = int | tuple[int, ...]


def _pieces(output: Any) -> list[Any]:
    if isinstance(output, MutableMapping):
        return list(output.values())
    return list(output) if isinstance(output, tuple | list) else [output]


def _path(index: Index) -> tuple[int, ...]:
    path = tuple(index) if isinstance(index, tuple | list) else (index,)
    if not path or not all(hasattr(step, "__index__") for step in path):
        raise TypeError(f"index must be a whole number, or a tuple of them, not {index!r:.40}")
    return path


def _shape(output: Any) -> str:
    if isinstance(output, PackedSequence) or not isinstance(output, tuple | list | MutableMapping):
        return type(output).__name__
    return f"({', '.join(map(_shape, _pieces(output)))})"


def picked(output: Any, name: str, index: Index) -> Tensor | PackedSequence:
    chosen = output
    for step in _path(index):
        pieces = _pieces(chosen)
        chosen = pieces[step] if -len(pieces) <= step < len(pieces) else None
    if not isinstance(chosen, Tensor | PackedSequence):
        hint = (
            ": a tuple such as (1, 0) reaches further in"
            if isinstance(chosen, tuple | list)
            else ""
        )
        raise TypeError(
            f"{name!r} put out {_shape(_pieces(output))}, "
            f"which has no tensor at index {index}{hint}"
        )
    return chosen


def with_piece(output: Any, index: Index, new: Any) -> Any:
    if isinstance(output, Tensor):
        return new
    step, *rest = _path(index)
    pieces = _pieces(output)
    pieces[step] = with_piece(pieces[step], tuple(rest), new) if rest else new
    if isinstance(output, MutableMapping):
        output = copy.copy(output)
        output[list(output)[step]] = pieces[step]
        return output
    return output._make(pieces) if hasattr(output, "_make") else type(output)(pieces)


@dataclass
class Padding:
    """torch leaves padding out of packed sequences, and of a Transformer's layers in evaluation."""

    batch_first: bool
    length: int | None = None  # Of a Transformer's input

    def added_to(self, piece: Tensor | PackedSequence) -> Tensor:
        if isinstance(piece, PackedSequence):
            return pad_packed_sequence(piece, self.batch_first)[0]
        if not piece.is_nested:
            return piece
        padded = torch.nested.to_padded_tensor(piece, 0.0)
        short_by = max((self.length or 0) - padded.shape[1], 0)
        return torch.nn.functional.pad(padded, (0, 0) * (padded.ndim - 2) + (0, short_by))

    def taken_from(self, padded: Tensor, like: Tensor | PackedSequence) -> Tensor | PackedSequence:
        if isinstance(like, PackedSequence):
            if like.sorted_indices is not None:
                padded = padded.index_select(0 if self.batch_first else 1, like.sorted_indices)
            lengths = (like.batch_sizes[:, None] > torch.arange(int(like.batch_sizes[0]))).sum(0)
            data = pack_padded_sequence(padded, lengths, self.batch_first).data
            return PackedSequence(
                data, like.batch_sizes, like.sorted_indices, like.unsorted_indices
            )
        if not like.is_nested:
            return padded
        rows = [row[: len(old)] for row, old in zip(padded, like.unbind(), strict=True)]
        return torch.nested.as_nested_tensor(rows, layout=like.layout)
