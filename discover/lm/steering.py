"""Make the audit's edit on a new prompt, while the user runs the model."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from discover.lm.contexts import prompt_of
from discover.lm.edits import NamedEdit, edited
from discover.lm.locating import Locator
from discover.lm.model.borrowing import borrowed
from discover.lm.model.continuation import Continuation, visiting
from discover.lm.model.language_model import LanguageModel
from discover.lm.model.token_sites import Ids, layout_of
from discover.lm.prompts import Label, Prompt
from discover.lm.token_schemes import Pair, TokenScheme
from discover.readers.sentences import sentences_of
from discover.readers.text import Reading
from discover.runs.arrays import Array

Tables = dict[tuple[str, int, int], dict[Pair, Array]]  # By place


def change_of(
    tables: Tables,
    locator: Locator,
    tokenizer: Any,
    sentence: str,
    roles: Mapping[str, Any],
    edit: str,
) -> tuple[Ids, dict[int, Array]]:
    """Give the sentence's ids, and by position what the edit adds there: (layers, width)."""
    (row,) = sentences_of({1: {"sentence": sentence, "roles": dict(roles)}}, "steer", Reading())
    if edit.lower().split()[:1] == ["move"]:
        raise ValueError("a move needs the audit's rows for its wording, so it cannot steer")
    named = NamedEdit.parse(edit, row.fillers)
    if len(named.roles) == 1 and not named.filler:
        raise ValueError(f'say what replaces {named.roles[0]}: "{named} with WORD"')
    if not sentence.startswith(locator.prefix):
        raise ValueError(f"the sentence must begin as the audit's did: {locator.prefix!r:.200}")
    before = prompt_of(row, [locator])
    after = edited(before, named.fillers(before), _rewording)
    old, new = layout_of(tokenizer, before), layout_of(tokenizer, after)
    if old.places != new.places:
        raise ValueError(f"“{edit}” would move tokens: the two words must have equally many")
    changes = {}
    tokens = zip(
        TokenScheme().tokens(before, old, 0), TokenScheme().tokens(after, new, 0), strict=True
    )
    for position, (was, becomes) in enumerate(tokens):
        signs = dict.fromkeys({*was.pairs} - {*becomes.pairs}, -1)
        signs |= dict.fromkeys({*becomes.pairs} - {*was.pairs}, 1)
        vectors = tables.get(was.place, {})
        for role, filler in sorted(signs.keys() - vectors.keys()):
            raise ValueError(
                f"the fit never saw {filler!r} in the {role}, at token {position + 1} "
                f"({tokenizer.decode([old.ids[position]])!r}): keep to the audit's words and "
                "wording, and leave the question out of the sentence"
            )
        if signs:
            changes[position] = np.sum([signs[one] * vectors[one] for one in sorted(signs)], 0)
    return old.ids, changes


def _rewording(prompt: Prompt, label: Label, filler: str) -> tuple[str, dict[str, str]]:
    """A feature changes, and its word stays."""
    return (prompt.words[label.word or 0] if label.is_a_feature else filler), {}


@contextmanager
def steering(model: Any, tokenizer: Any, ids: Ids, changes: dict[int, Array]) -> Iterator[None]:
    """Hold the context's states at their edited values, in each input that begins with `ids`."""
    with borrowed(model):
        subject = LanguageModel(model, tokenizer)
        states = Continuation(subject, (), caches=False).states(torch.tensor([ids]))[0]
    for position, change in changes.items():
        if change.shape != states.shape[1:]:
            raise ValueError(
                f"the TPR has {change.shape} layers × width, and the model {(*states.shape[1:],)}"
            )
        states[position] += torch.from_numpy(change).to(states)
    starts: dict[int, int] = {}  # By row of the current input
    was_read = False

    def find(_embedding: Any, args: Any) -> None:
        nonlocal was_read
        starts.clear()
        for row, tokens in enumerate(args[0].tolist()):
            start = _padding(tokens, tokenizer.pad_token_id, ids)
            if tuple(tokens[start : start + len(ids)]) == ids:
                starts[row], was_read = start, True

    def put(layer: int, hidden: Tensor) -> None:
        for row, start in starts.items():
            hidden[row, start : start + len(ids)] = states[:, layer]

    blocks = [model.get_submodule(name) for name in subject.blocks]
    with model.get_input_embeddings().register_forward_pre_hook(find), visiting(blocks, put):
        yield
    if not was_read:
        raise ValueError("nothing was steered: no input of the model began with the sentence's ids")


def _padding(tokens: Sequence[int], pad: int | None, ids: Ids) -> int:
    """Count the padding on the left. The sentence itself may begin with that token."""

    def leading(row: Sequence[int]) -> int:
        return next((n for n, token in enumerate(row) if token != pad), len(row))

    return max(leading(tokens) - leading(ids), 0)
