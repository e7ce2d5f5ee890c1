"""Results that are made up for a test, and the pages that they give."""

import re
from html import unescape

from discover import Evidence
from discover.report.folder import write_report
from discover.report.summary import RunSummary
from discover.stats.evidence import judge
from discover.stats.results import Proposition, Run, build_results

ODD = r"<eos> ⊗ $x_1$ \frac{ 漢 | <script>alert(1)</script>"


def cell(effect, margin=0.1, **params):
    evidence = Evidence(range(5))
    evidence.greater([effect] * 5, 0, margin)
    return judge(evidence, params)


def run_of(*claims):
    return build_results(Run(seeds=list(range(5))), claims)


def new_claim(described, cells):
    return Proposition(**{"id": "a", "statement": "A holds"} | described), cells


def built(claim):
    return run_of(claim).claims[0]


def simple(name, effect, margin=0.1, **more):
    return new_claim({"id": name, "statement": f"{name} holds", **more}, [cell(effect, margin)])


def odd_run():
    evidence = Evidence(range(5))
    evidence.require([True] * 5, ODD, values=range(5))
    evidence.equivalent([0, 0.1, 0.2, 0, 0], 0, 0.5, why=ODD, what=ODD)
    evidence.note(ODD)
    evidence.values(ODD, {ODD: [1, 2]})
    evidence.table(ODD, [{ODD * 3: ODD * 3}])
    evidence.table(ODD, [{ODD: 1}], appendix=True)
    evidence.curve(ODD, [1, 10], {"_a $b$": [[1, 2], [2, None]]}, x_label=ODD, log_x=True)
    evidence.heatmap(ODD, {ODD: {ODD: 0.5}})
    evidence.points(ODD, {ODD: (0, 1)})
    described = {"id": f"={ODD}", "statement": ODD + "x" * 200, "source": ODD, "group": ODD}
    claim = new_claim(described, [judge(evidence, {"p": ODD})])
    return run_of(claim, simple("no", -1, beside=described["id"], label=ODD), simple("yes", 1))


def text_of(html):
    return unescape(re.sub(r"<[^>]*>", " ", html))


def around(value):
    return [value - 0.01, value, value, value, value + 0.01]


def said(results):
    return [remark.text for remark in RunSummary(results).answers[0].remarks]


def page_of(results, folder):
    return " ".join(text_of(write_report(results, folder).read_text(encoding="utf-8")).split())
