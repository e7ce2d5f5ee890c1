"""Render the templates into a report's files."""

from collections.abc import Mapping
from pathlib import Path

import jinja2

from discover.report import (
    answer,
    basis,
    contrasts,
    controls,
    exports,
    findings,
    impostors,
    joining,
    outline,
    replicates,
    sizes,
    tables,
    text,
)
from discover.report.cases import case_name
from discover.report.summary import RunSummary
from discover.runs.progress import progress
from discover.stats.keys import plural
from discover.stats.looks import chance_of_at_least, needed
from discover.stats.results import Results
from discover.stats.storage import as_data, dumps
from discover.stats.verdicts import OUTCOMES

TEMPLATES = Path(__file__).with_name("templates")
ITEMS = "items.csv"
TEXTS = {
    "index.html": "report.html.j2",
    "summary.md": "summary.md.j2",
    "table-of-findings.md": "findings.md.j2",
    "table-of-findings.tex": "findings.tex.j2",
}


def environment(overrides: Path | None) -> jinja2.Environment:
    """Set up Jinja. An override may extend the template that it replaces, as "default/NAME"."""
    ours = jinja2.FileSystemLoader(TEMPLATES)
    theirs = [jinja2.FileSystemLoader(overrides)] if overrides else []
    pages = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*theirs, ours, jinja2.PrefixLoader({"default": ours})]),
        autoescape=lambda name: not (name or "").endswith((".md.j2", ".tex.j2", ".txt.j2")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    pages.filters |= {
        "number": text.number,
        "range": text.number_range,
        "counted": text.counted,
        "plural": plural,
        "sentence": text.sentence,
        "tex": exports.latex_text,
        "md": exports.markdown_text,
    }
    pages.globals |= {
        "answer": answer,
        "basis": basis,
        "outcomes": OUTCOMES,
        "case_name": case_name,
        "sizes": sizes,
        "contrasts": contrasts,
        "table_of": exports.table_of,
        "impostors": impostors,
        "outline": outline,
        "joining": joining,
        "controls": controls,
        "reason": findings.reason,
        "tables": tables,
        "replicates": replicates,
    }
    return pages


def anchors(results: Results) -> dict[str, str]:
    """Return each claim's anchor. They are numbered, since an id may hold any character."""
    return {claim.id: f"claim-{number}" for number, claim in enumerate(results.claims, start=1)}


def files_of_a_run(
    summary: RunSummary,
    pages: jinja2.Environment,
    prefix: str = "",
    beside: Mapping[str, bytes] | None = None,
    **more: object,
) -> dict[str, str | bytes]:
    """Render a run's files. With a `prefix`, they can share a folder with other runs'.

    `beside` are files of the run that its results do not hold.
    """
    from discover.report.figures import Figures  # matplotlib is slow to load.

    results = summary.results
    files: dict[str, str | bytes] = dict(beside or {})
    if items := exports.items_csv(results):
        files[ITEMS] = items
    more = {"prefix": prefix, "run_name": "", "has_items_file": ITEMS in files} | more
    is_large = sum(len(claim.cases) for claim in results.claims) > outline.MOST_CASES_ON_A_PAGE
    with progress("Writing the report", unit=" figures", at_once=is_large) as bar:
        figures = Figures(prefix, bar.update)
        values = _context(summary) | {"figures": figures} | more
        files |= {name: pages.get_template(source).render(values) for name, source in TEXTS.items()}
    files["per_seed.csv"] = exports.per_seed_csv(summary)
    files["verdicts.json"] = dumps(values["run"], indent=1) + "\n"
    return {**{prefix + name: content for name, content in files.items()}, **figures.files}


def _context(summary: RunSummary) -> dict[str, object]:
    """Return the templates' variables."""
    results = summary.results
    count = len(results.seeds)
    enough = needed(count)
    cases = [case for claim in results.claims for case in claim.cases]
    return {
        "summary": summary,
        "results": results,
        "run": as_data(results),  # The same as plain data, which users' templates rely on
        "shown": outline.shown_cases(summary.findings),
        "anchor": anchors(results),
        "needed": enough,
        "missed": enough and chance_of_at_least(enough, count, 0.8),
        "rules": {case.rule for case in cases if case.is_weighed} or {"sign"},
        "uses_seeds": basis.uses_the_runs_seeds(results),
        "has_clusters": any(case.items and case.items.clusters for case in cases),
        "has_a_bar": any(case.bar is not None for case in cases),
        "has_a_pick": any(case.best_of > 1 for case in cases),
        "looks": sorted({case.looks for case in cases if case.looks}),
        "other_replicates": any(replicates.has_its_own(case, results) for case in cases),
        "has_ideals": any(case.ideal for case in cases),
        "has_impostors": any(case.impostors for case in cases),
        "has_missing_runs": any(None in case.a or None in case.b for case in cases),
    }
