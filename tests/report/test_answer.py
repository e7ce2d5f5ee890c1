"""What the report says, and that it turns with the results."""

import re
import shlex
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from discover import Evidence
from discover.cli import main
from discover.report.folder import write_report
from discover.report.summary import RunSummary
from discover.stats.cases import Case
from discover.stats.evidence import judge
from discover.stats.results import Run, build_results
from tests.helpers.reports import (
    around,
    cell,
    new_claim,
    odd_run,
    page_of,
    run_of,
    said,
    simple,
    text_of,
)

WORDING = {"holds": "Yes: {a:%} against {b:%}.", "fails": "No: {a} against {b}."}
WORDING["mixed"] = "In {held} of {cases}, but not for {others}."


def versus(a, b, holds=True, **params):
    evidence = Evidence(range(5))
    evidence.require(holds, "the control must pass", values=[a] * 5)
    evidence.greater(around(a), [b] * 5, 0.1, scale="accuracy", names=("ours", "theirs"))
    return judge(evidence, params)


def chosen(results):
    return [remark.claim for remark in RunSummary(results).answers[0].remarks]


@pytest.mark.parametrize(
    ("cells", "worded", "generated"),
    [
        (
            [versus(0.9, 0.25)],
            "Yes: 90% against 25%.",
            "Accuracy, ours against theirs: 0.900 against 0.250, a median paired difference of "
            "0.650 (90% interval 0.640 to 0.660). Needed: a lead over 0.1.",
        ),
        ([versus(0.25, 0.9)], "No: 0.250 against 0.900.", "theirs: 0.250 against 0.900"),
        (
            [versus(0.9, 0.2, task="copy"), versus(0.2, 0.9, task="sort")],
            "In 1 of 2, but not for sort.",
            "Holds in 1 of 2 cases (copy). It fails in 1 (sort). Accuracy, ours against theirs: "
            "0.900 against 0.200 (copy); 0.200 against 0.900 (sort).",
        ),
        ([versus(0.9, 0.2, holds=False)], None, "A control failed: the control must pass."),
        ([Case(verdict="error", reason="KeyError: 3")], None, "KeyError: 3."),
        (
            [versus(0.9, 0.2, task="copy"), Case(verdict="not-run", params={"task": "sort"})],
            None,
            "Holds in the 1 that ran (copy). 1 of its 2 cases did not run.",
        ),
    ],
)
def test_the_answer_turns_with_the_results(cells, worded, generated):
    (plain,) = said(run_of(new_claim({"title": "A wins"}, cells)))
    assert generated in plain
    claim = new_claim({"title": "A wins", "wording": WORDING}, cells)
    assert said(run_of(claim)) == [worded or plain]


def test_a_slot_may_range_over_the_cases_that_hold_or_over_the_others():
    cells = [versus(0.9, 0.2, n=1), versus(0.8, 0.3, n=2), versus(0.4, 0.7, n=3)]
    wording = {"mixed": "{held.a:%} against {held.b:%}, or else {others.a:%} against {others.b}."}
    claim = new_claim({"wording": wording}, cells)
    assert said(run_of(claim)) == ["80% to 90% against 20% to 30%, or else 40% against 0.700."]


def test_good_news_never_crowds_out_bad():
    good = [simple(f"good-{i}", 1, wording={"holds": "Yes."}) for i in range(9)]
    assert chosen(run_of(*good, simple("bad", -1))) == ["bad", *(f"good-{i}" for i in range(4))]


def test_the_claim_that_is_worded_for_every_standing_leads():
    aside = simple("aside", 1, wording={"holds": "Besides."})
    main = new_claim({"id": "main", "wording": WORDING}, [versus(0.9, 0.25)])
    assert said(run_of(aside, main)) == ["Yes: 90% against 25%.", "Besides."]


def test_an_undecided_claim_gives_way_only_beside_a_failing_one():
    evidence = Evidence(range(5))
    evidence.greater([1, 1, 1, -1, -1], 0)
    undecided = new_claim({"id": "undecided", "title": "Maybe"}, [judge(evidence, {})])
    good = [simple(f"good-{i}", 1, wording={"holds": "Yes."}) for i in range(9)]
    assert chosen(run_of(*good, undecided))[0] == "undecided"
    assert "undecided" not in chosen(run_of(*good, undecided, simple("bad", -1)))


@pytest.mark.parametrize(
    ("a", "words"),
    [(0.2, "drop"), (0.8, "rise")],
)
def test_a_drop_that_is_a_rise_is_called_one(a, words):
    evidence = Evidence(range(5))
    evidence.less(around(a), [0.5] * 5, 0.1)
    (line,) = said(run_of(new_claim({}, [judge(evidence, {})])))
    assert line.endswith(
        f"{words} of 0.300 (90% interval 0.290 to 0.310). Needed: a drop over 0.1."
    )


