"""Render the templates."""

from pathlib import Path

import jinja2

from discover.report import exports, joining, outline, replicates, wording
from discover.verdicts.looks import chance_of_at_least, needed
from discover.verdicts.results import Results
from discover.verdicts.storage import as_data

_PACKAGE = Path(__file__).parent.parent
# Inside the package once installed, and beside it in a checkout.
TEMPLATES = [_PACKAGE / "report_templates", _PACKAGE.parent / "report_templates"]


def environment(overrides: Path | None) -> jinja2.Environment:
    """An override may extend the template that it replaces, as "default/NAME"."""
    ours = jinja2.FileSystemLoader(next(folder for folder in TEMPLATES if folder.is_dir()))
    theirs = [jinja2.FileSystemLoader(overrides)] if overrides else []
    pages = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*theirs, ours, jinja2.PrefixLoader({"default": ours})]),
        autoescape=lambda name: not (name or "").endswith(".md.j2"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    pages.filters |= {
        "number": wording.number,
        "counted": wording.counted,
        "cell_name": wording.cell_name,
        "md": exports.markdown_text,
    }
    pages.globals |= {
        "outline": outline,
        "joining": joining,
        "wording": wording,
        "replicates": replicates,
    }
    return pages


def anchors(results: Results) -> dict[str, str]:
    """By claim id. They are numbered, since an id may hold any character."""
    return {claim.id: f"claim-{number}" for number, claim in enumerate(results.claims, start=1)}


def context(results: Results) -> dict[str, object]:
    """The templates' variables."""
    from discover.report import figures  # matplotlib is slow to load, and checks do not need it.

    count = len(results.seeds)
    enough = needed(count)
    cells = [cell for claim in results.claims for cell in claim.cells]
    return {
        "results": results,
        "run": as_data(results),  # The same as plain data, which users' templates rely on
        "figures": figures,
        "beside": outline.companions(results.claims),
        "anchor": anchors(results),
        "needed": enough,
        "missed": enough and chance_of_at_least(enough, count, 0.8),
        "rules": {cell.rule for cell in cells if cell.rule},
        "looks": sorted({cell.looks for cell in cells if cell.looks}),
        "other_replicates": any(replicates.has_its_own(cell, results) for cell in cells),
        "has_ideals": any(cell.ideal for cell in cells),
        "has_missing_runs": any(None in cell.a or None in cell.b for cell in cells),
    }
