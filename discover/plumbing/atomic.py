"""Write files so that a failure, a kill or another reader never meets half of one."""

import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path


def write_whole(files: Mapping[Path, bytes]) -> None:
    """Every file is written in full under another name before any takes its place."""
    drafts = {path: path.with_name(f".{path.name}.{uuid.uuid4().hex}.draft") for path in files}
    try:
        for path, content in files.items():
            drafts[path].write_bytes(content)
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()
