"""Write a report's files, all of them or none."""

import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import jinja2

from discover.plumbing.atomic import write_whole
from discover.report.comparison import comparison_rows
from discover.report.exports import per_seed_csv
from discover.report.pages import anchors, context, environment
from discover.verdicts.results import Results
from discover.verdicts.storage import as_data, dumps

FILES = ("index.html", "verdicts.json", "summary.md", "per_seed.csv")
# Added outside the templates, which users may replace.
SIGNATURE = "<!-- Written by discover-tpr -->\n"


class NotWritten(ValueError):
    """The report could not be written. What the folder held before is untouched."""


def check_usable(folder: Path, templates: Path | None = None) -> None:
    """Find out before the work, not after it. Creates nothing."""
    try:
        nearest = next(
            p for p in (folder, *folder.absolute().parents) if p.exists() or p.is_symlink()
        )
        if not nearest.is_dir():
            raise NotADirectoryError(f"{nearest} is not a folder")
        tempfile.TemporaryFile(dir=nearest).close()
        if blocked := [name for name in FILES if (folder / name).is_dir()]:
            raise IsADirectoryError(f"{folder / blocked[0]} is a folder")
        page = folder / "index.html"
        if page.exists():
            foreign = [] if SIGNATURE.strip().encode() in page.read_bytes() else [page.name]
        elif (folder / "verdicts.json").exists():
            foreign = []
        else:
            foreign = [name for name in FILES if (folder / name).exists()]
        if foreign:
            raise FileExistsError(f"its {foreign[0]} is not from a report, and would be lost")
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


def _publish(folder: Path, files: Mapping[str, str]) -> Path:
    check_usable(folder)
    folder.mkdir(parents=True, exist_ok=True)
    contents = {}
    for name, text in files.items():
        signed = text + SIGNATURE if name.endswith(".html") else text
        contents[folder / name] = signed.encode("utf-8", errors="backslashreplace")
    write_whole(contents)
    return folder / "index.html"


def write_report(results: Results, folder: Path, templates: Path | None = None) -> Path:
    """Returns the page's path."""
    stored = dumps(as_data(results), indent=1) + "\n"
    try:
        pages = environment(templates)
        values = context(results)
        files = {
            "index.html": pages.get_template("report.html.j2").render(values),
            "verdicts.json": stored,
            "summary.md": pages.get_template("summary.md.j2").render(values),
            "per_seed.csv": per_seed_csv(results),
        }
        return _publish(folder, files)
    except Exception as error:  # A user's template can raise anything.
        message = f"the report was not written to {folder}: {type(error).__name__}: {error}"
        with suppress(OSError):
            rescue = Path(tempfile.mkdtemp(prefix="discover-")) / "verdicts.json"
            rescue.write_text(stored, encoding="utf-8")
            message += f". The results are kept in {rescue}"
        raise NotWritten(message) from error


def write_comparison(
    runs: Mapping[str, Results], folder: Path, templates: Path | None = None
) -> Path:
    """A claims × runs table, which links to each run's own page."""
    try:
        pages = environment(templates)
        values = {
            "runs": runs,
            "rows": comparison_rows(list(runs.values())),
            "anchors": list(map(anchors, runs.values())),
        }
        files = {
            "index.html": pages.get_template("comparison.html.j2").render(values),
            "summary.md": pages.get_template("comparison.md.j2").render(values),
        }
        run_page = pages.get_template("report.html.j2")
        for number, results in enumerate(runs.values(), start=1):
            files[f"run-{number}.html"] = run_page.render(context(results))
        return _publish(folder, files)
    except Exception as error:
        message = f"the comparison was not written to {folder}: {type(error).__name__}: {error}"
        raise NotWritten(message) from error
