"""Read or change what a submodule of any torch model puts out."""

import copy
import difflib
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager
from typing import Any

from torch import Tensor, nn


def _submodule(model: nn.Module, name: str) -> nn.Module:
    if not isinstance(model, nn.Module):
        raise TypeError(f"model must be a torch.nn.Module, not {type(model).__name__}")
    modules: dict[str, nn.Module] = dict(model.named_modules(remove_duplicate=False))
    if name not in modules:
        names = [known for known in modules if known]
        endings = [known for known in names if known.endswith(f".{name}")]
        nearest = dict.fromkeys(endings[:3] + difflib.get_close_matches(str(name), names, 5, 0))
        raise ValueError(f"the model has no submodule {name!r}; the nearest are {list(nearest)}")
    if isinstance(modules[name], nn.ModuleList | nn.ModuleDict):
        members = [f"{name}.{child}" for child, _ in modules[name].named_children()]
        raise ValueError(f"{name!r} is a container and is never called; choose from {members[:5]}")
    return modules[name]


def _tensor(output: Any, name: str, index: int) -> Tensor:
    pieces = list(output.values()) if isinstance(output, MutableMapping) else output
    pieces = pieces if isinstance(pieces, tuple | list) else [pieces]
    chosen = pieces[index] if -len(pieces) <= index < len(pieces) else None
    if not isinstance(chosen, Tensor):
        kinds = ", ".join(type(piece).__name__ for piece in pieces)
        raise TypeError(f"{name!r} put out ({kinds}), which has no tensor at index {index}")
    return chosen


def _with_tensor(output: Any, index: int, tensor: Tensor) -> Any:
    if isinstance(output, Tensor):
        return tensor
    if isinstance(output, MutableMapping):
        output = copy.copy(output)
        output[list(output)[index]] = tensor
        return output
    pieces = list(output)
    pieces[index] = tensor
    return output._make(pieces) if hasattr(output, "_make") else type(output)(pieces)


@contextmanager
def record(model: nn.Module, name: str, *, index: int = 0) -> Iterator[list[Tensor]]:
    """A list that gains a detached copy of the submodule's output at each of its calls.

    Where the output is a tuple, `index` picks from it.
    """
    outputs: list[Tensor] = []

    def keep(_module: nn.Module, _inputs: Any, output: Any) -> None:
        # A copy, since a later layer may work in place.
        outputs.append(_tensor(output, name, index).detach().clone())

    with _submodule(model, name).register_forward_hook(keep):
        yield outputs


@contextmanager
def patch(
    model: nn.Module, name: str, function: Callable[[Tensor], Any], *, index: int = 0
) -> Iterator[None]:
    """Replace the submodule's output with `function(output)`, cast back to its dtype and device."""

    def replace(_module: nn.Module, _inputs: Any, output: Any) -> Any:
        old = _tensor(output, name, index)
        new = function(old.clone())
        if not isinstance(new, Tensor):
            raise TypeError(f"the patch of {name!r} must return a tensor, not {type(new).__name__}")
        if new.shape != old.shape:
            raise ValueError(
                f"the patch of {name!r} changed the shape {tuple(old.shape)} to {tuple(new.shape)}"
            )
        return _with_tensor(output, index, new.to(old))

    with _submodule(model, name).register_forward_hook(replace):
        yield
