import csv
import io
import json
import re
import shutil
from itertools import compress, product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from discover import Evidence
from discover.cli import main
from discover.report.cases import where
from discover.report.folder import NotWritten, write_report
from discover.report.summary import RunSummary
from discover.stats.cases import Case
from discover.stats.evidence import judge
from tests.helpers.reports import ODD, built, cell, new_claim, odd_run, run_of, simple, text_of


def finding(claim):
    return RunSummary(run_of(claim)).findings[0].cases


def test_claims_beside_each_other_are_not_lost(tmp_path):
    claims = [simple("a", 1, beside="b"), simple("b", 1, beside="a"), simple("c", 1, beside="z")]
    assert (
        write_report(run_of(*claims), tmp_path).read_text(encoding="utf-8").count("<article") == 3
    )


def test_equal_rows_stay_within_a_table_and_merge_across_cells(tmp_path):
    evidence = Evidence(range(5))
    evidence.table("Scores", [{"score": "same"}] * 3)
    cells = [judge(evidence, {"n": n}) for n in (1, 2)]
    page = write_report(run_of(new_claim({"id": "a"}, cells)), tmp_path)
    assert page.read_text(encoding="utf-8").count(">same</td>") == 3


def test_cases_are_named_briefly_and_may_have_labels():
    cells = [cell(1 if t == "copy" else -1, task=t, d=d) for t in ("copy", "sort") for d in (8, 16)]
    cells[0] = cell(-1, task="copy", d=8)
    expected = "Holds in 1 of 4 cases (copy, {}16). It fails in 3 ({}8; {})."
    assert finding(new_claim({}, cells)) == expected.format("d = ", "d = ", "sort")
    labels = {"value_labels": {"d": "width {}", "task": {"sort": "sorting"}}}
    assert finding(new_claim(labels, cells)) == expected.format("width ", "width ", "sorting")


@given(st.lists(st.booleans(), min_size=8, max_size=8).filter(any))
def test_the_names_cover_the_chosen_cells_and_no_others(flags):
    cells = [
        Case(params=dict(zip("xyz", values, strict=True)), verdict="void")
        for values in product("ab", "cd", "ef")
    ]
    names = where(built(new_claim({}, cells)), list(compress(cells, flags)), most=8).split("; ")
    covered = [
        any(set(name.split(", ")) <= set(own.params.values()) for name in names) for own in cells
    ]
    assert covered == flags


@pytest.mark.slow
def test_text_stays_text_in_every_file(tmp_path):
    page = write_report(odd_run(), tmp_path).read_text(encoding="utf-8")
    assert "<script" not in page
    assert "<eos>" not in page
    drawn = [text_of(svg) for svg in re.findall("<svg xmlns.*?</svg>", page, re.DOTALL)]
    assert all("<eos> ⊗ $x_1$" in figure for figure in drawn[:3])
    assert "_a $b$" in drawn[1]
    summary = (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert r"&lt;eos&gt; ⊗ \$x\_1\$ \\frac{ 漢 \|" in summary
    rows = list(csv.DictReader(io.StringIO((tmp_path / "per_seed.csv").read_text("utf-8-sig"))))
    assert (rows[0]["claim"], rows[0]["cell"], len(rows)) == (f"'={ODD}", ODD, 15)
    assert rows[5]["effect"] == "-1.0"


@pytest.mark.slow
def test_text_survives_an_ascii_locale(project, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    project.write(
        f"@pytest.mark.claim({ODD!a}, {ODD!a})\n"
        f"@pytest.mark.parametrize('p', [{ODD!a}, '\\ud800'])\n"
        "def test_odd(p, evidence): evidence.greater([1] * 5, 0)"
    )
    assert project.run(isolated=True).ret == 0
    assert ODD in text_of(project.page)


@pytest.mark.slow
def test_the_page_is_rebuilt_from_the_json_alone(tmp_path):
    page = write_report(odd_run(), tmp_path / "a")
    assert main(["report", str(tmp_path / "a/verdicts.json"), "--out", str(tmp_path / "b")]) == 0
    assert (tmp_path / "b/index.html").read_bytes() == page.read_bytes()


def test_a_failed_write_keeps_the_old_report_and_the_new_results(tmp_path, monkeypatch):
    write_report(run_of(simple("old", 1)), tmp_path)
    before, write = {p: p.read_bytes() for p in tmp_path.rglob("*.*")}, Path.write_bytes

    def fill_up(path, data):
        write(path, data[:10])
        if "per_seed" in path.name:
            raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(NotWritten, match="No space") as caught:
        write_report(run_of(simple("new", 1)), tmp_path)
    assert {p: p.read_bytes() for p in tmp_path.rglob("*.*")} == before
    rescue = Path(str(caught.value).split("kept in ")[1])
    assert json.loads(rescue.read_bytes())["claims"][0]["id"] == "new"
    shutil.rmtree(rescue.parent)


@pytest.mark.slow
def test_a_comparison_puts_disagreements_and_changes_first(tmp_path):
    write_report(run_of(simple("same", 1), simple("moved", 1), simple("flip", 1)), tmp_path / "a")
    write_report(
        run_of(simple("same", 2), simple("moved", 1, 0), simple("flip", -1)), tmp_path / "b"
    )
    files = [str(tmp_path / name / "verdicts.json") for name in "ab"]
    assert main(["report", *files, "--out", str(tmp_path)]) == 0
    assert (tmp_path / "summary.md").read_text().splitlines()[2:7] == [
        "| Claim | a | b | Note |",
        "|---|---|---|---|",
        "| flip holds (flip) | holds | fails | **Verdicts disagree.**  |",
        "| moved holds (moved) | holds | holds | Changed: margins or comparisons.  |",
        "| same holds (same) | holds | holds |  |",
    ]
    assert built(simple("x", 1)).fingerprint == built(simple("x", 2)).fingerprint
    assert built(simple("x", 1)).fingerprint != built(simple("x", 1, 0)).fingerprint


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "cannot read"),
        ("[]", "Expected `object`"),
        ('{"format": 3}', "format 3"),
        ('{"format": 1, "seeds": [], "claims": []}', "complete"),
    ],
)
def test_bad_verdict_files_are_refused(tmp_path, capsys, text, cause):
    (tmp_path / "v.json").write_text(text)
    assert main(["report", str(tmp_path / "v.json"), "--out", str(tmp_path / "out")]) == 2
    assert cause in capsys.readouterr().err
