"""Read or change what a submodule of any torch model puts out."""

import difflib
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from discover.auditor.outputs import Index, Padding, picked, with_piece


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


def _put_recorders_last(module: nn.Module) -> None:
    """transformers leaves a hook behind to collect hidden states, which must see a patch."""
    hooks: Any = module._forward_hooks
    for number, hook in list(hooks.items()):
        if str(getattr(hook, "__module__", "")).startswith("transformers."):
            hooks.move_to_end(number)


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
        if getattr(model, "is_gradient_checkpointing", 0) and model.training and new.requires_grad:
            new.register_hook(on_backward)
        return with_piece(output, index, padding.taken_from(new.to(old), like=piece))

    with _hooked(model, name, replace):
        yield
    has_ended = True
