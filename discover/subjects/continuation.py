"""Run a causal language model on from a fixed prefix, reading or replacing its blocks' inputs."""

import copy
import inspect
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from discover.subjects.language_model import LanguageModel
from discover.subjects.subject import CannotTest

# A block's MLP and its attention's output, as the common families name them
AFTER_THE_KEYS = ("mlp", "attn.c_proj", "self_attn.o_proj", "attention.dense")


class DeepEnough(Exception):
    """Ends a forward pass once the layers that were asked for have run."""


def block_input(args: Any, kwargs: Any) -> Tensor:
    hidden: Tensor = args[0] if args else kwargs.get("hidden_states", kwargs.get("x"))
    return hidden


class Continuation:
    """All the rows of a batch have equally many tokens, so none is padded.

    Args:
        cache_prefix: compute the prefix's keys and values once, and not for every row.
        keys_alone: where all of a token's states are replaced, only its keys and values are read.
            Leaving out what comes after them in each block saves three quarters of the work.
    """

    def __init__(
        self,
        model: LanguageModel,
        prefix: Sequence[int],
        cache_prefix: bool = True,
        keys_alone: bool = True,
    ) -> None:
        self._model = model.model
        self._blocks = [self._model.get_submodule(name) for name in model.blocks]
        self._device = next(self._model.parameters()).device
        prefix_ids = torch.tensor([list(prefix)], dtype=torch.long, device=self._device)
        # transformers has renamed it.
        is_renamed = "cache" in inspect.signature(self._model.forward).parameters
        self._cache_name = "cache" if is_renamed else "past_key_values"
        self._cache = None
        if cache_prefix and prefix:
            with torch.no_grad():
                output = self._model(input_ids=prefix_ids, use_cache=True)
            self._cache = getattr(output, self._cache_name)
        self._prefix_length = len(prefix)
        self._fed_prefix = prefix_ids if self._cache is None else prefix_ids[:, :0]
        self._unread = [
            module
            for block in (self._blocks if keys_alone and not self._fed_prefix.numel() else ())
            for name, module in block.named_modules()
            if name in AFTER_THE_KEYS
        ]

    @classmethod
    def checked(
        cls, model: LanguageModel, prefix: Sequence[int], ids: Sequence[int]
    ) -> "Continuation":
        """By the quickest route that gives the model's own logits, from its states alone."""
        if model.model.get_output_embeddings() is None:
            raise CannotTest("this model has no head that predicts the next token")
        twice = torch.tensor([[*prefix, *ids, ids[0]]] * 2)
        tokens = twice[:, len(prefix) :]
        with torch.no_grad():
            device = next(model.model.parameters()).device
            expected = model.model(input_ids=twice.to(device)).logits[:, -2:].float()
        if not expected.isfinite().all():
            raise CannotTest("the model's file lacks the head that predicts the next token")
        for cache_prefix, keys_alone in ((True, True), (True, False), (False, True)):
            # Not every family has a cache that can be copied, or modules that can be cut short.
            with suppress(AttributeError, IndexError, RuntimeError, TypeError, ValueError):
                route = cls(model, prefix, cache_prefix, keys_alone)
                logits = route.logits(route.states(tokens[:, :-1]), tokens[:, -1:])
                if (logits - expected).abs().max() <= 1e-3 * expected.std():
                    return route
        raise CannotTest(
            "the inputs of this model's blocks do not decide its next token, as a causal model's do"
        )

    def states(self, ids: Tensor, depth: int | None = None) -> Tensor:
        """(rows, tokens) → (rows, tokens, layers, width). Layer k is the input of block k.

        With `depth`, only so many layers are computed.
        """
        layers: list[Tensor] = []

        def keep(_block: nn.Module, args: Any, kwargs: Any) -> None:
            layers.append(block_input(args, kwargs)[:, -ids.shape[1] :].clone())
            if len(layers) == len(self._blocks[:depth]):
                raise DeepEnough

        with ExitStack() as hooks, suppress(DeepEnough):
            for block in self._blocks:
                hooks.enter_context(block.register_forward_pre_hook(keep, with_kwargs=True))
            self._run(ids)
        return torch.stack(layers, dim=2).float()

    def logits(self, states: Tensor, following: Tensor) -> Tensor:
        """(rows, 1 + following, vocabulary), with every layer of every token replaced.

        It is not told the tokens that the states stand for, so nothing else of them can get in.
        """
        rows, tokens = states.shape[:2]
        with ExitStack() as hooks:
            for module in self._unread:
                _only_from(module, tokens - 1, hooks)
            return self._logits(following.new_zeros(rows, tokens), states, None, following)

    def patched_logits(
        self, ids: Tensor, states: Tensor, where: Tensor, following: Tensor
    ) -> Tensor:
        """Only the (rows, tokens, layers) that `where` marks are replaced. `ids` give the rest."""
        return self._logits(ids, states, where, following)

    def _logits(
        self, ids: Tensor, states: Tensor, where: Tensor | None, following: Tensor
    ) -> Tensor:
        start = self._fed_prefix.shape[1]
        replaced = slice(start, start + ids.shape[1])

        def put(layer: int, _block: nn.Module, args: Any, kwargs: Any) -> None:
            hidden = block_input(args, kwargs)
            new = states[:, :, layer].to(hidden)
            if where is not None:
                new = torch.where(where[:, :, layer, None].to(new.device), new, hidden[:, replaced])
            hidden[:, replaced] = new

        def from_the_last_token(_head: nn.Module, args: Any) -> Any:
            return (args[0][:, replaced.stop - 1 :], *args[1:])

        head = self._model.get_output_embeddings()
        with ExitStack() as hooks:
            for layer, block in enumerate(self._blocks):
                hook = block.register_forward_pre_hook(partial(put, layer), with_kwargs=True)
                hooks.enter_context(hook)
            hooks.enter_context(head.register_forward_pre_hook(from_the_last_token))
            logits: Tensor = self._run(torch.cat([ids, following], dim=1)).logits
        return logits[:, -1 - following.shape[1] :].float()

    @torch.no_grad()
    def _run(self, ids: Tensor) -> Any:
        rows, tokens = ids.shape
        fed = torch.cat([self._fed_prefix.expand(rows, -1), ids.to(self._device)], dim=1)
        mask = fed.new_ones(rows, self._prefix_length + tokens)
        if self._cache is None:
            return self._model(input_ids=fed, attention_mask=mask, use_cache=False)
        cache = copy.deepcopy(self._cache)  # A run adds to the cache that it is given.
        cache.batch_repeat_interleave(rows)
        return self._model(
            input_ids=fed, attention_mask=mask, use_cache=True, **{self._cache_name: cache}
        )


def _only_from(module: nn.Module, start: int, hooks: ExitStack) -> None:
    """It works on the tokens from `start` on, and puts out zeros for those before."""

    def cut(_module: nn.Module, args: Any) -> Any:
        return (args[0][:, start:].contiguous(), *args[1:])

    def pad(_module: nn.Module, _args: Any, output: Tensor) -> Tensor:
        return nn.functional.pad(output, (0, 0, start, 0))

    hooks.enter_context(module.register_forward_pre_hook(cut))
    hooks.enter_context(module.register_forward_hook(pad))
