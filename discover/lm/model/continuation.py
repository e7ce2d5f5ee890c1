"""Run a causal language model on from given states, and compute nothing that is not read."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor, nn

from discover.auditor.hooks import with_piece
from discover.auditor.subjects import CannotTest
from discover.lm.model.language_model import SAME, LanguageModel
from discover.runs.errors import raise_if_out_of_memory

Keys = list[tuple[Tensor, Tensor]]  # And values, for each layer
UNSUPPORTED = (AttributeError, ImportError, IndexError, RuntimeError, TypeError, ValueError)


class DeepEnough(Exception):
    """Ends a forward pass once all that was asked for has been computed."""


def block_input(args: Any, kwargs: Any) -> Tensor:
    hidden: Tensor = args[0] if args else kwargs.get("hidden_states", kwargs.get("x"))
    return hidden


@contextmanager
def visiting(blocks: Sequence[nn.Module], visit: Callable[[int, Tensor], None]) -> Iterator[None]:
    """Call `visit` with each block's number and its input, which it may change in place."""

    def hook(layer: int, _block: nn.Module, args: Any, kwargs: Any) -> None:
        visit(layer, block_input(args, kwargs))

    with ExitStack() as hooks:
        for layer, block in enumerate(blocks):
            handle = block.register_forward_pre_hook(partial(hook, layer), with_kwargs=True)
            hooks.enter_context(handle)
        yield


@torch.no_grad()
def _why_states_cannot_be_put_back(
    model: LanguageModel, ids: Tensor, context: int, fault: str
) -> str:
    def after_the_context(ids: Tensor) -> Tensor:
        said = model.model(input_ids=ids, attention_mask=torch.ones_like(ids))
        return torch.as_tensor(said.logits[:, context - 1])

    alone = after_the_context(ids[:, :context])
    if (after_the_context(ids) - alone).abs().max() > SAME * alone.std():
        return (
            "this model is not causal on these inputs: what it predicts at a token depends on "
            "later ones or, as with LongRoPE past its switch, on their number"
        )
    if fault:
        return f"we cannot run this model on from given states ({fault})"
    return (
        "this model's blocks get more than their input states, as Gemma 4's get each token's own "
        "embedding again. So replacing the states would not replace the context"
    )


@dataclass(frozen=True)
class Past:
    """Tokens that have been read. It holds no ids, so nothing but their states can be used."""

    states: Tensor  # (rows, tokens, layers, width)
    keys: Keys  # If the model has a cache
    rows: Tensor  # The numbers of the rows that go on
    tokens: int  # So many count.

    def of(self, rows: Any, tokens: int) -> "Past":
        return Past(self.states, self.keys, torch.as_tensor(rows), tokens)


