"""Describe an error for a report, and tell when one means that memory ran out."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from discover.runs.files import is_installed, shown_path

SIGNS = re.compile(r"out of memory|(can't|cannot) allocate memory|not enough memory|bad_alloc")


class MissingExtra(ModuleNotFoundError, ValueError):
    """An optional dependency is not installed. Like bad input, that is for the user to mend."""


@contextmanager
def needs_the_extra(extra: str) -> Iterator[None]:
    """Go around the imports of what this extra installs, so that an error names it."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        raise MissingExtra(
            f"this needs {package}, which comes with the extra `{extra}`: "
            f"pip install 'discover-tpr[{extra}]'",
            name=package,
        ) from None


def is_ours(error: BaseException) -> bool:
    """Return whether this package raised it, to refuse its input."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    module = frames[-1].f_globals.get("__name__", "") if frames else ""
    return isinstance(error, ValueError | OverflowError) and module.startswith("discover.")


def described(error: BaseException, root: Path) -> str:
    """Give our own in full, and another's by its type and the project's last line on its way."""
    name = type(error).__name__
    if is_ours(error):
        return f"{name}: {error}"[:2000]
    if isinstance(error, ModuleNotFoundError) and error.name:
        name += f" ({error.name})"
    places = [
        (Path(frame.f_code.co_filename), line)
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        places.append((Path(error.filename), error.lineno))
    own = [(file, n) for file, n in places if file.is_relative_to(root) and not is_installed(file)]
    where = [f" in {shown_path(file, root)}, line {line}" for file, line in own or places]
    return f"{name}{''.join(where[-1:])}. pytest's own output has its message"


def raise_if_out_of_memory(error: BaseException) -> None:
    if isinstance(error, MemoryError) or SIGNS.search(str(error).lower()):
        detail = " ".join(str(error).split())[:300]
        said = "ran out of memory" + (f" ({detail})" if detail else "")
        raise MemoryError(detail if detail.startswith("ran out of memory") else said) from None
