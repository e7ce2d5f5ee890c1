"""`discover.record` and `discover.patch`: read or change what a torch submodule puts out."""

import copy
import difflib
import sys
import warnings
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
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


def _submodule(model: nn.Module, name: str) -> nn.Module:
    if not isinstance(model, nn.Module):
        raise TypeError(f"model must be a torch.nn.Module, not {type(model).__name__}")
    modules: dict[str, nn.Module] = dict(model.named_modules(remove_duplicate=False))
    if f"_orig_mod.{name}" in modules:  # torch.compile wraps a model so.
        name = f"_orig_mod.{name}"
    if name not in modules:
        names = [known for known in modules if known]
        endings = [known for known in names if known.endswith(f".{name}")]
        nearest = dict.fromkeys(endings[:3] + difflib.get_close_matches(str(name), names, 5, 0))
        raise ValueError(f"the model has no submodule {name!r}; the nearest are {list(nearest)}")
    if isinstance(modules[name], nn.ModuleList | nn.ModuleDict):
        members = [f"{name}.{child}" for child, _ in modules[name].named_children()]
        raise ValueError(f"{name!r} is a container and is never called; choose from {members[:5]}")
    return modules[name]


@contextmanager
def _hooked(model: nn.Module, name: str, hook: Callable[[Any, Padding], Any]) -> Iterator[None]:
    module = _submodule(model, name)
    padding = Padding(getattr(module, "batch_first", False))
    calls, is_active = 0, True

    def on_output(_module: nn.Module, _inputs: Any, output: Any) -> Any:
        nonlocal calls
        calls += 1
        # A model that is compiled meanwhile keeps this hook for good.
        return hook(output, padding) if is_active else None

    def on_an_encoders_input(_module: nn.Module, args: Any, kwargs: Any) -> None:
        source = args[0] if args else kwargs.get("src")
        padding.length = None if source is None or source.is_nested else source.shape[1]

    with ExitStack() as hooks:
        for encoder in model.modules():
            if isinstance(encoder, nn.TransformerEncoder):
                hooks.enter_context(
                    encoder.register_forward_pre_hook(on_an_encoders_input, with_kwargs=True)
                )
        hooks.enter_context(module.register_forward_hook(_never_compiled(on_output)))
        _put_recorders_last(module)
        try:
            yield
        finally:
            is_active = False
    if not calls:
        warnings.warn(
            f"the hook on {name!r} never ran, so nothing was recorded or changed. The model may "
            "not have been called, may have been compiled before, or may use that module's "
            "weights without calling it, as attention does with out_proj",
            stacklevel=5,
        )


def is_a_recorder(hook: object) -> bool:
    """transformers leaves hooks behind to collect hidden states."""
    return str(getattr(hook, "__module__", "")).startswith("transformers.")


def _put_recorders_last(module: nn.Module) -> None:
    """The hidden states that a model gives must show a patch."""
    hooks: Any = module._forward_hooks
    for number, hook in list(hooks.items()):
        if is_a_recorder(hook):
            hooks.move_to_end(number)


def is_checkpointed(model: nn.Module) -> bool:
    parts = model.modules()
    return any(part.training and getattr(part, "gradient_checkpointing", False) for part in parts)


def _never_compiled(hook: Callable[..., Any]) -> Any:
    """Loading the compiler takes seconds, and nothing is compiled before it is loaded."""
    return torch.compiler.disable(hook) if "torch._dynamo" in sys.modules else hook


@contextmanager
def record(model: nn.Module, name: str, *, index: Index = 0) -> Iterator[list[Tensor]]:
    """Yield a list that gains a detached copy of the submodule's output at each of its calls.

    Where the output is a tuple, `index` picks from it: (1, 0) is an LSTM's h.
    """
    outputs: list[Tensor] = []

    def keep(output: Any, padding: Padding) -> None:
        # A copy, since a later layer may work in place.
        outputs.append(padding.added_to(picked(output, name, index)).detach().clone())

    with _hooked(model, name, keep):
        yield outputs


@contextmanager
def patch(
    model: nn.Module, name: str, function: Callable[[Tensor], Any], *, index: Index = 0
) -> Iterator[None]:
    """Replace the submodule's output with `function(output)`, cast back to its dtype and device."""

    has_ended = False

    def on_backward(_gradient: Tensor) -> None:
        if has_ended:
            warnings.warn(
                f"gradient checkpointing runs {name!r} again, and its patch has ended: call "
                "backward() inside the with block, or the gradients will be wrong",
                stacklevel=2,
            )

    def replace(output: Any, padding: Padding) -> Any:
        piece = picked(output, name, index)
        old = padding.added_to(piece)
        new = function(old.clone())
        if not isinstance(new, Tensor):
            raise TypeError(f"the patch of {name!r} must return a tensor, not {type(new).__name__}")
        if new.shape != old.shape:
            raise ValueError(
                f"the patch of {name!r} changed the shape {tuple(old.shape)} to {tuple(new.shape)}"
            )
        if new.requires_grad and is_checkpointed(model):
            new.register_hook(on_backward)
        return with_piece(output, index, padding.taken_from(new.to(old), like=piece))

    with _hooked(model, name, replace):
        yield
    has_ended = True
