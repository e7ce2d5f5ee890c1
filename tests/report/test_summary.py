"""Every output of a run says the same, and none speaks of what did not run as if it had."""

import csv
import io
import json
import re
from collections import Counter
from dataclasses import replace
from functools import cache
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from discover import Evidence
from discover.report.comparison import comparison_rows, moves
from discover.report.figures import Drawn, Figures
from discover.report.pages import anchors, environment, files_of_a_run
from discover.report.summary import RunSummary, terminal_lines
from discover.stats.cases import NOT_REACHED, NOT_SELECTED, Case
from discover.stats.evidence import judge
from discover.stats.results import Proposition, Run, build_results
from discover.stats.verdicts import OUTCOMES
from tests.helpers.reports import text_of

EFFECTS = {"supported": [1] * 5, "refuted": [-1] * 5, "inconclusive": [1, 1, 1, -1, -1]}
EFFECTS["void"] = [1] * 5
UNRUN = [NOT_SELECTED, NOT_REACHED, "skipped: offline"]
KINDS = st.sampled_from([*EFFECTS, "supported", "supported", "error", *UNRUN])
# Some claims have one kind of case, or one beside cases that did not run.
CASES = st.one_of(
    st.lists(KINDS, min_size=1, max_size=6),
    st.tuples(KINDS, st.integers(1, 4), st.lists(st.sampled_from(UNRUN), max_size=2)).map(
        lambda drawn: [drawn[0]] * drawn[1] + drawn[2]
    ),
)
CLAIMS = st.lists(st.tuples(CASES, st.booleans(), st.booleans()), min_size=1, max_size=7)
STANDINGS = ("holds", "mixed", "fails", "untestable", "open")
COUNTED = {"hold": "holds", "fail": "fails", "mixed": "mixed", "void": "void"}
COUNTED |= {
    "undecided": "undecided",
    "broken": "broken",
    "in part": "partial",
    "not run": "not run",
}
PAGES = environment(None)


@cache
def judged(kind):
    if kind not in EFFECTS:
        return Case(verdict="error" if kind == "error" else "not-run", reason=kind)
    evidence = Evidence(range(5))
    evidence.require(kind != "void", "a control")
    evidence.greater(EFFECTS[kind], 0)
    return judge(evidence)


def results_of(claims):
    described = []
    for n, (kinds, leads, is_most) in enumerate(claims):
        says = Proposition(
            id=f"claim{n}",
            statement=f"Statement{n}",
            title=f"Title{n}",
            lead=n + 1 if leads else None,
            at_least=len(kinds) // 2 + 1 if is_most else None,
            wording=dict.fromkeys(STANDINGS, f"Worded{n}."),
            disclaimed_by=f"Source{n}",
        )
        cells = [
            replace(judged(kind), params={"k": k}, covers=[f"Model{n}x{k}"] * (kind in EFFECTS))
            for k, kind in enumerate(kinds)
        ]
        described.append((says, cells))
    every = {kind for kinds, *_ in claims for kind in kinds}
    run = Run(
        seeds=[*range(5)],
        scope="It has everything.",
        selection="pytest -k some" if NOT_SELECTED in every else None,
        problems=["Ctrl-C."] * (NOT_REACHED in every),
    )
    return build_results(run, described)


def outputs_of(results):
    account = RunSummary(results)
    with patch.object(Figures, "_draw", return_value=Drawn("", "none")):  # They take the time.
        files = files_of_a_run(account, PAGES)
    files["terminal"] = "\n".join(line for line, _ in terminal_lines(account))
    values = {"runs": {"a": results}, "summaries": {"a": account}, "overall": "", "moves": []}
    values |= {"rows": comparison_rows([account]), "anchors": [anchors(results)]}
    for kind in ("md", "html"):
        files[f"comparison.{kind}"] = PAGES.get_template(f"comparison.{kind}.j2").render(values)
    return files


def badges_of(files, n):
    """Read from each output's own text."""
    badge = r'class="badge [^>]*><span[^>]*>.</span> ([^<]*)</span>'
    patterns = [
        ("index.html", rf'<th scope="row"><span {badge} <a [^>]*>Title{n}</a>'),
        ("index.html", rf"<h3><span {badge} Title{n}</h3>"),
        ("terminal", rf"\bclaim{n}  (\S+(?: \S+)*)"),
        ("summary.md", rf"\| \*\*([^*]*)\*\* \| claim{n} "),
        ("table-of-findings.md", rf"\*\*Title{n}\*\*: ([^.]*)\."),
        ("table-of-findings.tex", rf"{{Title{n}}}: ([^.]*)\."),
        ("comparison.md", rf"\(claim{n}\) \| ([^|]*) \|"),
        ("comparison.html", rf">claim{n}</code>.*?{badge}"),
    ]
    found = {re.search(pattern, files[name], re.DOTALL)[1] for name, pattern in patterns}
    found |= {*re.findall(rf"{badge} <a [^>]*>“Title{n}”", files["index.html"])}
    found |= {*re.findall(rf"- “Title{n}”: ([^.]*)\.", files["summary.md"])}
    rows = csv.DictReader(io.StringIO(files["per_seed.csv"].lstrip("\ufeff")))
    return found | {row["finding"] for row in rows if row["claim"] == f"claim{n}"}


def _unstyled(html):
    return re.sub(r"<style>.*?</style>", "", html, flags=re.DOTALL)


def tally_of(text):
    counts = re.search(r"\d+ claims?(?: ran)?(?:, on 5 seeds)?: ([^.]*)\.", text)[1]
    return {
        next(name for word, name in COUNTED.items() if word in part): int(part.split()[0])
        for part in counts.split(", ")
    }


