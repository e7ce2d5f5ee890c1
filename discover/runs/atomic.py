"""Write files so that neither a failure nor another reader meets half of one."""

import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path


def write_whole(files: Mapping[Path, bytes], remove: Iterable[Path] = ()) -> None:
    """Every file is written in full under another name before any takes its place."""
    drafts = {path: path.with_name(f".{path.name}.{uuid.uuid4().hex}.draft") for path in files}
    try:
        for path, content in files.items():
            try:
                drafts[path].write_bytes(content)
            except OSError as error:  # A full disk names no file, and other faults name the draft.
                raise OSError(error.errno, error.strerror or str(error), str(path)) from None
        for path, draft in drafts.items():
            draft.replace(path)
        for path in remove:
            path.unlink(missing_ok=True)
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()
