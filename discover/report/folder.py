"""Write a report's files, all of them or none, and touch no file that is somebody else's."""

import hashlib
import re
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import jinja2

from discover.plumbing.atomic import write_whole
from discover.report.comparison import MOST_MOVES, comparison_rows, moves, overall
from discover.report.pages import TEXTS, anchors, environment, files_of_a_run
from discover.verdicts.results import Results
from discover.verdicts.storage import as_data, dumps

FIRST_FILES = ("index.html", "verdicts.json", "summary.md", "per_seed.csv")
FILES = tuple({*FIRST_FILES, *TEXTS})
# Added outside the templates, which users may replace. The list says which files are the report's.
SIGNATURE = "<!-- Written by discover-tpr -->\n"
ITS_FILES = re.compile(r"<!-- Its files: ([^>]*) -->\n<!-- Written by discover-tpr -->\s*\Z")
OUR_NAME = re.compile(r"(figures/)?\w[\w.-]*")
SAVED_TPRS = "audit-tpr*.safetensors"
UNFINISHED = "A later run began and has not finished. These are an earlier run's results."


class NotWritten(ValueError):
    """The report could not be written. What the folder held before is untouched."""


def _text(path: Path) -> str:
    return path.read_bytes().decode(errors="replace") if path.is_file() else ""


def _earlier_files(folder: Path) -> set[str]:
    """Those that the last report in this folder wrote."""
    page = _text(folder / "index.html")
    if listed := ITS_FILES.search(page):
        return set(filter(OUR_NAME.fullmatch, listed[1].split()))
    if SIGNATURE.strip() in page:  # From the first release
        runs = (path for path in folder.glob("run-*.html") if SIGNATURE.strip() in _text(path))
        return {*FIRST_FILES, *(path.name for path in runs)}
    if not page and (folder / "verdicts.json").exists():  # A report that has lost its page
        figures = (f"figures/{path.name}" for path in folder.glob("figures/*.*.*"))
        return {*FILES, *figures} - {"index.html"}
    return set()


def _refuse_others_files(folder: Path, names: Iterable[str]) -> None:
    ours = _earlier_files(folder)
    for name in sorted(names):
        if (folder / name).is_dir():
            raise IsADirectoryError(f"{folder / name} is a folder")
        if (folder / name).exists() and name not in ours:
            raise FileExistsError(f"its {name} is not from a report, and would be lost")


def check_usable(folder: Path, templates: Path | None = None) -> None:
    """Find out before the work, not after it. Creates nothing."""
    try:
        nearest = next(
            p for p in (folder, *folder.absolute().parents) if p.exists() or p.is_symlink()
        )
        if not nearest.is_dir():
            raise NotADirectoryError(f"{nearest} is not a folder")
        tempfile.TemporaryFile(dir=nearest).close()
        _refuse_others_files(folder, FILES)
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


def _publish(folder: Path, files: Mapping[str, str | bytes]) -> Path:
    check_usable(folder)
    _refuse_others_files(folder, files)
    has_its_list = ITS_FILES.search(_text(folder / "index.html"))
    earlier = _earlier_files(folder) - files.keys()
    strays = [name for name in earlier if has_its_list or name.startswith("run-")]
    contents = {}
    for name, content in files.items():
        if isinstance(content, str):
            if name == "index.html":
                content += f"<!-- Its files: {' '.join(files)} -->\n"
            content += SIGNATURE if name.endswith(".html") else ""
            content = content.encode("utf-8", errors="backslashreplace")
        contents[folder / name] = content
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    write_whole(contents, remove=[folder / name for name in strays])
    return folder / "index.html"


def write_report(
    results: Results,
    folder: Path,
    templates: Path | None = None,
    beside: Mapping[str, bytes] | None = None,
) -> Path:
    """Returns the page's path. `beside` are further files of this run, by name."""
    try:
        return _publish(
            folder, files_of_a_run(results, environment(templates)) | dict(beside or {})
        )
    except Exception as error:  # A user's template can raise anything.
        message = f"the report was not written to {folder}: {type(error).__name__}: {error}"
        with suppress(OSError):
            rescue = Path(tempfile.mkdtemp(prefix="discover-")) / "verdicts.json"
            rescue.write_text(dumps(as_data(results), indent=1) + "\n", encoding="utf-8")
            message += f". The results are kept in {rescue}"
        raise NotWritten(message) from error


def keep_other_results(folder: Path, source: Path) -> Path | None:
    """Before a report is rebuilt from `source`: copy the folder's own results, if they differ."""
    stored = folder / "verdicts.json"
    if not stored.is_file() or stored.read_bytes() == source.read_bytes():
        return None
    content = stored.read_bytes()
    copy = folder / f"replaced-{hashlib.sha256(content).hexdigest()[:8]}.json"
    write_whole({copy: content})
    return copy


def write_comparison(
    runs: Mapping[str, Results], folder: Path, templates: Path | None = None
) -> Path:
    """A claims × runs table, which links to each run's own page."""
    if (folder / "verdicts.json").exists():
        raise NotWritten(
            f"{folder} holds a run's own report, which the comparison would replace: "
            "give --out a folder of its own"
        )
    try:
        pages = environment(templates)
        rows = comparison_rows(list(runs.values()))
        moved = moves(rows)
        values: dict[str, object] = {"runs": runs, "rows": rows, "overall": overall(rows, moved)}
        values |= {"moves": moved[:MOST_MOVES], "more_moves": len(moved[MOST_MOVES:])}
        values["anchors"] = list(map(anchors, runs.values()))
        files: dict[str, str | bytes] = {
            "index.html": pages.get_template("comparison.html.j2").render(values),
            "summary.md": pages.get_template("comparison.md.j2").render(values),
        }
        for number, (name, results) in enumerate(runs.items(), start=1):
            files |= files_of_a_run(results, pages, f"run-{number}.", run_name=name)
            files[f"run-{number}.html"] = files.pop(f"run-{number}.index.html")
        return _publish(folder, files)
    except Exception as error:
        message = f"the comparison was not written to {folder}: {type(error).__name__}: {error}"
        raise NotWritten(message) from error


def mark_as_outdated(folder: Path) -> None:
    """As a run begins. If it is killed, the old report must not pass for its own."""
    page, summary = folder / "index.html", folder / "summary.md"
    html = _text(page)
    if SIGNATURE.strip() not in html or UNFINISHED in html:
        return
    start = re.search(r"<main[^>]*>|\A(?!.*<main)", html, re.DOTALL)
    end = start.end() if start else 0
    banner = f'\n<div class="warning" role="alert"><strong>{UNFINISHED}</strong></div>'
    marked = {page: html[:end] + banner + html[end:]}
    if summary.is_file():
        marked[summary] = f"> **{UNFINISHED}**\n\n{_text(summary)}"
    write_whole({path: text.encode() for path, text in marked.items()})
