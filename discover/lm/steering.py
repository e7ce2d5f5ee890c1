"""Hold some of a context's states at edited values, while the user runs the model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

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


def _start_in(row: Tensor, wanted: Tensor) -> int | None:
    """Find `wanted` at the row's beginning, or after a run of one token, as padding is."""
    padding = int((row == row[0]).all(1).cumprod(0).sum())
    starts = range(min(padding, len(row) - len(wanted)) + 1)
    return next((at for at in starts if torch.equal(row[at : at + len(wanted)], wanted)), None)


def _read_before(kwargs: Mapping[str, Any], row: int) -> int:
    """Count the row's tokens that are in the call's cache, without its padding."""
    caches = (given for given in kwargs.values() if hasattr(given, "get_seq_length"))
    cached = max((int(one.get_seq_length()) for one in caches), default=0)
    mask = kwargs.get("attention_mask")
    return int(mask[row, :cached].sum()) if isinstance(mask, Tensor) and mask.ndim == 2 else cached


def _together(changes: Sequence[Change]) -> Change:
    """Add up the changes of one input. Of their sentences, each begins the longest."""
    vectors = pad_sequence([change.vectors for change in changes]).sum(1)
    held = pad_sequence([change.held for change in changes]).any(1)
    return replace(max(changes, key=lambda change: len(change.ids)), vectors=vectors, held=held)


class _Steering:
    """What is steered is found in the input of the outermost call, and forgotten at its end."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self.changes: list[Change] = []
        self.made: set[Change] = set()
        self._outermost: nn.Module | None = None
        self._added: dict[int, tuple[int, Tensor]] = {}  # By row: from where, and what

    def begin(self, module: nn.Module, args: Any, kwargs: Any) -> None:
        if self._outermost is not None:
            return
        self._outermost = module
        ids = args[0] if args else kwargs.get("input_ids")
        rows = kwargs.get("inputs_embeds") if ids is None else torch.atleast_2d(ids)[..., None]
        wanted = {change: self._as_given(change, ids is None) for change in self.changes}
        corrections = cache(lambda changes: _corrections(self._model, _together(changes)))
        for number, row in enumerate(() if rows is None else rows):
            cached = _read_before(kwargs, number)
            starts = {
                change: start
                for change, its in wanted.items()
                if cached < len(its) and not change.held[:cached].any()
                if (start := _start_in(row, its[cached:].to(row))) is not None
            }
            if starts:
                self._added[number] = min(starts.values()), corrections(tuple(starts))[cached:]
                self.made |= starts.keys()
        if self._added and torch.is_grad_enabled() and is_checkpointed(self._model):
            raise ValueError("gradient checkpointing would run the blocks again without the edit")

    def _as_given(self, change: Change, is_embedded: bool) -> Tensor:
        """Give the sentence in the form of the call's input, with a row for each token."""
        ids = torch.tensor(change.ids, device=change.device)
        if not is_embedded:
            return ids[:, None]
        with borrowed(self._model, keeps_hooks=False):
            return torch.as_tensor(self._model.get_input_embeddings()(ids))

    def end(self, module: nn.Module, *_call: Any) -> None:
        if module is self._outermost:
            self._outermost, self._added = None, {}

    def corrected(self, layer: int, hidden: Tensor) -> Tensor:
        added = torch.zeros_like(hidden)
        for row, (start, corrections) in self._added.items():
            added[row, start : start + len(corrections)] = corrections[:, layer]
        return hidden + added


@contextmanager
def _hooked(model: Any, blocks: Sequence[str]) -> Iterator[_Steering]:
    """Edits add up only if one hook holds the states, so a second joins the first."""
    owners = [getattr(hook, "__self__", None) for hook in model._forward_pre_hooks.values()]
    if first := next((owner for owner in owners if isinstance(owner, _Steering)), None):
        yield first
        return
    state = _Steering(model)
    # The user may call the model, or any part of it that has all the blocks.
    parts = accumulate(blocks[0].split(".")[:-2], "{}.{}".format)
    with ExitStack() as hooks:
        for part in map(model.get_submodule, ["", *parts]):
            hooks.enter_context(part.register_forward_pre_hook(state.begin, with_kwargs=True))
            hooks.enter_context(part.register_forward_hook(state.end, always_call=True))
        hooks.enter_context(_at_every_layer(model, blocks, state.corrected))
        yield state


@contextmanager
def steering(model: Any, change: Change) -> Iterator[None]:
    with _hooked(model, change.blocks) as state:
        state.changes.append(change)
        try:
            yield
        finally:
            state.changes.remove(change)
        if change not in state.made:
            raise ValueError(
                f"nothing was steered: no input began with the sentence's tokens, {change.ids}. "
                "One call must read all of them from the first that is edited, so a cache may "
                "hold only those before it"
            )
