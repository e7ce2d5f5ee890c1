"""Write files so that a failure, Ctrl-C or another reader never meets half of them."""

import signal
import threading
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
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
        with _ctrl_c_put_off():
            for path, draft in drafts.items():
                draft.replace(path)
            for path in remove:
                path.unlink(missing_ok=True)
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


@contextmanager
def _ctrl_c_put_off() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # Signals reach only that one.
        yield
        return
    pressed = []
    before = signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
        if pressed:
            signal.raise_signal(signal.SIGINT)
