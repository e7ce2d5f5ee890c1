"""Render the templates."""

from math import exp, lgamma, log
from pathlib import Path
from typing import Any

import jinja2

from discover.falsify.results import Results, cell_name
from discover.falsify.rule import needed
from discover.report import exports, outline, wording

_PACKAGE = Path(__file__).parent.parent
# Inside the package once installed, and beside it in a checkout.
TEMPLATES = [_PACKAGE / "report_templates", _PACKAGE.parent / "report_templates"]


def environment(overrides: Path | None) -> jinja2.Environment:
    """An override may extend the template that it replaces, as "default/NAME"."""
    own = jinja2.FileSystemLoader(next(folder for folder in TEMPLATES if folder.is_dir()))
    loaders: list[jinja2.BaseLoader] = [jinja2.FileSystemLoader(overrides)] if overrides else []
    made = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*loaders, own, jinja2.PrefixLoader({"default": own})]),
        autoescape=lambda name: not (name or "").endswith(".md.j2"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    made.filters |= {"number": wording.number, "md": exports.markdown_text}
    made.filters |= {"median": outline.median, "counted": wording.counted, "cell_name": cell_name}
    made.globals |= {"outline": outline, "wording": wording}
    return made


def context(results: Results) -> dict[str, Any]:
    from discover.report import figures  # matplotlib is slow to load, and checks do not need it.

    count = len(results["seeds"])
    enough = needed(count)
    return {
        "run": results,
        "figures": figures,
        "beside": outline.companions(results["claims"]),
        # Numbered, since an id may hold any character.
        "anchor": {claim["id"]: f"claim-{i + 1}" for i, claim in enumerate(results["claims"])},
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