@pytest.mark.parametrize(
    ("run", "start"),
    [({"problems": ["Ctrl-C."]}, "is incomplete"), ({"selection": "-k"}, "selected only part")],
)
def test_a_partial_or_broken_run_says_so_first(run, start, tmp_path):
    page = page_of(
        build_results(Run(seeds=list(range(5)), **run), [simple("claim-0", 1)]), tmp_path
    )
    assert page.index(f"This run {start}") < page.index("claim-0 holds")
    for name in ("summary.md", "table-of-findings.md", "table-of-findings.tex"):
        assert f"This run {start}" in (tmp_path / name).read_text("utf-8")


def test_what_its_source_never_claimed_is_no_refutation_of_the_source(tmp_path):
    page = page_of(run_of(simple("exact", -1, disclaimed_by="the paper")), tmp_path)
    assert "This agrees with the paper, which never claimed it" in page.split("Take the numbers")[0]


def test_a_failed_control_shows_the_failing_cases_own_values(tmp_path):
    cells = [versus(0.34, 0, task="reverse"), versus(0.002, 0, holds=False, task="interleave")]
    assert "Failed in 1 of 2 cases (interleave), at 0.002." in page_of(
        run_of(new_claim({}, cells)), tmp_path
    )


def test_every_seeds_values_ranks_and_a_notes_cases_can_be_read(tmp_path):
    evidence = Evidence([0, 1, 2, 7, 42])
    evidence.greater([0.91, 0.92, 0.93, 0.94, 0.95], [0.5] * 5, ideal=[0.99] * 5)
    evidence.values("Chosen", {"rank": [1] * 5})
    evidence.note("A bag passes too.")
    page = page_of(run_of(new_claim({}, [judge(evidence, {"n": 1}), cell(1, n=2)])), tmp_path)
    assert " 42 0.950 0.500 0.990 0.450 " in page
    assert "rank n = 1 1 " in page
    assert "In 1 of 2 cases (n = 1): A bag passes too." in page
    assert not re.search(r"\bcells?\b|recorded", page.split("</style>")[-1].split("A holds")[-1])


@pytest.mark.slow
def test_hundreds_of_cases_are_summarised_and_kept_in_the_csv(tmp_path):
    cells = [cell(1 if n % 100 else -1, n=n) for n in range(1000)]
    page = page_of(run_of(new_claim({}, cells)), tmp_path)
    assert "Holds in 990 of 1,000 cases" in page
    assert "Shown here are 20 of its 1,000 cases" in page
    assert (tmp_path / "per_seed.csv").read_text(encoding="utf-8").count("\n") == 5001


@pytest.mark.slow
def test_every_figure_is_a_valid_svg_and_a_pdf(tmp_path):
    page = write_report(odd_run(), tmp_path).read_text(encoding="utf-8")
    stems = re.findall(r'href="(figures/[^"]+)\.svg"', page)
    assert len(set(stems)) == page.count("<svg xmlns") == 5
    for stem in stems:
        assert (
            ElementTree.parse(tmp_path / f"{stem}.svg").getroot().tag
            == "{http://www.w3.org/2000/svg}svg"
        )
        assert (tmp_path / f"{stem}.pdf").read_bytes().startswith(b"%PDF")
    write_report(run_of(simple("other", 1)), tmp_path)
    assert sorted(path.name for path in tmp_path.glob("figures/*")) == [
        "other.cases.pdf",
        "other.cases.svg",
    ]


def test_text_stays_text_in_the_tables_to_take_away(tmp_path):
    title = r"[50%] of $x_1$ & \input{y} <b> #1 ~ ^ | R² ≥ λ"
    write_report(run_of(simple("a", 1), simple("b", -1, title=title)), tmp_path)
    assert r"\[50%\] of \$x\_1\$ &amp; \\input{y} &lt;b&gt;" in (
        tmp_path / "table-of-findings.md"
    ).read_text("utf-8")
    latex = (tmp_path / "table-of-findings.tex").read_text(encoding="ascii")
    assert r"{[}50\%{]} of \$x\_1\$ \& \textbackslash{}input\{y\} \textless{}b" in latex
    if shutil.which("pdflatex"):
        (tmp_path / "paper.tex").write_text(
            r"\documentclass{article}\begin{document}\input{table-of-findings}\end{document}"
        )
        subprocess.run(
            ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, check=True, capture_output=True
        )


