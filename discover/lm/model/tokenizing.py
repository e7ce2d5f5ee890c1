"""A text's tokens as a model should get them, and which of them are the text's own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from discover.readers.words import Span


@dataclass(frozen=True)
class Tokenized:
    ids: list[int]
    spans: list[Span]  # Empty if the tokenizer has no offsets
    is_added: list[bool]  # By the tokenizer


def tokenized(tokenizer: Any, text: str) -> Tokenized:
    """Tokenize a text, with one BOS and one EOS even where it brings its own."""
    has_offsets = bool(getattr(tokenizer, "is_fast", False))
    encoded = tokenizer(text, return_special_tokens_mask=True, return_offsets_mapping=has_offsets)
    ids, is_added = encoded["input_ids"], list(map(bool, encoded["special_tokens_mask"]))
    own = [place for place, added in enumerate(is_added) if not added] or [0]
    start = own[0] if ids[own[0] : own[0] + 1] and ids[own[0]] in ids[: own[0]] else 0
    end = own[-1] + 1 if ids and ids[own[-1]] in ids[own[-1] + 1 :] else len(ids)
    spans = list(map(tuple, encoded["offset_mapping"][start:end])) if has_offsets else []
    return Tokenized(ids[start:end], spans, is_added[start:end])


def special_ids(tokenizer: Any) -> set[int]:
    """Return the ids that stand for no word. An unknown or a masked word is still one."""
    added = {number for number, token in tokenizer.added_tokens_decoder.items() if token.special}
    words = {tokenizer.unk_token_id, tokenizer.mask_token_id}
    return {*tokenizer.all_special_ids, *added} - (
        words - {tokenizer.bos_token_id, tokenizer.eos_token_id}
    )


def real_places(tokenizer: Any, tokens: Tokenized, special: set[int]) -> Sequence[int]:
    """List the text's own tokens: no special ones, nor the spaces that a template puts by them."""
    in_the_text = [
        token in special and not added
        for token, added in zip(tokens.ids, tokens.is_added, strict=True)
    ]

    def is_real(place: int) -> bool:
        if tokens.is_added[place] or in_the_text[place]:
            return False
        is_beside_one = any(in_the_text[max(place - 1, 0) : place + 2])
        return not is_beside_one or bool(tokenizer.decode([tokens.ids[place]]).strip())

    return list(filter(is_real, range(len(tokens.ids))))
