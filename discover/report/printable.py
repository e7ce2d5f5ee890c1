"""Text that a page, a terminal and XML can all hold."""

import re

# Control characters but for tabs and line ends, those that reorder text, and what is no character
UNPRINTABLE = re.compile(
    "[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """Return the text with an escape, such as \\x1b, for each such character."""
    return UNPRINTABLE.sub(lambda letter: ascii(letter[0])[1:-1], text)
