"""Text that stays text in Markdown, in LaTeX and in a spreadsheet."""

import csv
import io
import re
import unicodedata
from itertools import zip_longest
from typing import Any

from msgspec.structs import astuple

from discover.report.cases import RIVAL, case_name
from discover.report.contrasts import (
    Contrast,
    bounds,
    demand,
    demand_of_a_bar,
    score,
    without_rounding,
)
from discover.report.replicates import Replicate, replicates
from discover.report.summary import RunSummary
from discover.report.text import sentence
from discover.stats.cases import Case, ItemRows
from discover.stats.results import Claim, Results
from discover.stats.verdicts import OUTCOMES


def markdown_text(value: Any) -> str:
    text = " ".join(str(value).split()).replace("&", "&amp;")
    text = re.sub(r"([\\`*_\[\]|#$~!])", r"\\\1", text)
    text = re.sub(r"(?<![A-Za-z0-9])@", "@&#8203;", text)  # On GitHub, @name would notify somebody.
    return text.replace("<", "&lt;").replace(">", "&gt;")


def _greek(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    return f"$\\{name.capitalize() if letter.isupper() else name}$"


LATEX = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    **{letter: f"{{{letter}}}" for letter in "[]*"},  # After a row's end they would be its options.
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': "{''}", "`": "{`}"},
    **{"“": "{``}", "”": "{''}", "–": r"\textendash{}", "…": r"\ldots{}", "−": "$-$", "⁻": "$^-$"},
    **{"×": r"$\times$", "⊗": r"$\otimes$", "≤": r"$\le$", "≥": r"$\ge$", "±": r"$\pm$"},
    **{"≈": r"$\approx$", "→": r"$\to$", "≠": r"$\ne$"},
    **{"∞": r"$\infty$", "√": r"$\surd$", "∑": r"$\sum$", "∈": r"$\in$", "∂": r"$\partial$"},
    **{
        "←": r"$\gets$",
        "↑": r"$\uparrow$",
        "↓": r"$\downarrow$",
        "·": r"$\cdot$",
        "°": r"$^\circ$",
    },
    **{"ℓ": r"$\ell$", "µ": r"$\mu$", "‘": "{`}", "’": "{'}", "—": r"\textemdash{}"},
    **{lowered: f"$_{digit}$" for digit, lowered in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{raised: f"$^{digit}$" for digit, raised in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{letter: _greek(letter) for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"},
}
# The other letters that pdfLaTeX can set with no package
IN_ITS_FONTS = "àáâãäåæçèéêëìíîïñòóôõöøùúûüýÿāăćčďēěğīłńňōőœřśşšţťūůűźżž"
IN_ITS_FONTS += IN_ITS_FONTS.upper() + "ßıİ"


def _in_latex(letter: str) -> str:
    """XeLaTeX and LuaLaTeX take any letter. pdfLaTeX shows the number of one that it lacks."""
    if letter in LATEX or letter.isascii() or letter in IN_ITS_FONTS:
        return LATEX.get(letter, letter)
    return rf"\ifdefined\Umathcode {letter}\else(U+{ord(letter):04X})\fi{{}}"


def latex_text(value: Any) -> str:
    text = unicodedata.normalize("NFC", " ".join(str(value).split()))
    return re.sub("-(?=-)", "-{}", "".join(map(_in_latex, filter(str.isprintable, text))))


def table_of(claim: Claim, contrast: Contrast) -> list[list[str]]:
    """Give a header and a row of numbers for each case. Against a bar, there is one score."""
    header = ["Case", sentence(contrast.method).removesuffix(".")]
    if contrast.has_a_rival:
        header += [sentence(contrast.rival).removesuffix("."), "Difference"]
    rows = [[*header, "90% interval", "Needed", "Outcome"]]
    for case in contrast.cases:
        values = [score(case, "a"), score(case, "b"), case.effect][: len(header) - 1]
        rows.append(
            [
                case_name(claim, case) or "–",
                *(contrast.show(without_rounding(case, value)) for value in values),
                bounds(case, not contrast.has_a_rival, contrast.show),
                demand(case) if contrast.has_a_rival else demand_of_a_bar(case),
                OUTCOMES[case.verdict],
            ]
        )
    return rows


def _case_key(case: Case) -> str:
    """Name a case for programs, without labels, so that it stays when the wording changes."""
    return ", ".join(
        value if isinstance(value, str) and name != RIVAL else f"{name} {value}"
        for name, value in case.params.items()
    )


def _inert(text: Any) -> str:
    """Quote text that starts like a formula, which a spreadsheet would run."""
    text = str(text)
    return f"'{text}" if re.match(r"\s*[=+\-@]|[\t\r]", text) else text


def per_seed_csv(summary: RunSummary) -> str:
    results, buffer = summary.results, io.StringIO()
    writer = csv.writer(buffer)
    header = ["claim", "claim_verdict", "cell", "cell_verdict", _inert(results.replicate)]
    header += ["effect", "margin", "a", "b", "ideal", "claim_standing", "case"]
    writer.writerow([*header, "finding", "failed_controls"])
    for claim in results.claims:
        for case in claim.cases:
            start = [_inert(claim.id), claim.verdict, _inert(_case_key(case)), case.verdict]
            words = [claim.standing, _inert(case_name(claim, case)), summary.of[claim.id].badge]
            # A case with no values still gets a row, or it would vanish from the sheet.
            for row in replicates(case, results) or [Replicate(None)]:
                name = _inert("" if row.name is None else row.name)
                values = [row.effect, case.margin, row.a, row.b, row.ideal]
                writer.writerow([*start, name, *values, *words, _inert("; ".join(row.failed))])
    # Without the byte-order mark, Excel reads UTF-8 as the local code page.
    return "\ufeff" + buffer.getvalue()


def items_csv(results: Results) -> str:
    """Write every item, or nothing if no case has its items, as after reading `verdicts.json`."""
    cases = [(claim, case) for claim in results.claims for case in claim.cases if case.item_rows]
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(["claim", "case", *ItemRows.__struct_fields__])
    for claim, case in cases:
        assert case.item_rows
        start = _inert(claim.id), _inert(case_name(claim, case))
        items, clusters, *numbers = astuple(case.item_rows)
        names = ([_inert(x) if isinstance(x, str) else x for x in xs] for xs in (items, clusters))
        writer.writerows((*start, *row) for row in zip_longest(*names, *numbers))
    return "\ufeff" + buffer.getvalue() if cases else ""
