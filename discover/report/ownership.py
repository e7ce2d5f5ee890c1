"""Tell the files that a report wrote from somebody else's, by the record of their digests."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path

import msgspec

from discover.stats.storage import read

RECORD = ".discover-files.json"
UNFINISHED = "A later run began and has not finished. These are an earlier run's results."
BANNERS = {
    "index.html": f'\n<div class="warning" role="alert"><strong>{UNFINISHED}</strong></div>',
    "summary.md": f"> **{UNFINISHED}**\n\n",
}
INCOMPLETE = {  # What the same mark changes in verdicts.json
    b'\n "complete": true': b'\n "complete": false',
    b'\n "problems": []': f'\n "problems": ["{UNFINISHED}"]'.encode(),
}
OUR_NAME = re.compile(r"(figures/)?\w[\w.-]*")


class _Record(msgspec.Struct):
    format: int
    files: dict[str, list[str]]  # By name, the digests that it may have


def content_of(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def marked(name: str, content: bytes) -> bytes:
    """Return a page, or `verdicts.json`, with the mark that a later run has begun."""
    if name in BANNERS:
        main = re.search(rb"<main[^>]*>", content) if name == "index.html" else None
        start = main.end() if main else 0
        return content[:start] + BANNERS[name].encode() + content[start:]
    for finished, unfinished in INCOMPLETE.items():
        content = content.replace(finished, unfinished)
    return content


def _digest(content: bytes) -> str:
    """Neither tidied line endings nor our own mark make a file another's."""
    content = b"\n".join(line.rstrip() for line in content.rstrip().split(b"\n"))
    for banner in BANNERS.values():
        content = content.replace(banner.encode(), b"")
    for finished, unfinished in INCOMPLETE.items() if UNFINISHED.encode() in content else ():
        content = content.replace(unfinished, finished)
    return hashlib.sha256(content).hexdigest()


def _holds_verdicts(path: Path) -> bool:
    try:
        read(path)
    except (OSError, ValueError):
        return False
    return True


class Owned:
    """What earlier reports wrote into a folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        try:
            self._digests = msgspec.json.decode(content_of(folder / RECORD), type=_Record).files
        except msgspec.DecodeError:
            self._digests = {}
        self.listed = set(filter(OUR_NAME.fullmatch, self._digests))  # As the last report's files

    def wrote(self, name: str, content: bytes) -> bool:
        return _digest(content) in self._digests.get(name, ())

    def __contains__(self, name: str) -> bool:
        path = self._folder / name
        # Any run's results may be put here, to be shown again.
        return self.wrote(name, content_of(path)) or (
            path.suffix == ".json" and _holds_verdicts(path)
        )

    def record_of(self, files: Mapping[str, bytes]) -> bytes:
        """Record these files. Their old content counts too, in case the run is killed midway."""
        digests = {
            name: list(dict.fromkeys([_digest(content), *self._digests.get(name, [])[:1]]))
            for name, content in files.items()
        }
        return json.dumps({"format": 1, "files": digests}, indent=1).encode()
