"""The slots in an author's wording, such as {a} or {a:%}, which a run's numbers fill."""

import re
from collections.abc import Mapping
from typing import Any

SLOT = re.compile(r"\{(\w+)(:[^{}]*)?\}")
NUMBERS = ("a", "b", "effect", "ideal", "impostor", "admitted")
COUNTS = ("held", "cases", "others")
STANDINGS = ("holds", "mixed", "fails", "untestable", "open")


def check_wording(wording: Any) -> None:
    if not isinstance(wording, Mapping):
        raise ValueError("wording must map standings to sentences")
    for standing, sentence in wording.items():
        if standing not in STANDINGS or not isinstance(sentence, str):
            raise ValueError(
                f"wording takes a sentence for any of {', '.join(STANDINGS)}; "
                f"got {standing!r}: {sentence!r:.40}"
            )
        for slot in SLOT.finditer(sentence):
            formats = (None, ":%") if slot[1] in NUMBERS else (None,)
            if slot[1] not in (*NUMBERS, *COUNTS) or slot[2] not in formats:
                raise ValueError(
                    f"wording has the slot {slot[0]}. There are {', '.join(NUMBERS)}, which may "
                    f"end in :%, and {', '.join(COUNTS)}"
                )
