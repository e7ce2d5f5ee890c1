"""Progress for work that is usually quick."""

from typing import NoReturn

from tqdm import tqdm


def progress(description: str, total: int | None = None, unit: str = "it") -> "tqdm[NoReturn]":
    """A bar that appears only once the work has proved slow."""
    return tqdm(desc=description, total=total, unit=unit, delay=5, mininterval=1, leave=False)
