"""The sentences that a claim gives for its standings, and the slots that they may have."""

import re
from collections.abc import Mapping
from typing import Any

SLOT = re.compile(r"\{((?:held\.|others\.)?\w+)(:[^{}]*)?\}")
NUMBERS = ("a", "b", "effect", "ideal", "impostor", "admitted")
OF_SOME = tuple(f"{cases}.{name}" for cases in ("held", "others") for name in NUMBERS)
COUNTS = ("held", "cases", "others")
STANDINGS = ("holds", "mixed", "fails", "untestable", "open")


def check_wording(wording: Any) -> None:
    if not isinstance(wording, Mapping):
        raise ValueError("wording must map standings to sentences")
    for name, sentence in wording.items():
        if name not in STANDINGS or not isinstance(sentence, str):
            raise ValueError(
                f"wording takes a sentence for any of {', '.join(STANDINGS)}; "
                f"got {name!r}: {sentence!r:.40}"
            )
        for slot in SLOT.finditer(sentence):
            formats = (None, ":%") if slot[1] in (*NUMBERS, *OF_SOME) else (None,)
            if slot[1] not in (*NUMBERS, *OF_SOME, *COUNTS) or slot[2] not in formats:
                raise ValueError(
                    f"wording has the slot {slot[0]}. There are {', '.join(NUMBERS)}, which may "
                    f"end in :%, and {', '.join(COUNTS)}"
                )
