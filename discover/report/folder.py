"""Write a report's files, all of them or none, and touch no file that is somebody else's."""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import jinja2

from discover.report.comparison import MOST_MOVES, comparison_rows, moves, overall
from discover.report.ownership import BANNERS, RECORD, UNFINISHED, Owned, content_of, marked
from discover.report.pages import ITEMS, TEXTS, anchors, environment, files_of_a_run
from discover.report.summary import RunSummary
from discover.report.text import printable
from discover.runs.files import write_whole
from discover.stats.results import Results
from discover.stats.storage import as_data, dumps

FILES = ("verdicts.json", "per_seed.csv", *TEXTS)
SAVED_TPRS = "audit-tpr*.safetensors"


class NotWritten(ValueError):
    """The report could not be written. What the folder held before is untouched."""


def _refuse_others_files(folder: Path, names: Iterable[str], owned: Owned) -> None:
    for name in sorted(names):
        if (folder / name).is_dir():
            raise IsADirectoryError(f"{folder / name} is a folder")
        if (folder / name).exists() and name not in owned:
            raise FileExistsError(
                f"its {name} is not from a report that {RECORD} lists, or has been edited, and "
                "would be lost: move it, or choose another folder"
            )


def check_usable(folder: Path, templates: Path | None = None) -> None:
    """Find out before the work, not after it. Creates nothing."""
    try:
        nearest = next(
            p for p in (folder, *folder.absolute().parents) if p.exists() or p.is_symlink()
        )
        if not nearest.is_dir():
            raise NotADirectoryError(f"{nearest} is not a folder")
        tempfile.TemporaryFile(dir=nearest).close()
        owned = Owned(folder)
        _refuse_others_files(folder, {*FILES, *owned.listed}, owned)
    except OSError as error:
        raise NotWritten(f"cannot use the report folder {folder}: {error}") from None
    if templates is not None:
        if not templates.is_dir():
            raise NotWritten(f"there is no folder of templates at {templates}")
        for file in sorted(templates.glob("*.j2")):
            try:
                environment(templates).get_template(file.name)
            except (jinja2.TemplateSyntaxError, UnicodeError) as error:
                raise NotWritten(f"the template {file} is broken: {error}") from None


def _publish(folder: Path, files: Mapping[str, str | bytes], templates: Path | None) -> Path:
    check_usable(folder, templates)
    owned = Owned(folder)
    _refuse_others_files(folder, files, owned)
    contents = {}
    for name, content in files.items():
        contents[name] = printable(content).encode() if isinstance(content, str) else content
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    strays = [folder / name for name in owned.listed - files.keys()]
    contents = {RECORD: owned.record_of(contents), **contents}
    write_whole({folder / name: content for name, content in contents.items()}, remove=strays)
    return folder / "index.html"


def write_report(
    results: Results,
    folder: Path,
    templates: Path | None = None,
    beside: Mapping[str, bytes] | None = None,
) -> Path:
    """Write a report, and return its page's path. `beside` are further files, by name."""
    try:
        files = files_of_a_run(RunSummary(results), environment(templates), beside=beside)
        return _publish(folder, files, templates)
    except Exception as error:  # A user's template can raise anything.
        message = f"the report was not written to {folder}: {type(error).__name__}: {error}"
        with suppress(OSError):
            rescue = Path(tempfile.mkdtemp(prefix="discover-")) / "verdicts.json"
            rescue.write_text(dumps(as_data(results), indent=1) + "\n", encoding="utf-8")
            message += f". The results are kept in {rescue}"
        raise NotWritten(message) from error


def items_beside(source: Path) -> dict[str, bytes]:
    """Return the `items.csv` that was written with this `verdicts.json`, which lacks its rows."""
    name = source.name.replace("verdicts.json", ITEMS)  # A compared run's has a prefix.
    owned, content = Owned(source.parent), content_of(source.with_name(name))
    is_its_own = name != source.name and owned.wrote(source.name, source.read_bytes())
    return {ITEMS: content} if is_its_own and owned.wrote(name, content) else {}


def keep_other_results(folder: Path, source: Path) -> Path | None:
    """Copy the folder's own results, if they differ from the `source` that will replace them."""
    stored = folder / "verdicts.json"
    if not stored.is_file() or stored.read_bytes() == source.read_bytes():
        return None
    content = stored.read_bytes()
    copy = folder / f"replaced-{hashlib.sha256(content).hexdigest()[:8]}.json"
    write_whole({copy: content})
    return copy


def write_comparison(
    runs: Mapping[str, Results],
    folder: Path,
    templates: Path | None,
    beside: Sequence[Mapping[str, bytes]],
) -> Path:
    """Write a table of claims × runs, and each run's own page. `beside` has each run's files."""
    if (folder / "verdicts.json").exists():
        raise NotWritten(
            f"{folder} holds a run's own report, which the comparison would replace: "
            "give --out a folder of its own"
        )
    try:
        pages = environment(templates)
        summaries = {name: RunSummary(results) for name, results in runs.items()}
        rows = comparison_rows(list(summaries.values()))
        moved = moves(rows)
        values: dict[str, object] = {"runs": runs, "summaries": summaries, "rows": rows}
        values["overall"] = overall(summaries, rows, moved)
        values |= {"moves": moved[:MOST_MOVES], "more_moves": len(moved[MOST_MOVES:])}
        values["anchors"] = list(map(anchors, runs.values()))
        files: dict[str, str | bytes] = {
            "index.html": pages.get_template("comparison.html.j2").render(values),
            "summary.md": pages.get_template("comparison.md.j2").render(values),
        }
        for number, (name, summary) in enumerate(summaries.items(), start=1):
            files |= files_of_a_run(
                summary, pages, f"run-{number}.", beside[number - 1], run_name=name
            )
            files[f"run-{number}.html"] = files.pop(f"run-{number}.index.html")
        return _publish(folder, files, templates)
    except Exception as error:
        message = f"the comparison was not written to {folder}: {type(error).__name__}: {error}"
        raise NotWritten(message) from error


def mark_as_outdated(folder: Path) -> dict[Path, bytes]:
    """Mark the old report as a run begins, since it may be killed. Returns what was there."""
    owned = Owned(folder)
    before = {
        folder / name: content
        for name in (*BANNERS, "verdicts.json")
        if (content := content_of(folder / name))
        and name in owned
        and UNFINISHED.encode() not in content
    }
    write_whole({path: marked(path.name, content) for path, content in before.items()})
    return before


@contextmanager
def replacing_the_report(folder: str | os.PathLike[str] | None) -> Iterator[None]:
    """Go around the work of an audit. Input that is refused leaves the folder as it was."""
    before = {}
    if folder is not None:
        check_usable(Path(folder))
        before = mark_as_outdated(Path(folder))
    try:
        yield
    except (ValueError, OSError):
        write_whole(before)
        raise
