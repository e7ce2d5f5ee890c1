"""States of a Hugging Face model, one for each sentence and layer. Needs the extra `lm`."""

import copy
import inspect
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from discover.auditor.subjects import CannotTest
from discover.lm.model import loading, products
from discover.lm.model.borrowing import borrowed
from discover.lm.model.tokenizing import real_places, special_ids, tokenized
from discover.readers.words import Span
from discover.runs.arrays import Array
from discover.runs.devices import checked_device
from discover.runs.errors import raise_if_out_of_memory
from discover.runs.files import shown_path
from discover.runs.keys import digest
from discover.runs.progress import progress

TOKENS_PER_BATCH = 2048
WORTH_CACHING = 4  # Sentences, and tokens that they all begin with
MAX_NUMBERS = 2**31  # Of all layers' states
SAME = 1e-3  # What rounding in float32 may do to states or logits, as a share of their size

# An index among a sentence's own tokens, each sentence's span to read the end of, or a pool
Where = int | Sequence[Span] | Literal["mean", "first", "last"]


class LanguageModel:
    """A model with its tokenizer. Its layers are the embeddings, and then each block's output."""

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        missing: Sequence[str] = (),
        origin: Mapping[str, str] | None = None,
    ) -> None:
        self.origin = dict(origin or {})  # Its class, revision and adapter
        self.model = (model.get_encoder() if model.config.is_encoder_decoder else model).eval()
        self._whole, self.tokenizer = model, tokenizer
        self.missing = missing
        self._config = model.config.get_text_config()

    @classmethod
    def load(
        cls, name: str, device: str = "cpu", *, to_answer: bool = False, dtype: str = "float32"
    ) -> "LanguageModel":
        """Load by hub name or from a folder, with safetensors weights and none of its own code.

        `to_answer` adds the head that predicts the next token, where the model's family has one.
        """
        checked_device(device)
        # In 16 bits a state depends on its batch, so putting it back could change an answer.
        loaded = loading.load(name, "float32" if to_answer else dtype, to_answer)
        model = loaded.model.to(device)
        products.speed_up(model)
        return cls(model, loaded.tokenizer, loaded.missing, loaded.origin)

    def with_random_weights(self, seed: int) -> "LanguageModel":
        """Build the same architecture anew, as its own class initialises it."""
        weight, config = next(self.model.parameters()), copy.deepcopy(self._whole.config)
        try:
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(seed)
                model = type(self._whole)(config).to(self.device, weight.dtype)
        except (AttributeError, TypeError, RuntimeError, MemoryError) as error:
            cause = f"{type(error).__name__}: {error!s:.100}"
            raise CannotTest(f"the model cannot be built with random weights ({cause})") from None
        products.speed_up(model)
        return LanguageModel(model, self.tokenizer)

    @property
    def device(self) -> torch.device:
        """Say where ids go. Other layers may lie elsewhere. An offloaded one moves its input."""
        weight = next(self._body.parameters())
        return torch.device("cpu") if weight.is_meta else weight.device

    @cached_property
    def identity(self) -> str:
        """Digest the weights, to tell this model from any other in a cache."""
        return digest((self.model.config.to_json_string(), list(self.model.parameters())))

    @cached_property
    def blocks(self) -> list[str]:
        """Name the model's blocks. `Continuation.checked` finds out whether they are right."""
        depth = getattr(self._config, "num_hidden_layers", None)
        lists = {
            name: sum(weight.numel() for weight in module.parameters())
            for name, module in self.model.named_modules()
            if isinstance(module, nn.ModuleList) and len(module) == depth and "vision" not in name
        }
        if not lists:
            raise CannotTest(f"found no list of blocks in {type(self.model).__name__}")
        return [f"{max(lists, key=lists.__getitem__)}.{i}" for i in range(depth or 0)]

    @property
    def max_tokens(self) -> int:
        limits = (
            getattr(self._config, "max_position_embeddings", None),
            self.tokenizer.model_max_length,
        )
        return int(min((limit for limit in limits if limit and limit > 0), default=10**9))

    def tokenize(
        self, sentences: Sequence[str], where: Where = -1
    ) -> tuple[list[list[int]], list[int]]:
        """Return each sentence's ids, and the position of its chosen token."""
        special, limit = special_ids(self.tokenizer), self.max_tokens
        all_ids, positions = [], []
        for row, sentence in enumerate(sentences):
            tokens = tokenized(self.tokenizer, sentence)
            named = f"sentence {row + 1} ({sentence[:40]!r})"
            if len(tokens.ids) > limit:
                raise ValueError(
                    f"{named} has {len(tokens.ids)} tokens, and the model takes {limit}"
                )
            real = real_places(self.tokenizer, tokens, special)
            index = where if isinstance(where, int) else 0 if where == "first" else -1
            if isinstance(where, str):
                real = range(len(tokens.ids))
            elif not isinstance(where, int):
                if not tokens.spans:
                    raise ValueError(
                        "this tokenizer cannot say where a word lies: give --token an index"
                    )
                real = [place for place in real if tokens.spans[place][0] < where[row][1]]
            if not -len(real) <= index < len(real):
                raise ValueError(f"{named} has {len(real)} tokens, so none at index {index}")
            all_ids.append(tokens.ids)
            positions.append(real[index])
        return all_ids, positions

    def unknown(self, words: Iterable[str]) -> list[str]:
        """Pick those that the tokenizer turns into its unknown token, in whole or in part."""
        tokenizer = self.tokenizer
        inner = getattr(getattr(tokenizer, "backend_tokenizer", None), "model", None)
        unknown = getattr(tokenizer, "unk_token", None) or getattr(inner, "unk_token", None)
        if not unknown:
            return []
        number = tokenizer.convert_tokens_to_ids(unknown)
        return [
            word
            for word in dict.fromkeys(words)
            if number in tokenizer(word, add_special_tokens=False)["input_ids"]
            and str(unknown) not in word
        ]

    def states(self, sentences: Sequence[str], where: Where = -1) -> list[Array]:
        """Return a (sentences, d) array for each layer."""
        ids, positions = self.tokenize(sentences, where)
        found: list[Array] = []
        shared = os.path.commonprefix(ids)[: 0 if where == "mean" else min(positions)]  # noqa: RUF071
        prefix = self._reusable(shared, max(ids, key=len)) if len(ids) > WORTH_CACHING else None
        with progress("Reading the model", len(ids), "sentence") as bar:
            for rows in _batches(ids):
                layers = self._hidden_states([ids[row] for row in rows], prefix)
                if not found:
                    self._check_alone(ids[rows[-1]], layers)
                    if len(ids) * sum(layer.shape[2] for layer in layers) > MAX_NUMBERS:
                        raise ValueError(
                            f"the states would be over the limit of {MAX_NUMBERS:,} numbers: "
                            "give fewer sentences"
                        )
                    found = [np.empty((len(ids), layer.shape[2]), np.float32) for layer in layers]
                chosen = range(len(rows)), [positions[row] - len(ids[row]) for row in rows]
                for states, layer in zip(found, layers, strict=True):
                    read = layer.float().mean(1) if where == "mean" else layer[chosen].float()
                    states[rows] = read.cpu().numpy()
                bar.update(len(rows))
        return found

    @property
    def _body(self) -> Any:
        body = getattr(self.model, "base_model", self.model)
        return getattr(body, "text_model", body)  # Of a model of pictures too, such as CLIP

    @torch.no_grad()
    def _reusable(self, prefix: Sequence[int], ids: list[int]) -> Any:
        """Give the prefix's cache, if it gives the model's own states for the longest ids."""
        is_worth_it = len(prefix) > WORTH_CACHING or 2 * len(prefix) >= len(ids)
        if is_worth_it and next(self.model.parameters()).dtype == torch.float32:
            with suppress(Exception):  # Each family that has no such cache raises its own kinds.
                tokens = torch.tensor([prefix], device=self.device)
                output = self._body(input_ids=tokens, use_cache=True)
                cache = output["cache" if "cache" in output else "past_key_values"]
                self._check_alone(ids, self._hidden_states([ids, ids], cache))
                return cache if tokens.shape[1] == cache.get_seq_length() else None
        return None

    @torch.no_grad()
    def _hidden_states(self, ids: list[list[int]], prefix: Any = None) -> Sequence[Tensor]:
        """With the cache of a `prefix`, give only those of the later tokens."""
        body, name = self._body, type(self.model).__name__
        tokens = torch.tensor(ids, device=self.device)
        inputs, takes = {}, inspect.signature(body.forward).parameters
        if "attention_mask" in takes:  # FNet has none.
            inputs["attention_mask"] = torch.ones_like(tokens)
        if prefix is not None:
            tokens, cache = tokens[:, prefix.get_seq_length() :], copy.deepcopy(prefix)
            cache.batch_repeat_interleave(len(tokens))
            inputs["cache" if "cache" in takes else "past_key_values"] = cache
        inputs["input_ids"] = tokens
        try:
            layers = self._from_the_embeddings_on(inputs)
        except Exception as error:  # Each family raises its own kinds.
            raise_if_out_of_memory(error)
            raise ValueError(
                f"{name} gives no hidden states for a sentence of {tokens.shape[1]} tokens. It may "
                "be too long, have a token that the model lacks, or need more than text "
                f"({type(error).__name__}: {str(error)[:200]})"
            ) from None
        if len(layers) < 2 or any(
            layer.ndim != 3 or layer.shape[:2] != tokens.shape for layer in layers
        ):
            raise ValueError(
                f"{name} does not keep one state for each token in every layer: "
                "take its states with discover.record"
            )
        if not all(layer.isfinite().all() for layer in layers):
            cause = (
                f"its file lacks weights that they need, such as {self.missing[0]}"
                if self.missing
                else "they overflow"
            )
            raise ValueError(f"the states of {name} cannot be read: {cause}")
        return layers

    def _from_the_embeddings_on(self, inputs: dict[str, Any]) -> list[Tensor]:
        """Mamba and RWKV begin at the first block's output, and end before and after their norm."""
        calls: list[Any] = []
        with ExitStack() as hooks:
            with suppress(CannotTest):
                first = self.model.get_submodule(self.blocks[0])
                hooks.enter_context(first.register_forward_hook(lambda *call: calls.append(call)))
            output = self._body(**inputs, output_hidden_states=True, return_dict=True)
        layers = list(output.hidden_states)
        for _, given, put_out in calls[:1]:
            if given and layers[0] is (put_out[0] if isinstance(put_out, tuple) else put_out):
                return [given[0], *layers[:-2], layers[-1]]
        return layers

    def _check_alone(self, ids: list[int], in_a_batch: Sequence[Tensor]) -> None:
        for alone, together in zip(self._hidden_states([ids]), in_a_batch, strict=True):
            is_exact, alone = alone.dtype == torch.float32, alone[0, -together.shape[1] :]
            if is_exact and (alone - together[-1]).abs().max() > SAME * alone.abs().max():
                raise ValueError(
                    f"the states of {type(self.model).__name__} depend on chance, "
                    "or on the rest of their batch"
                )


