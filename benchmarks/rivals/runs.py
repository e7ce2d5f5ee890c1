"""Run a model on from some site, with gradients. What lies before that site is read only once."""

from contextlib import ExitStack
from dataclasses import dataclass
from unittest.mock import patch

import torch
from transformers import DynamicCache

BATCH = 64


@dataclass
class Read:
    """Contexts, each followed by the questions about what the edit makes of it."""

    states: torch.Tensor  # (rows, tokens, layers, width)
    keys: list  # And values, of the context's tokens in each layer
    answers: torch.Tensor


class Runner:
    """A context's questions stand in one sequence, and a mask keeps each from the others."""

    def __init__(self, subject, task):
        self.task, self.model = task, subject.model.requires_grad_(False)
        self.blocks = [self.model.get_submodule(name) for name in subject.blocks]
        self.ids = lambda text: subject.tokenizer(text)["input_ids"]
        marks = dict(zip(task.roles, "ABCDEFG", strict=False))
        roles = {self.ids(f" {mark}")[0]: role for role, mark in marks.items()}

        def tokens(text):
            return [roles.get(token, token) for token in self.ids(text.format(**marks))]

        self.context, questions = tokens(task.context), list(map(tokens, task.questions))
        self.asked = [token for question in questions for token in question[:-1]]
        self.answers = [*task.following, *task.staying]
        positions, owners, predicted = list(range(len(self.context))), [0] * len(self.context), {}
        for number, question in enumerate(questions, start=1):
            predicted |= {token: len(owners) + n for n, token in enumerate(question[1:])}
            positions += range(len(self.context), len(self.context) + len(question) - 1)
            owners += [number] * (len(question) - 1)
        self._answered_at = torch.tensor([predicted[role] for role in self.answers])
        prefix, owners = torch.tensor([self.ids(task.examples)]), torch.tensor(owners)
        cache = self.model.base_model(prefix, use_cache=True).cache
        self._prefix = [(layer.keys, layer.values) for layer in cache.layers]
        self._positions = prefix.shape[1] + torch.tensor([positions])
        sees = ((owners[:, None] == owners) | (owners == 0)).tril()
        self._mask = torch.nn.functional.pad(sees, (prefix.shape[1], 0), value=True)[None, None]

    def filled(self, tokens, rows):
        def token(one, words):
            return one if isinstance(one, int) else self.ids(f" {words[one]}")[0]

        return torch.tensor([[token(one, words) for one in tokens] for words in rows])

    def _forward(self, ids, start, earlier, visit, lowest=0, kept=None):
        """Read the tokens from `start` on, after the prefix and the `earlier` keys."""

        def update(keys, values, layer, *_args, **_kwargs):
            if kept is not None:
                kept.append([new[:, :, : len(self.context)].clone() for new in (keys, values)])
            parts = zip(self._prefix[layer], earlier(layer), (keys, values), strict=True)
            return [torch.cat([a.expand(len(c), -1, -1, -1), *b, c], dim=2) for a, b, c in parts]

        cache, end = DynamicCache(), start + ids.shape[1]
        cache.update = update
        with ExitStack() as hooks:
            for layer, block in enumerate(self.blocks):
                if layer < lowest:
                    hooks.enter_context(patch.object(block, "forward", lambda x, *_, **__: x))
                else:
                    hook = lambda _, args, layer=layer: (visit(layer, args[0]), *args[1:])  # noqa: E731
                    hooks.enter_context(block.register_forward_pre_hook(hook))
            return self.model.base_model(
                ids,
                attention_mask=self._mask[:, :, start:end, : int(self._positions[0, 0]) + end],
                position_ids=self._positions[:, start:end],
                cache=cache,
                use_cache=True,
            ).last_hidden_state

    def _read(self, ids):
        states, keys = [], []

        def note(_layer, hidden):
            states.append(hidden)
            return hidden

        self._forward(ids, 0, lambda _: ((), ()), note, kept=keys)
        return torch.stack(states, dim=2), keys

    def states(self, rows):
        ids = self.filled(self.context, rows)
        return torch.cat([self._read(batch)[0] for batch in ids.split(BATCH)])

    def read(self, before, after):
        ids = torch.cat([self.filled(self.context, before), self.filled(self.asked, after)], dim=1)
        states, keys = zip(*map(self._read, ids.split(BATCH)), strict=True)
        keys = [list(map(torch.cat, zip(*layer, strict=True))) for layer in zip(*keys, strict=True)]
        return Read(torch.cat(states), keys, self.filled(self.answers, after))

    def logits(self, read, rows, sites, edit):
        """Give each answer's logits, with `edit(layer, states)` made in the sites' states."""
        tokens, lowest = sites.tokens, sites.layers[0]

        def visit(layer, hidden):
            if layer == lowest:
                hidden = read.states[rows, tokens.start :, layer]
            if layer not in sites.layers:
                return hidden
            return torch.cat([edit(layer, hidden[:, : len(tokens)]), hidden[:, len(tokens) :]], 1)

        def earlier(layer):
            return [[its[rows, :, : tokens.start]] for its in read.keys[layer]]

        blank = torch.zeros(len(rows), read.states.shape[1] - tokens.start, dtype=torch.long)
        last = self._forward(blank, tokens.start, earlier, visit, lowest)
        return self.model.get_output_embeddings()(last[:, self._answered_at - tokens.start])

    @torch.no_grad()
    def right(self, read, sites, edit):
        """Return, for each context, the shares of its following and of its staying answers."""
        said = [
            self.logits(read, rows, sites, lambda *at, rows=rows: edit(rows, *at)).argmax(2)
            for rows in torch.arange(len(read.answers)).split(BATCH)
        ]
        right = (torch.cat(said) == read.answers).float()
        parts = right.tensor_split([len(self.task.following)], dim=1)
        return torch.stack([part.mean(1) for part in parts], dim=1).numpy()


@dataclass(frozen=True)
class Sites:
    """Some of the context's tokens, in each of some layers."""

    tokens: range
    layers: range

    def of(self, states, layer):
        return states[:, self.tokens.start : self.tokens.stop, layer]
