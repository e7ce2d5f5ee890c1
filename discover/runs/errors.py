"""An error as a report may show it. Only our own messages are known to hold no secret."""

import traceback
from pathlib import Path

from discover.runs.paths import is_installed, shown_path


def is_ours(error: BaseException) -> bool:
    """Whether this package raised it, to refuse its input."""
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
