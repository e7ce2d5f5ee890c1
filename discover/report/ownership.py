"""Tell the files that a report wrote from somebody else's, by their content."""

import hashlib
import json
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import msgspec

from discover.verdicts.storage import read

RECORD = ".discover-files.json"
# Added outside the templates, which users may replace
SIGNATURE = "<!-- Written by discover-tpr -->\n"
UNFINISHED = "A later run began and has not finished. These are an earlier run's results."
BANNERS = {
    "index.html": f'\n<div class="warning" role="alert"><strong>{UNFINISHED}</strong></div>',
    "summary.md": f"> **{UNFINISHED}**\n\n",
}
OUR_NAME = re.compile(r"(figures/)?\w[\w.-]*")
# For a folder that has no record, as the first two releases left none: what each kind holds
LOOKS = {
    ".html": rb"<!-- Written by discover-tpr -->",
    ".csv": rb"\A(\xef\xbb\xbf)?claim,claim_verdict,cell,cell_verdict,",
    ".md": rb"\| (\w+ \| Claim \| Statement|Claim \| What we found) \||## \d+ runs compared",
    ".safetensors": rb'"discover-tpr"',
    ".tex": rb"\A% A table for each group of claims",
}
ITS_FILES = re.compile(rb"<!-- Its files: ([^>]*) -->\s*<!-- Written by discover-tpr -->\s*\Z")


class _Record(msgspec.Struct):
    format: int
    files: dict[str, list[str]]  # By name, the digests that it may have


def content_of(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _digest(content: bytes) -> str:
    """Neither tidied line endings nor our own banner make a file another's."""
    content = b"\n".join(line.rstrip() for line in content.rstrip().split(b"\n"))
    for banner in BANNERS.values():
        content = content.replace(banner.encode(), b"")
    return hashlib.sha256(content).hexdigest()


def _holds_verdicts(path: Path) -> bool:
    try:
        read(path)
    except (OSError, ValueError):
        return False
    return True


class Owned:
    """What earlier reports wrote into a folder. With `templates`, their text may be anything."""

    def __init__(self, folder: Path, templates: Path | None = None) -> None:
        self._folder = folder
        self._has_templates = templates is not None
        try:
            self._digests = msgspec.json.decode(content_of(folder / RECORD), type=_Record).files
        except msgspec.DecodeError:
            self._digests = {}
        on_the_page = ITS_FILES.search(content_of(folder / "index.html"))
        names = self._digests or (on_the_page and on_the_page[1].decode(errors="replace").split())
        names = names or [path.name for path in folder.glob("run-*.html")]  # The first release's
        self.listed = set(filter(OUR_NAME.fullmatch, names))  # As the last report's files

    def __contains__(self, name: str) -> bool:
        path = self._folder / name
        content = content_of(path)
        if _digest(content) in self._digests.get(name, ()):
            return True
        if path.suffix == ".json":  # Any run's results may be put here, to be shown again.
            return _holds_verdicts(path)
        if name in self._digests:
            return False
        look = LOOKS.get(path.suffix)
        if look and re.search(look, content):
            return True
        is_free_in_form = not look or (self._has_templates and path.suffix in (".md", ".tex"))
        return is_free_in_form and (name in self.listed or self._is_a_report_without_a_list)

    def record_of(self, files: Mapping[str, bytes]) -> bytes:
        """The old content counts too, in case the run is killed between two files."""
        digests = {
            name: list(dict.fromkeys([_digest(content), *self._digests.get(name, [])[:1]]))
            for name, content in files.items()
        }
        return json.dumps({"format": 1, "files": digests}, indent=1).encode()

    @cached_property
    def _is_a_report_without_a_list(self) -> bool:
        return not self.listed and _holds_verdicts(self._folder / "verdicts.json")