@pytest.mark.slow
@given(CLAIMS)
@settings(max_examples=120)
def test_all_outputs_agree(claims):
    files, expected = outputs_of(results_of(claims)), Counter()
    stored = json.loads(files["verdicts.json"])["claims"]
    prose = {name: text for name, text in files.items() if not name.endswith((".json", ".csv"))}
    everything = " ".join(prose.values())
    first_screen = text_of(files["index.html"].split('id="overview"')[0])
    for n, (kinds, *_) in enumerate(claims):
        (badge,) = badges_of(files, n)
        word, ran = re.match(r"not run|\w+", badge)[0], [k for k in kinds if k not in UNRUN]
        is_partial = 0 < len(ran) < len(kinds)
        expected["partial" if is_partial and word != "broken" else word] += 1

        assert (word == "not run") == (not ran)
        assert (word == "broken") == ("error" in ran)
        assert (f"the {len(ran)} that ran" in badge) == is_partial
        assert word != "fails" or ("refuted" in ran and "supported" not in ran)
        assert word != "void" or set(ran) == {"void"}
        assert word != "mixed" or {"supported"} < set(ran)
        assert word == "holds" or set(ran) != {"supported"}
        if count := re.search(r": (\d+) of (?:the )?(\d+)", badge):
            counted = ran.count("error" if word == "broken" else "supported")
            assert (int(count[1]), int(count[2])) == (counted, len(ran))
        if len(ran) == len(kinds):
            assert OUTCOMES[stored[n]["standing"]] == word
        else:
            assert f"Worded{n}" not in everything
            assert f"Source{n}" not in everything
            assert stored[n]["standing"] != "mixed" or word == "mixed"
        if "skipped: offline" in kinds and f"“Title{n}” did not run" not in first_screen:
            assert re.search(r"And \d more", first_screen)
        if not ran:
            assert f"“Title{n}”</a>" not in files["index.html"]
        for k, kind in enumerate(kinds):
            assert kind in EFFECTS or f"Model{n}x{k}" not in everything

    assert not re.search(
        r"\b(supported|refuted|inconclusive|untestable)\b", text_of(_unstyled(everything))
    )
    for name in prose.keys() - {"comparison.md"}:
        assert tally_of(text_of(prose[name])) == expected, name
    is_whole = not expected.keys() & {"partial", "not run"}
    if not is_whole:
        for name in ("index.html", "summary.md"):
            assert "The whole has this scope: It has everything." in files[name]
    assert ("tested nothing" in first_screen) == (expected.keys() == {"not run"})


@pytest.mark.parametrize(
    ("kinds", "badge"),
    [
        (["supported"] * 4 + [NOT_SELECTED] * 8, "holds in the 4 that ran"),
        (["supported", "refuted", NOT_REACHED], "mixed: 1 of the 2 that ran"),
        (["supported", "supported", "error"], "broken: 1 of 3"),
        (["supported", "void"], "mixed: 1 of 2"),
        (["skipped: offline"], "not run"),
    ],
)
def test_the_badges_words(kinds, badge):
    assert badges_of(outputs_of(results_of([(kinds, True, False)])), 0) == {badge}


def test_a_follow_up_is_ours_in_the_exported_tables_too():
    theirs, ours = results_of([(["supported"], False, False), (["refuted"], False, False)]).claims
    ours = structs.replace(ours, beside=theirs.id, label="our follow-up")
    files = outputs_of(structs.replace(results_of([]), claims=[theirs, ours]))
    for name in ("index.html", "summary.md", "table-of-findings.md", "table-of-findings.tex"):
        assert "Our follow-up: Title1" in files[name]


def test_the_scope_has_the_subjects_of_the_cases_that_ran(project):
    project.write(
        """
@pytest.mark.claim("a", "A")
@pytest.mark.parametrize("model", ["small", "large", "huge"])
def test_a(model, evidence):
    evidence.covers(f"the {model} model")
    if model == "huge":
        pytest.skip("no memory")
    evidence.greater([1] * 5, 0)
"""
    )
    project.run("-k", "not large")
    page = " ".join(text_of(project.page).split())
    assert "This run tested only the small model." in page
    assert "“A” did not run in 1 of 3 cases (skipped: no memory)." in page


def test_the_scope_does_not_say_only_if_a_case_names_no_subject():
    results = results_of([(["supported"] * 2, False, False)])
    (claim,) = results.claims
    claim.cases[1] = replace(claim.cases[1], covers=[])
    assert RunSummary(results).scope[0] == "This run tested Model0x0, and has 1 other case."


def test_a_file_with_a_remarks_claim_has_no_claims(project):
    project.write(
        '@pytest.mark.claim("a", "A")\ndef test_a(evidence): evidence.greater([1] * 5, 0)'
    )
    project.write("def test_other(): assert (lambda remark: remark.claim)", name="test_other")
    project.run()
    assert project.results["selection"] is None


def test_a_score_that_rose_by_a_lost_run_or_a_leak_is_marked():
    def run(scores, holds=True, scale="accuracy"):
        evidence = Evidence(range(5))
        evidence.require(holds)
        evidence.greater(scores, 0.5, scale=scale)
        claim = Proposition(id="a", statement="A"), [judge(evidence)]
        return RunSummary(build_results(Run(seeds=[*range(5)]), [claim]))

    before = run([0.7, 0.8, 0.9, 0.95, 0.99])
    lost, leaky = run([None, None, 0.9, 0.95, 0.99]), run([0.99] * 5, holds=False)
    assert "runs missing" in moves(comparison_rows([before, lost]))[0].name
    assert "void" in moves(comparison_rows([before, leaky]))[0].name
    assert comparison_rows([before, run([90] * 5, scale="percent")])[0].changes == ["scales"]
