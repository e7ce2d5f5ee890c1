"""Write numbers, lists and sentences as a person would, and make any text safe to show."""

import hashlib
import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import groupby

from discover.stats.keys import plural

MOST_DIGITS = 6  # Beyond the usual ones
# Control characters but for tabs and line ends, those that reorder text, and what is no character
UNPRINTABLE = re.compile(
    "[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def number(value: object, more: int = 0) -> str:
    """Write three decimals where they show the value, and text as it is. `more` adds digits."""
    if value is None:
        return "–"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if isinstance(value, int) or (abs(value) >= 2 and abs(value) < 1e9 and value == int(value)):
        text = f"{int(value):,}"
    elif value == 0 or 0.001 <= abs(value) < 1e6:
        text = f"{value + 0.0:.{3 + more}f}"
    else:
        text = f"{value:.{2 + more}g}"
    return text.replace("-", "−")


def telling_apart(pairs: Iterable[tuple[float | None, float | None]]) -> Callable[[object], str]:
    """Return `number`, with enough digits that the two of each pair print differently."""
    more = 0
    for one, other in pairs:
        if one is not None and other is not None and not math.isclose(one, other, rel_tol=1e-7):
            while number(one, more) == number(other, more) and more < MOST_DIGITS:
                more += 1
    return partial(number, more=more)


def exact(value: float, digits: int = 6) -> str:
    """Write a margin or a bar, which somebody chose, without trailing zeros."""
    return f"{value + 0.0:.{digits}g}".replace("e-0", "e-").replace("-", "−")


def percent(share: float) -> str:
    """Write a share as a percentage, which is never rounded up to 100%."""
    size = 100 * share
    if -0.05 < size < 0.1:
        text = "under 0.1" if size > 0 else "0"
    elif abs(size) < 10:
        text = f"{size + 0.0:.2g}"
    else:
        text = f"{min(size, 99.9):.1f}" if 99 < size < 100 else f"{size:.0f}"
    return f"{text}%".replace("-", "−")


def number_range(
    values: Iterable[float | None], show: Callable[[float], str] = number, to: str = " to "
) -> str:
    """Write "0.100 to 0.300", or one number where both ends print alike."""
    known = [value for value in values if value is not None]
    if not known:
        return "–"
    low, high = show(min(known)), show(max(known))
    if low == high or (low, high) == ("0%", "under 0.1%"):
        return high
    return f"{low}{to if low[0].isdigit() else ' to '}{high}"


def with_bounds(value: float | None, ends: Sequence[float | None]) -> str:
    """Write a number with its bounds, unless one is missing or they print alike."""
    bounds = number_range(ends)
    return f"{number(value)} (90% interval {bounds})" if " to " in bounds else number(value)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else plural(noun)}"


def listed(items: Sequence[str]) -> str:
    """Write "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def first_of(items: Sequence[str], most: int, rest: str = "others") -> list[str]:
    """Return so many items, followed by `rest` if there are more."""
    return [*items[:most], rest] if len(items) > most else list(items)


def runs_of(numbers: Sequence[int], noun: str) -> str:
    """Write "layers 2 and 8 to 12"."""
    runs = ([n for _, n in run] for _, run in groupby(enumerate(numbers), lambda at: at[1] - at[0]))
    spans = [" to ".join(map(str, dict.fromkeys((run[0], run[-1])))) for run in runs]
    return f"{noun if len(numbers) == 1 else plural(noun)} {listed(spans)}"


def sentence(text: str) -> str:
    """Give text its capital and its full stop. A word such as "n-grams" is left as it is."""
    if text[:2].isascii() and ((text[:2].islower() and text[:2].isalpha()) or text[:2] == "a "):
        text = text[0].upper() + text[1:]
    return text if not text or text.endswith((".", "?", "!")) else f"{text}."


def printable(text: str) -> str:
    """Return the text with an escape, such as \\x1b, for each such character."""
    return UNPRINTABLE.sub(lambda letter: ascii(letter[0])[1:-1], text)


def file_name(text: str) -> str:
    """Different texts get different names, even where a file system ignores case."""
    safe = re.sub(r"[^a-z0-9_]+", "-", text.lower())[:60].strip("-")
    if safe == text:
        return safe
    return f"{safe or 'x'}-{hashlib.sha256(ascii(text).encode()).hexdigest()[:6]}"
