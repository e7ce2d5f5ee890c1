"""Symbols and numbers in one field: spaced, or as Python, numpy, torch or R print a list."""

import ast
import re
from collections.abc import Iterable
from typing import Any

from discover.plumbing.plain import plain
from discover.readers.text import composed

NUMBER = re.compile(r"[-+−]?([0-9]+([.,][0-9]+)*[.,]?|[.,][0-9]+)([eE][-+−]?[0-9]+)?")
# These mark a column as numeric, so that they are reported instead of being taken for text.
MISSING = re.compile(r"[-+]?(nan|inf|infinity)|#?n/?a|null|none|\.\.\.", re.IGNORECASE)
QUOTED = r"""'(?:[^'\\]|\\[^xuUN]|\\x\w\w|\\u\w{4})*'|"(?:[^"\\]|\\[^xuUN]|\\x\w\w|\\u\w{4})*\""""
ITEM = re.compile(rf"b?(?:{QUOTED})|[^\s,\[\](){{}}]+")
SCALAR = re.compile(rf"\b(?:np\.\w+|tensor)\(({QUOTED}|[^\s,()\[]+)(?:,[^()]*)?\)")
# "[ 1 2 ]", with a space on both sides, is four symbols.
LISTED = re.compile(
    rf"(?!. .* .$)(?:[\w.]+\()?[\[({{]+((?:{QUOTED}|[^\[\](){{}}'\"])*)[\])}}]+(?:,[^\[\]]*\))?",
    re.DOTALL,
)


def decoded(value: Any) -> Any:
    """Bytes are text, also as a CSV prints them: b'cat'."""
    if isinstance(value, str) and value[:1] == "b" and re.fullmatch(f"b(?:{QUOTED})", value):
        value = ast.literal_eval(value) if value.isascii() else value
    return plain(value) if isinstance(value, bytes) else value


def as_text(value: Any) -> str:
    """Print a typed value as a CSV would have it."""
    return "" if value is None else composed(str(plain(decoded(value))))


def _items(field: str) -> list[str] | None:
    found = LISTED.fullmatch(
        re.sub(r"^c\(", "(", SCALAR.sub(r"\1", field) if "(" in field else field)
    )
    return found and ITEM.findall(found[1])


def symbols(values: Iterable[Any]) -> list[tuple[str, ...]]:
    """Symbols always stay text. Brackets and commas can be symbols too, so all rows must agree."""
    fields = [as_text(value).strip() for value in values]
    listed = list(map(_items, fields))
    is_one = (
        len(field.split()) == 1 and field[0] not in "[({" for field in fields
    )  # R prints it bare.
    if any(listed) and all(
        items is not None or one for items, one in zip(listed, is_one, strict=True)
    ):
        rows = [
            [field] if items is None else items for field, items in zip(fields, listed, strict=True)
        ]
        if any("..." in row for row in rows):
            raise ValueError("a sequence was cut short with '...' when it was printed")
        return [
            tuple(ast.literal_eval(i) if re.fullmatch(QUOTED, i) else decoded(i) for i in row)
            for row in rows
        ]
    for mark in ",;|":
        only_by_it = re.compile(rf"[^\s{mark}]+([{mark}] ?[^\s{mark}]+)*")
        if 2 * sum(mark in field for field in fields) > len(fields) and all(
            map(only_by_it.fullmatch, fields)
        ):
            return [tuple(field.replace(mark, " ").split()) for field in fields]
    return [tuple(field.split()) for field in fields]


def number_words(field: str) -> list[str]:
    """A comma between digits is a decimal mark, unless nothing else could separate the numbers."""
    bare = field.strip()
    if bare.endswith(("]", ")", "}")):
        bare = re.sub(r"\w+=[^,)]*|[\w.]+\(|[\[\](){}]", " ", bare).strip()
    is_listed = (
        ", " in bare
        or ",\n" in bare
        or (" " not in bare and (bare != field.strip() or bare.count(",") > 1))
    )
    return (bare.replace(",", " ") if is_listed else bare).split() or [""]


def count_numbers(field: str) -> int:
    return sum(
        bool(NUMBER.fullmatch(word) or MISSING.fullmatch(word)) for word in number_words(field)
    )
