"""Symbols and numbers in one field: spaced, or as Python, numpy, torch or R print a list."""

import ast
import re
from collections.abc import Iterable
from typing import Any

from discover.readers.text import composed
from discover.runs.plain import plain

NUMBER = re.compile(r"[-+−]?[.,]?\d")  # How one begins
ESCAPE = r"\\[^xuUN\n]|\\x[0-9a-f]{2}|\\u[0-9a-f]{4}"
QUOTED = rf"""'(?:[^'\\\n]|{ESCAPE})*'|"(?:[^"\\\n]|{ESCAPE})*\""""
ITEM = re.compile(rf"b?(?:{QUOTED})|[^\s,]+")
SCALAR = re.compile(rf"\b(?:np\.\w+|tensor)\(({QUOTED}|[^\s,()\[]+)(?:,[^()]*)?\)")
OPENING = r"(?:[\w.]+\()?[\[({]+|c\("
# "[ 1 2 ]", with a space on both sides, is four symbols.
LISTED = re.compile(
    rf"(?!. .* .$)({OPENING})((?:{QUOTED}|[^\[\](){{}}'\"])*)[\])}}]+(?:,[^\[\]]*\))?", re.DOTALL
)


def decoded(value: Any) -> Any:
    """Bytes are text, also as a CSV prints them: b'cat'."""
    if isinstance(value, str) and value[:1] == "b" and re.fullmatch(f"b(?:{QUOTED})", value):
        value = ast.literal_eval(value) if value.isascii() else value
    return plain(value) if isinstance(value, bytes) else value


def as_text(value: Any) -> str:
    """Print a typed value as a CSV would have it."""
    return "" if value is None else composed(str(plain(decoded(value))))


def symbols(values: Iterable[Any]) -> list[tuple[str, ...]]:
    """Symbols stay text. Brackets are symbols too, unless the same ones enclose every row."""
    fields = [as_text(value).strip() for value in values]
    lists = [LISTED.fullmatch(SCALAR.sub(r"\1", field)) for field in fields]
    openings = {found[1] for found in lists if found}
    if len(openings) == 1 and (all(lists) or openings == {"c("}):  # R prints one item bare.
        rows = [ITEM.findall(m[2] if m else one) for m, one in zip(lists, fields, strict=True)]
        if any("..." in row for row in rows):
            raise ValueError("a sequence was cut short with '...' when it was printed")
        return [
            tuple(ast.literal_eval(i) if re.fullmatch(QUOTED, i) else decoded(i) for i in row)
            for row in rows
        ]
    if 2 * sum(bool(found and re.search("[^ ], |'", found[2])) for found in lists) > len(lists):
        raise ValueError("most sequences are printed as lists, but not all in the same way")
    for mark in ",;|":
        is_split = re.compile(rf"[^\s{mark}]+([{mark}] ?[^\s{mark}]+)*").fullmatch
        if 2 * sum(mark in field for field in fields) > len(fields) and all(map(is_split, fields)):
            return [tuple(field.replace(mark, " ").split()) for field in fields]
    return [tuple(field.split()) for field in fields]


def number_words(field: str) -> list[str]:
    """A comma between digits is a decimal mark, unless nothing else could separate the numbers."""
    bare = field.strip()
    if is_enclosed := bool(re.search(r"[\[{]|\(.*,", bare)):
        bare = re.sub(r"\w+=[^,)]*|[\w.]+\(|[\[\](){}]", " ", bare).strip()
    commas_separate = is_enclosed or bare.count(",") > 1
    is_listed = re.search(r",\s", bare) or (commas_separate and " " not in bare)
    return (bare.replace(",", " ") if is_listed else bare).split() or [""]