class Continuation:
    """A model behind a fixed prefix. Layer k is the input of block k.

    With `caches`, it keeps the keys and values of what has been read, and skips blocks below a
    change. Without, every run starts from the prefix, which works for any family.
    """

    def __init__(self, model: LanguageModel, prefix: Sequence[int], caches: bool = True) -> None:
        self._model = model.model
        self._blocks = [self._model.get_submodule(name) for name in model.blocks]
        self._device = model.device
        self._caches = caches
        self._prefix = torch.tensor([list(prefix)], dtype=torch.long, device=self._device)
        # transformers has renamed it.
        is_renamed = "cache" in inspect.signature(self._model.forward).parameters
        self._cache_name = "cache" if is_renamed else "past_key_values"
        self._prefix_keys: Keys = []
        self._a_blocks_output: Any = None  # A tensor, or a tuple
        if caches:
            self._read_the_prefix()

    def _read_the_prefix(self) -> None:
        from transformers import DynamicCache

        outputs, cache, length = [], DynamicCache(), self._prefix.shape[1]
        with self._blocks[0].register_forward_hook(lambda *call: outputs.append(call[2])):
            self._run(self._prefix if length else self._prefix.new_zeros(1, 1), cache)
        if len(cache.layers) != len(self._blocks):  # Equal logits on one prompt could be luck.
            raise ValueError("the model does not keep every block's keys in the cache")
        self._a_blocks_output = outputs[0]
        self._prefix_keys = [
            (at.keys[:, :, :length], at.values[:, :, :length]) for at in cache.layers
        ]

    @classmethod
    def checked(
        cls, model: LanguageModel, prefix: Sequence[int], ids: Sequence[int], longest: int = 0
    ) -> "Continuation":
        """Take the quickest route that gives the model's own logits, from its states alone.

        The context `ids` is read on, up to the `longest` input: LongRoPE changes with the length.
        """
        weight = next(model.model.parameters())
        if model.model.get_output_embeddings() is None:
            raise CannotTest("this model has no head that predicts the next token")
        if weight.dtype.itemsize < 4:
            raise CannotTest("in 16 bits a state depends on its batch: give model.float()")
        more = islice(cycle(ids), max(longest - len(ids), 2) - 1)
        twice = torch.tensor([[*prefix, *ids, *more, ids[-1]]] * 2, device=model.device)
        tokens = twice[:, len(prefix) :]
        context, last = tokens[:, : len(ids)], tokens[:, len(ids) :]
        with torch.no_grad():
            said = model.model(input_ids=twice[:1], attention_mask=torch.ones_like(twice[:1]))
        expected = said.logits[:, -2:].float()
        if not expected.isfinite().all():
            raise CannotTest(
                "the model's file lacks the head that predicts the next token, as one that is not "
                "causal does"
            )
        top = len(model.blocks) - 1
        for caches in (True, False):
            # Not every family has such a cache, or blocks that can be skipped.
            try:
                route = cls(model, prefix, caches)
                past, at_the_top = (
                    route.past(route.states(context)),
                    route.states(tokens)[:, :, top],
                )
                from_the_top = route.logits(past, 0 * last, 2, {top: at_the_top[:, len(ids) :]})
                both = torch.stack([route.logits(past, last, 2), from_the_top])
                if (both - expected).abs().max() <= SAME * expected.std():
                    return route
                fault = ""
            except UNSUPPORTED as error:
                raise_if_out_of_memory(error)
                fault = f"{type(error).__name__}: {error!s:.200}"
        raise CannotTest(
            _why_states_cannot_be_put_back(model, twice, len(prefix) + len(ids), fault)
        )

    def states(self, ids: Tensor, depth: int | None = None, past: Past | None = None) -> Tensor:
        """Read (rows, tokens) ids into (rows, tokens, layers, width), up to `depth` layers."""
        layers: list[Tensor] = []

        def keep(_layer: int, hidden: Tensor) -> None:
            layers.append(hidden[:, -ids.shape[1] :].to("cpu", copy=True))  # Devices may differ.
            if len(layers) == len(self._blocks[:depth]):
                raise DeepEnough

        with visiting(self._blocks, keep), suppress(DeepEnough):
            self._run(ids, self._cache(past))
        return torch.stack(layers, dim=2).float()

    def variants(self, ids: Tensor) -> Tensor:
        """Do as `states` does, and read only once the tokens that all the rows begin with."""
        shared = int((ids == ids[0]).all(0)[:-1].cumprod(0).sum())
        if not (self._caches and shared):
            return self.states(ids)
        first = self.states(ids[:1, :shared])
        rest = self.states(ids[:, shared:], past=self.past(first).of([0] * len(ids), shared))
        return torch.cat([first.expand(len(ids), -1, -1, -1), rest], dim=1)

    def past(self, states: Tensor) -> Past:
        """Read tokens that have these states at every layer. Each block stops at their keys."""
        rows, tokens = states.shape[:2]
        keys: Keys = []

        def put(layer: int, hidden: Tensor) -> None:
            hidden[:] = states[:, :, layer]

        def keep(new_keys: Tensor, new_values: Tensor, *_args: Any, **_kwargs: Any) -> None:
            keys.append((new_keys.contiguous(), new_values.contiguous()))
            raise DeepEnough

        def as_far_as_the_keys(forward: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
            with suppress(DeepEnough):
                forward(*args, **kwargs)
            if len(keys) == len(self._blocks):
                raise DeepEnough
            return self._unchanged(*args, **kwargs)

        if (cache := self._cache(None)) is not None:
            cache.update = keep
            with visiting(self._blocks, put), ExitStack() as stops, suppress(DeepEnough):
                for block in self._blocks:
                    stopping = partial(as_far_as_the_keys, block.forward)
                    stops.enter_context(patch.object(block, "forward", stopping))
                self._run(torch.zeros(rows, tokens, dtype=torch.long), cache)
        return Past(states, keys, torch.arange(rows), tokens)

    def logits(
        self, past: Past, ids: Tensor, count: int, given: Mapping[int, Tensor] | None = None
    ) -> Tensor:
        """Read on, and give (rows, count, vocabulary) for the last `count` tokens.

        `given` has (rows, tokens, width) by layer, in place of the first tokens' own states.
        """
        given, length = given or {}, ids.shape[1]
        lowest = max((n for n, states in given.items() if states.shape[1] == length), default=0)

        def put(layer: int, hidden: Tensor) -> None:
            start = hidden.shape[1] - length
            if not self._caches:
                earlier = past.states[past.rows, : past.tokens, layer]
                hidden[:, start - past.tokens : start] = earlier
            if layer in given:
                hidden[:, start : start + given[layer].shape[1]] = given[layer]

        def the_last(_head: nn.Module, args: Any) -> Any:
            return (args[0][:, -count:], *args[1:])

        with visiting(self._blocks, put), ExitStack() as hooks:
            head = self._model.get_output_embeddings()
            hooks.enter_context(head.register_forward_pre_hook(the_last))
            if self._caches:
                for block in self._blocks[:lowest]:
                    hooks.enter_context(patch.object(block, "forward", self._unchanged))
            else:
                ids = torch.cat([ids.new_zeros(len(ids), past.tokens), ids], dim=1)
            logits: Tensor = self._run(ids, self._cache(past)).logits
        return logits[:, -count:].float()

    def _unchanged(self, *args: Any, **kwargs: Any) -> Any:
        return with_piece(self._a_blocks_output, 0, block_input(args, kwargs))

    def _cache(self, past: Past | None) -> Any:
        """Make one that joins a layer's keys only when that layer runs, and stores nothing."""
        if not self._caches:
            return None
        from transformers import DynamicCache

        # The layers take turns in the same memory: to get new memory costs more than to fill it.
        memory: dict[object, Tensor] = {}

        def joined(layer: int, which: int, new: Tensor) -> Tensor:
            parts = [self._prefix_keys[layer][which].expand(len(new), -1, -1, -1)]
            if past:
                parts.append(past.keys[layer][which][:, :, : past.tokens][past.rows])
            out = memory.setdefault((which, new.shape, new.device), new.new_empty(0))
            return torch.cat([*parts, new], dim=2, out=out)

        def update(keys: Tensor, values: Tensor, layer: int, *_args: Any, **_kwargs: Any) -> Any:
            return joined(layer, 0, keys), joined(layer, 1, values)

        cache, length = DynamicCache(), self._prefix.shape[1] + (past.tokens if past else 0)
        placeholder = torch.zeros(1, 1, length, 1, device=self._device)  # It tells the length.
        for layer in range(len(self._blocks)):
            cache.update(placeholder, placeholder, layer)
        cache.update = update
        return cache

    @torch.no_grad()
    def _run(self, ids: Tensor, cache: Any) -> Any:
        ids = ids.to(self._device)
        if cache is None:
            ids = torch.cat([self._prefix.expand(len(ids), -1), ids], dim=1)
            return self._model(input_ids=ids, attention_mask=torch.ones_like(ids), use_cache=False)
        mask = ids.new_ones(len(ids), cache.get_seq_length() + ids.shape[1])
        return self._model(
            input_ids=ids, attention_mask=mask, use_cache=True, **{self._cache_name: cache}
        )
