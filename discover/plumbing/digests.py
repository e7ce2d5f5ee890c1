"""Name files by their content, for a page's provenance."""

import hashlib
from functools import partial
from pathlib import Path


def short_digest(*paths: Path) -> str:
    """Give the start of the SHA-256 of these files, one after another."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            for block in iter(partial(file.read, 2**20), b""):
                digest.update(block)
    return digest.hexdigest()[:12]
