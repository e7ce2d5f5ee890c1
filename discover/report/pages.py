"""Render the templates."""

from math import exp, lgamma, log
from pathlib import Path

import jinja2

from discover.report import exports, joining, outline, wording
from discover.verdicts.results import Results
from discover.verdicts.rule import needed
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
    pages.globals |= {"outline": outline, "joining": joining, "wording": wording}
    return pages


def anchors(results: Results) -> dict[str, str]:
    """By claim id. They are numbered, since an id may hold any character."""
    return {claim.id: f"claim-{number}" for number, claim in enumerate(results.claims, start=1)}


def context(results: Results) -> dict[str, object]:
    """The templates' variables."""
    from discover.report import figures  # matplotlib is slow to load, and checks do not need it.

    count = len(results.seeds)
    enough = needed(count)
    return {
        "results": results,
        "run": as_data(results),  # The same as plain data, which users' templates rely on
        "figures": figures,
        "beside": outline.companions(results.claims),
        "anchor": anchors(results),
        "needed": enough,
        "missed": enough and _chance_of_support(count, enough, 0.8),
    }


def _chance_of_support(count: int, enough: int, rate: float) -> float:
    """That a claim which holds on this share of seeds is supported."""
    log_ways = [lgamma(count + 1) - lgamma(k + 1) - lgamma(count - k + 1) for k in range(count + 1)]
    return sum(
        exp(log_ways[k] + k * log(rate) + (count - k) * log(1 - rate))
        for k in range(enough, count + 1)
    )
