"""States of a Hugging Face model at one token of each sentence. Needs the extra `lm`."""

import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from discover.execution.devices import checked_device
from discover.plumbing.progress import progress
from discover.subjects.hooks import record
from discover.tpr.inputs import Array

TOKENS_PER_BATCH = 2048


class DeepEnough(Exception):
    """Ends a forward pass once the layers that were asked for have run."""


def stop(*_: Any) -> None:
    raise DeepEnough


def block_input(args: Any, kwargs: Any) -> Tensor:
    hidden: Tensor = args[0] if args else kwargs.get("hidden_states", kwargs.get("x"))
    return hidden


class LanguageModel:
    """Layer 0 is the input to the first block, and layer k the output of block k.

    So the last layer comes before any final norm.
    """

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model = (model.get_encoder() if model.config.is_encoder_decoder else model).eval()
        self.tokenizer = tokenizer
        depth = getattr(model.config, "num_hidden_layers", None)
        lists = [
            name
            for name, module in self.model.named_modules()
            if isinstance(module, nn.ModuleList) and len(module) == depth
        ]
        if not lists:
            raise ValueError(
                f"found no list of blocks in {type(model).__name__}: "
                "take its states with discover.record instead"
            )
        self.blocks = [f"{lists[0]}.{i}" for i in range(depth or 0)]

    @classmethod
    def load(cls, name: str, device: str = "cpu", *, to_answer: bool = False) -> "LanguageModel":
        """By hub name or from a folder. Only safetensors weights, and none of the model's code.

        `to_answer` adds the head that predicts the next token, where the model's family has one.
        """
        checked_device(device)
        try:
            from transformers import (
                MODEL_FOR_CAUSAL_LM_MAPPING,
                AutoConfig,
                AutoModel,
                AutoModelForCausalLM,
                AutoTokenizer,
            )
        except ImportError:
            raise ValueError("language models need the extra `lm`: pip install '.[lm]'") from None
        try:
            config = AutoConfig.from_pretrained(name, trust_remote_code=False)
            has_a_head = (
                type(config) in MODEL_FOR_CAUSAL_LM_MAPPING and not config.is_encoder_decoder
            )
            kind = AutoModelForCausalLM if to_answer and has_a_head else AutoModel
            if to_answer and getattr(config, "activation_function", None) == "gelu_new":
                config.activation_function = "gelu_pytorch_tanh"  # The same, in a quarter the time
            model = kind.from_pretrained(
                name, config=config, use_safetensors=True, trust_remote_code=False
            )
            tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise ValueError(
                f"cannot load the model {name!r}: {str(error).strip()[:300]}"
            ) from None
        # In 16 bits a state depends on its batch, so putting it back could change an answer.
        return cls((model.float() if to_answer else model).to(device), tokenizer)

    @cached_property
    def identity(self) -> str:
        """Tells this model's weights from any other's, for a cache."""
        sums = [float(weight.detach().double().sum()) for weight in self.model.parameters()]
        return f"{self.model.config.to_json_string()} {sums} {self.model.device}"

    @property
    def max_tokens(self) -> int:
        declared = getattr(self.model.config, "max_position_embeddings", None) or 10**9
        return int(min(declared, self.tokenizer.model_max_length))

    def tokenize(
        self, sentences: Sequence[str], token: int | Sequence[str] = -1
    ) -> tuple[list[list[int]], list[int]]:
        """Each sentence's ids, and the position of its chosen token.

        An int counts the sentence's own tokens, without BOS, CLS and the like.
        One word per sentence picks the last token of that word's last occurrence.
        """
        encoded = self.tokenizer(
            list(sentences),
            return_special_tokens_mask=True,
            return_offsets_mapping=not isinstance(token, int),
        )
        limit = self.max_tokens
        positions = []
        for row, (sentence, ids) in enumerate(zip(sentences, encoded["input_ids"], strict=True)):
            where = f"sentence {row + 1} ({sentence[:40]!r})"
            if len(ids) > limit:
                raise ValueError(f"{where} has {len(ids)} tokens, and the model takes {limit}")
            ordinary = [
                i for i, special in enumerate(encoded["special_tokens_mask"][row]) if not special
            ]
            if isinstance(token, int):
                if not -len(ordinary) <= token < len(ordinary):
                    raise ValueError(
                        f"{where} has {len(ordinary)} tokens, so none at index {token}"
                    )
                positions.append(ordinary[token])
                continue
            found = list(
                re.finditer(rf"(?<!\w){re.escape(token[row])}(?!\w)", sentence, re.IGNORECASE)
            )
            if not found or not token[row]:
                raise ValueError(f"{where} does not contain the word {token[row]!r}")
            spans = encoded["offset_mapping"][row]
            positions.append(max(i for i in ordinary if spans[i][0] < found[-1].end()))
        return encoded["input_ids"], positions

    def states(self, sentences: Sequence[str], token: int | Sequence[str] = -1) -> Array:
        """(layers, sentences, d)."""
        ids, positions = self.tokenize(sentences, token)
        found = None
        order = sorted(range(len(ids)), key=lambda row: -len(ids[row]))
        with progress("Reading the model", len(order), "sentence") as bar, torch.no_grad():
            while order:
                size = max(1, TOKENS_PER_BATCH // len(ids[order[0]]))
                rows = order[:size]
                order = order[size:]
                chosen = [positions[row] for row in rows]
                with ExitStack() as hooks:
                    layers = self._run([ids[row] for row in rows], hooks.enter_context)
                batch = torch.stack([layer[range(len(rows)), chosen] for layer in layers])
                if found is None:
                    found = np.empty((len(batch), len(ids), batch.shape[2]), dtype=np.float32)
                found[:, rows] = batch.float().cpu().numpy()
                bar.update(len(rows))
        assert found is not None
        return found

    def _run(self, ids: list[list[int]], hold: Callable[[Any], Any]) -> list[Tensor]:
        # Always padded on the right, whatever the tokenizer prefers: positions then never shift.
        rows = [torch.tensor(row) for row in ids]
        padding = self.tokenizer.pad_token_id or 0
        tokens = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=padding)
        mask = nn.utils.rnn.pad_sequence([torch.ones_like(row) for row in rows], batch_first=True)
        first: list[Tensor] = []

        def keep_input(_module: nn.Module, args: Any, kwargs: Any) -> None:
            first.append(block_input(args, kwargs).clone())

        hold(
            self.model.get_submodule(self.blocks[0]).register_forward_pre_hook(
                keep_input, with_kwargs=True
            )
        )
        outputs = [hold(record(self.model, block)) for block in self.blocks]
        hold(self.model.get_submodule(self.blocks[-1]).register_forward_hook(stop))
        device = next(self.model.parameters()).device
        with suppress(DeepEnough):
            self.model(input_ids=tokens.to(device), attention_mask=mask.to(device))
        return [first[0], *(calls[0] for calls in outputs)]
