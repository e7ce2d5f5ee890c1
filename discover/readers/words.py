"""Where a word stands in a text."""

import re

Span = tuple[int, int]  # Its first letter, and the one after its last
# Letters and digits of the scripts that put spaces between words
LETTER = r"[^\W\u0e00-\u0eff\u3040-\u9fff]"
_is_a_letter = re.compile(LETTER).fullmatch


def occurrences(word: str, text: str, start: int = 0, *, in_any_case: bool = False) -> list[Span]:
    """Find it as it is spelt, or with a capital. It must not be part of a longer word."""
    if not word:
        return []
    # The bounds are checked apart, since a pattern with that class is slow to compile.
    spellings = "|".join(map(re.escape, (word, word[0].upper() + word[1:])))
    matches = re.compile(spellings, re.IGNORECASE * in_any_case).finditer(text, start)

    def is_inside_a_word(at: int) -> bool:
        return 0 < at < len(text) and all(map(_is_a_letter, text[at - 1 : at + 1]))

    return [match.span() for match in matches if not any(map(is_inside_a_word, match.span()))]
