"""What a run was made with."""

import platform
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timezone
from importlib import metadata
from pathlib import Path


def _commit(folder: Path) -> str:
    def git(*arguments: str) -> str:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, capture_output=True, check=True, timeout=20
        )
        return done.stdout.decode(errors="replace").strip()

    try:
        changed = git("status", "--porcelain", "--untracked-files=no")
        return git("rev-parse", "--short=12", "HEAD") + (
            ", with uncommitted changes" if changed else ""
        )
    except (OSError, subprocess.SubprocessError):
        return "unknown"


def provenance(folder: Path, seconds: float, packages: Iterable[str]) -> dict[str, str | float]:
    versions = {"Python": platform.python_version()}
    for name in ("discover-tpr", *packages):
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return {
        "Finished": datetime.now(timezone.utc).strftime("%Y-%m-%d %H:%M UTC"),
        "Seconds taken": round(seconds, 1),
        "Commit": _commit(folder),
        "Platform": f"{platform.system()} {platform.machine()}",
        **versions,
    }
