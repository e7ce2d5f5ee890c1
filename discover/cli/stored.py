"""`discover report` and `discover cache`, which work on what earlier runs stored."""

import os
from argparse import Namespace
from pathlib import Path

from discover.report.folder import (
    SAVED_TPRS,
    check_usable,
    items_beside,
    keep_other_results,
    write_comparison,
    write_report,
)
from discover.runs.cache import Cache
from discover.stats.storage import read


def _run_names(files: list[Path]) -> list[str]:
    """Name each run by the part of its path that tells it from the others."""
    paths = [file.absolute() for file in files]
    common = os.path.commonpath([path.parent for path in paths])
    names = [path.relative_to(common).as_posix().removesuffix("/verdicts.json") for path in paths]
    return names if len(set(names)) == len(names) else [f"{i}: {n}" for i, n in enumerate(names, 1)]


def report(arguments: Namespace) -> None:
    check_usable(arguments.out, arguments.templates)
    files = [path / "verdicts.json" if path.is_dir() else path for path in arguments.files]
    runs = list(map(read, files))
    if len(runs) == 1:
        beside = {path.name: path.read_bytes() for path in files[0].parent.glob(SAVED_TPRS)}
        beside |= items_beside(files[0])
        if copy := keep_other_results(arguments.out, files[0]):
            print(f"{arguments.out} held another run's results. They are kept in {copy}")
        page = write_report(runs[0], arguments.out, arguments.templates, beside)
    else:
        named = dict(zip(_run_names(files), runs, strict=True))
        page = write_comparison(
            named, arguments.out, arguments.templates, [*map(items_beside, files)]
        )
    print(f"Report: {page}")


def cache(arguments: Namespace) -> None:
    store = Cache()
    if arguments.action == "clear":
        print(f"Removed {store.clear()} entries from {store.folder}")
        return
    entries = store.entries()
    for kind, label, size in entries:
        print(f"{kind:<12} {size / 1000:8.1f} kB  {label}")
    megabytes = sum(size for *_, size in entries) / 1e6
    print(f"{len(entries)} entries, {megabytes:.1f} MB, in {store.folder}")
