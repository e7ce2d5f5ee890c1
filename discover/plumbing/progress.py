"""Progress for work that is usually quick."""

from typing import NoReturn

from tqdm import tqdm


def progress(
    description: str, total: int | None = None, unit: str = "it", at_once: bool = False
) -> "tqdm[NoReturn]":
    """A bar that appears only once the work has proved slow, unless it is known to be."""
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        delay=0 if at_once else 5,
        mininterval=1,
        leave=False,
    )