def test_a_file_of_the_users_is_never_replaced(tmp_path):
    write_report(run_of(simple("a", 1)), tmp_path)
    (tmp_path / "figures/b.cases.svg").write_text("mine")
    with pytest.raises(ValueError, match=r"b\.cases\.svg is not from a report"):
        write_report(run_of(simple("b", 1)), tmp_path)
    write_report(run_of(simple("c", 1)), tmp_path)
    assert (tmp_path / "figures/b.cases.svg").read_text() == "mine"


def compared(tmp_path, out, **runs):
    for name, results in runs.items():
        write_report(results, tmp_path / name)
    code = main(["report", *(str(tmp_path / name) for name in runs), "--out", str(tmp_path / out)])
    return code, " ".join(text_of((tmp_path / out / "index.html").read_text("utf-8")).split())


@pytest.mark.slow
def test_absence_is_no_disagreement_and_other_cases_are(tmp_path):
    def failing(task):
        return new_claim({}, [cell(-1 if own == task else 1, task=own) for own in "xy"])

    _, page = compared(
        tmp_path, "out", a=run_of(failing("x"), simple("b", 1)), b=run_of(failing("y"))
    )
    assert "disagree on 1 of 1 claim " in page
    assert "which is no disagreement: 1 claim." in page
    assert "Verdicts disagree in some cases (y; x)" in page


@pytest.mark.slow
def test_a_comparison_leaves_no_strays_and_takes_no_runs_place(tmp_path):
    one, other = run_of(simple("a", 1)), run_of(simple("a", -1))
    compared(tmp_path, "out", a=one, b=other, c=one)
    compared(tmp_path, "out", a=one, b=other)
    assert not list(tmp_path.glob("out/**/run-3*"))
    assert re.search(
        r'the run <strong>b<.*href="index.html"', (tmp_path / "out/run-2.html").read_text("utf-8")
    )

    code, page = compared(tmp_path, "a", a=one, b=other)
    assert code == 2
    assert "holds “a holds”" in page
    before = (tmp_path / "a/verdicts.json").read_bytes()
    assert main(["report", str(tmp_path / "b"), "--out", str(tmp_path / "a")]) == 0
    assert next(tmp_path.glob("a/replaced-*.json")).read_bytes() == before


SUITE = """
@pytest.mark.claim("a/1", "A")
@pytest.mark.parametrize("task", ["copy", "sort"])
def test_a(task, evidence): evidence.greater([1] * 5, 0, 0.5)

@pytest.mark.claim("b", "B")
def test_b(evidence): evidence.greater([1] * 5, 0)
"""


@pytest.mark.slow
def test_the_rerun_command_runs_as_printed_and_spares_the_report(project, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")  # As after `make claims`
    project.write(SUITE)
    (project.pytester.path / ".venv").symlink_to(sys.prefix)
    project.pytester.run(project.pytester.path / ".venv/bin/python", "-m", "pytest")
    before = project.page
    subprocess.run(
        shlex.split(project.results["claims"][0]["rerun"]), check=True, capture_output=True
    )
    assert project.page == before
    assert len(list(project.folder.glob("reruns/*/index.html"))) == 1


def test_what_did_not_run_is_not_counted_and_changes_no_fingerprint(project):
    project.write(SUITE)
    project.run()
    whole = project.results["claims"][0]["fingerprint"]
    project.run("-k", "copy")
    assert "1 of 2 claims ran, on 5 seeds" in project.page
    assert project.results["claims"][0]["fingerprint"] == whole


def test_a_collection_error_names_its_file_and_its_cause(project):
    project.write(f"import no_such_module\n{SUITE}")
    project.run()
    assert re.search(
        "test_claims.py could not be collected: ModuleNotFoundError.*no_such_module", project.page
    )


@pytest.mark.parametrize(
    "option", ['wording={"holds": "{c}"}', 'wording={"good": ""}', "value_labels=3"]
)
def test_bad_words_are_a_usage_error(project, option):
    project.write(SUITE.replace('"B"', f'"B", {option}'))
    assert project.run().ret == 4


def test_claims_that_lead_come_first_in_their_order_and_hide_no_failure():
    def claim(name, score, **options):
        wording = {"holds": name, "fails": name}
        return new_claim({"id": name, "wording": wording, **options}, [versus(score, 0.25)])

    leading = [claim(f"step {n}", 0.9, lead=n) for n in range(6, 0, -1)]
    results = run_of(claim("good", 0.9), *leading, claim("bad", 0.1))
    assert said(results) == [*(f"step {n}" for n in range(1, 7)), "bad"]


def test_a_revised_claim_says_so_on_its_card(tmp_path):
    claim = new_claim({"revised": "The margin was <b>halved</b>."}, [versus(0.9, 0.25)])
    assert "Revised The margin was <b>halved</b>." in page_of(run_of(claim), tmp_path)
