"""Hold some of a context's states at edited values, while the user runs the model."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn

from discover.auditor.hooks import is_checkpointed, patch
from discover.lm.changes import Change
from discover.lm.model.borrowing import borrowed
from discover.lm.model.continuation import block_input


@contextmanager
def _at_every_layer(
    model: nn.Module, blocks: Sequence[str], changed: Callable[[int, Tensor], Tensor]
) -> Iterator[None]:
    """Layer k is patched as block k − 1 puts it out, so that `hidden_states` show the change."""

    def at_the_first(_block: nn.Module, args: Any, kwargs: Any) -> Any:
        hidden = block_input(args, kwargs)
        new = changed(0, hidden)
        swapped = {name: new if value is hidden else value for name, value in kwargs.items()}
        return (new, *args[1:]) if args else (), swapped

    with ExitStack() as hooks:
        first = model.get_submodule(blocks[0])
        hooks.enter_context(first.register_forward_pre_hook(at_the_first, with_kwargs=True))
        for layer, name in enumerate(blocks[:-1], start=1):
            hooks.enter_context(patch(model, name, partial(changed, layer)))
        yield


@torch.no_grad()
def _corrections(model: Any, change: Change) -> Tensor:
    """Give what to add at each layer, so that the held states are their own plus the change.

    Part of the change arrives from the layers below. The user's hooks take no part in this, so
    whatever they do goes on through the model, beside the edit.
    """
    ids = torch.tensor([change.ids], device=change.device)
    target, found = change.vectors.clone(), torch.zeros_like(change.vectors)

    def note(layer: int, hidden: Tensor) -> Tensor:
        target[:, layer] += hidden[0].to(target)
        return hidden

    def hold(layer: int, hidden: Tensor) -> Tensor:
        found[:, layer] = (target[:, layer] - hidden[0].to(target)) * change.held[:, layer, None]
        return hidden + found[:, layer].to(hidden)

    with borrowed(model, keeps_hooks=False):
        for visit in (note, hold):
            with _at_every_layer(model, change.blocks, visit):
                model(input_ids=ids, attention_mask=torch.ones_like(ids), use_cache=False)
    return found


def _starts(rows: Tensor, wanted: Tensor) -> dict[int, int]:
    """Find the rows that begin with `wanted`, after any run of one token, as padding is."""
    found = {}
    for number, row in enumerate(rows):
        padding = int((row == row[0]).all(1).cumprod(0).sum())
        for start in range(min(padding, len(row) - len(wanted)) + 1):
            if torch.equal(row[start : start + len(wanted)], wanted):
                found[number] = start
    return found


class _Steering:
    """What is steered is found in the input of the outermost call, and forgotten at its end."""

    def __init__(self, model: Any, change: Change) -> None:
        self._model, self._change = model, change
        self._outermost: nn.Module | None = None
        self._starts: dict[int, int] = {}
        self.has_steered = False

    def begin(self, module: nn.Module, args: Any, kwargs: Any) -> None:
        if self._outermost is not None:
            return
        self._outermost = module
        ids, vectors = args[0] if args else kwargs.get("input_ids"), kwargs.get("inputs_embeds")
        wanted = torch.tensor(self._change.ids, device=self._change.device)
        if ids is not None:
            self._starts = _starts(torch.atleast_2d(ids)[..., None], wanted[:, None].to(ids))
        elif vectors is not None:
            with borrowed(self._model, keeps_hooks=False):
                wanted = self._model.get_input_embeddings()(wanted)
            self._starts = _starts(vectors, wanted.to(vectors))
        if self._starts:
            if torch.is_grad_enabled() and is_checkpointed(self._model):
                raise ValueError(
                    "gradient checkpointing would run the blocks again without the edit: turn it "
                    "off"
                )
            self._corrections, self.has_steered = _corrections(self._model, self._change), True

    def end(self, module: nn.Module, *_call: Any) -> None:
        if module is self._outermost:
            self._outermost, self._starts = None, {}

    def corrected(self, layer: int, hidden: Tensor) -> Tensor:
        added = torch.zeros_like(hidden)
        for row, start in self._starts.items():
            added[row, start : start + len(self._change.ids)] = self._corrections[:, layer]
        return hidden + added


@contextmanager
def steering(model: Any, change: Change) -> Iterator[None]:
    state = _Steering(model, change)
    # The user may call the model, or any part of it that has all the blocks.
    parts = accumulate(change.blocks[0].split(".")[:-2], "{}.{}".format)
    with ExitStack() as hooks:
        for part in map(model.get_submodule, ["", *parts]):
            hooks.enter_context(part.register_forward_pre_hook(state.begin, with_kwargs=True))
            hooks.enter_context(part.register_forward_hook(state.end, always_call=True))
        hooks.enter_context(_at_every_layer(model, change.blocks, state.corrected))
        yield
        if not state.has_steered:
            raise ValueError(
                "nothing was steered: no input of the model began with the sentence's tokens"
            )
