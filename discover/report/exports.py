"""Text that stays text in Markdown and in a spreadsheet."""

import csv
import io
import re
from typing import Any

from discover.report.replicates import Replicate, replicates
from discover.report.wording import cell_name
from discover.verdicts.results import Results


def markdown_text(value: Any) -> str:
    text = " ".join(str(value).split()).replace("&", "&amp;")
    text = re.sub(r"([\\`*_\[\]|#$~!])", r"\\\1", text)
    return text.replace("<", "&lt;").replace(">", "&gt;")


def _inert(text: Any) -> str:
    """A spreadsheet would run text that starts like a formula."""
    text = str(text)
    return f"'{text}" if re.match(r"\s*[=+\-@]|[\t\r]", text) else text


def per_seed_csv(results: Results) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    header = ["claim", "claim_verdict", "cell", "cell_verdict", _inert(results.replicate)]
    writer.writerow([*header, "effect", "margin", "a", "b", "ideal", "claim_standing"])
    for claim in results.claims:
        for cell in claim.cells:
            start = [_inert(claim.id), claim.verdict, _inert(cell_name(cell)), cell.verdict]
            # A cell with no values still gets a row, or it would vanish from the sheet.
            for row in replicates(cell, results) or [Replicate(None)]:
                name = _inert("" if row.name is None else row.name)
                values = [row.effect, cell.margin, row.a, row.b, row.ideal]
                writer.writerow([*start, name, *values, claim.standing])
    # Without the byte-order mark, Excel reads UTF-8 as the local code page.
    return "\ufeff" + buffer.getvalue()
