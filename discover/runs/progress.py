"""Progress for work that is usually quick."""

from typing import NoReturn, TextIO

from tqdm import tqdm


def progress(
    title: str,
    total: int | None = None,
    unit: str = "it",
    at_once: bool = False,
    stream: TextIO | None = None,
) -> "tqdm[NoReturn]":
    """Make a bar that appears only once the work has proved slow, unless it is known to be."""
    delay = 0 if at_once else 5
    return tqdm(
        desc=title, total=total, unit=unit, file=stream, delay=delay, mininterval=1, leave=False
    )
