"""Write to the terminal while a test's own output is captured."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TextIO

import pytest


def say(config: pytest.Config, message: str) -> None:
    with terminal(config) as stream:
        print(f"\n{message}", file=stream, flush=True)


@contextmanager
def terminal(config: pytest.Config) -> Iterator[TextIO]:
    """Open a stream that reaches the terminal, while what a test prints is still captured."""
    capture = config.pluginmanager.get_plugin("capturemanager")
    with capture.global_and_fixture_disabled() if capture else nullcontext():
        stderr = sys.stderr
        try:
            descriptor = os.dup(stderr.fileno())
        except (OSError, ValueError):  # It is no file, as when pytest runs inside another program.
            descriptor = None
    if descriptor is None:
        yield stderr
    else:
        with os.fdopen(descriptor, "w", encoding=stderr.encoding, errors="replace") as stream:
            yield stream
