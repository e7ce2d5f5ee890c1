"""Where a word stands in a text."""

import re

Span = tuple[int, int]  # Its first letter, and the one after its last
# Letters and digits of the scripts that put spaces between words
LETTER = r"[^\W\u0e00-\u0eff\u3040-\u9fff]"


def occurrences(
    word: str, text: str, start: int = 0, *, in_any_case: bool = False
) -> list[re.Match[str]]:
    """As it is spelt, or with a capital. It must not be part of a longer word."""
    if not word:
        return []
    before = f"(?<!{LETTER})" if re.match(LETTER, word[0]) else ""
    after = f"(?!{LETTER})" if re.match(LETTER, word[-1]) else ""
    spellings = "|".join(map(re.escape, (word, word[0].upper() + word[1:])))
    pattern = re.compile(f"{before}(?:{spellings}){after}", re.IGNORECASE * in_any_case)
    return list(pattern.finditer(text, start))
