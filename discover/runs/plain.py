"""Any value as strict JSON, which is all that xdist can send and `verdicts.json` may hold."""

import enum
import math
import re
from collections.abc import Mapping, Set
from typing import Any


def plain(value: Any) -> Any:
    """Convert it alike in every process: with no memory addresses, and sets in sorted order."""
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, type) or (callable(value) and hasattr(value, "__name__")):
        return value.__name__
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or isinstance(value, bool):
        return value
    # By the base class's own method, so that a subclass becomes exactly a float, an int or a str.
    if isinstance(value, float):
        return float.__float__(value) if math.isfinite(value) else str(value)
    if isinstance(value, int):
        return int.__int__(value)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(item) for key, item in value.items()}
    if isinstance(value, Set):
        return sorted(map(plain, value), key=repr)
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return re.sub(r" at 0x[0-9a-fA-F]+", "", str(value))