def _batches(ids: Sequence[Sequence[int]]) -> list[list[int]]:
    """Batch the rows by length, longest first. Some models ignore the mask, so none is padded."""
    by_length = defaultdict(list)
    for row, tokens in enumerate(ids):
        by_length[len(tokens)].append(row)
    batches = []
    for length, rows in sorted(by_length.items(), reverse=True):
        size = max(1, TOKENS_PER_BATCH // length)
        batches += [rows[start : start + size] for start in range(0, len(rows), size)]
    return batches


def names_of(given: str) -> tuple[str, str]:
    """Give a model's name for a title, and the one to save, which must not tell a private path."""
    name = os.path.expanduser(given)  # noqa: PTH111
    if Path(name).is_absolute() or Path(name).is_dir():
        return Path(name).resolve().name, shown_path(name, Path.cwd())
    return name, name


@contextmanager
def opened(model: Any, tokenizer: Any, to_answer: bool) -> Iterator[tuple[LanguageModel, str]]:
    """Yield the loaded model and its name. A caller's own model is left as it came."""
    if isinstance(model, str | os.PathLike):
        subject = LanguageModel.load(os.fspath(model), to_answer=to_answer)
        subject.tokenizer = subject.tokenizer if tokenizer is None else tokenizer
        yield subject, os.fspath(model)
    elif hasattr(model, "config") and hasattr(model, "modules"):
        with borrowed(model):
            name = getattr(model, "name_or_path", "") or type(model).__name__
            given = loading.as_given(model, tokenizer)
            yield LanguageModel(given.model, given.tokenizer, origin=given.origin), name
    else:
        raise ValueError(
            f"model must be a name, a folder or a Hugging Face model, not {model!r:.40}"
        )
