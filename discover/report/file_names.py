"""Any text as a file's name."""

import hashlib
import re


def file_name(text: str) -> str:
    """Different texts get different names, even where a file system ignores case."""
    safe = re.sub(r"[^a-z0-9_]+", "-", text.lower())[:60].strip("-")
    if safe == text:
        return safe
    return f"{safe or 'x'}-{hashlib.sha256(ascii(text).encode()).hexdigest()[:6]}"
