"""A report replaces what a report wrote, and nothing else."""

import errno
import shutil
import subprocess
from pathlib import Path

import pytest

import discover
from discover.auditor import audit as auditing
from discover.cli import main
from discover.report.cases import case_name
from discover.report.exports import latex_text
from discover.report.folder import NotWritten, check_usable, mark_as_outdated, write_report
from discover.report.ownership import RECORD, UNFINISHED
from discover.runs.files import write_whole
from discover.stats.cases import Case
from discover.stats.evidence import Evidence, judge
from discover.stats.results import Proposition, Run, build_results
from tests.helpers.synthetic import sequences, states_of, tpr_table, write_vectors

NAMES = ["verdicts.json", "summary.md", "per_seed.csv", "index.html", "table-of-findings.tex"]


def results(values=(1, 2, 3, 4, 5), params=None, **described):
    evidence = Evidence(range(5))
    evidence.greater(list(values), 0)
    proposition = Proposition(**{"id": "a", "statement": "A holds"} | described)
    return build_results(
        Run(seeds=list(range(5))), [(proposition, [judge(evidence, params or {})])]
    )


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_folder_of_the_users_own_results_is_refused(tmp_path):
    for name in NAMES[:3]:
        (tmp_path / name).write_text('{"format": 1, "mine": true}')
    before = contents(tmp_path)
    with pytest.raises(NotWritten, match="not from a report"):
        write_report(results(), tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("lost", [[], ["index.html"]])
@pytest.mark.parametrize("name", NAMES)
def test_each_file_is_known_by_its_content(tmp_path, name, lost):
    for claim in "ab":  # The second report replaces the first. Neither has a figure to draw.
        unrun = Proposition(id=claim, statement="It holds"), [Case(verdict="not-run")]
        report = build_results(Run(seeds=[0]), [unrun])
        write_report(report, tmp_path)
        for gone in lost:
            (tmp_path / gone).unlink()
    (tmp_path / name).write_text("Mine")
    mark_as_outdated(tmp_path)
    with pytest.raises(NotWritten, match=f"its {name} is not from a report"):
        write_report(report, tmp_path)
    assert (tmp_path / name).read_text() == "Mine"


@pytest.mark.parametrize("name", ["summary.md", "figures/a.cases.svg"])
def test_an_edit_is_refused_before_the_work_and_tidying_is_no_edit(tmp_path, name):
    write_report(results(), tmp_path)
    file = tmp_path / name
    file.write_bytes(file.read_bytes().replace(b"\n", b" \r\n") + b"\n")
    check_usable(tmp_path)
    file.write_bytes(file.read_bytes() + b"My remark")
    with pytest.raises(NotWritten, match="has been edited"):
        check_usable(tmp_path)


@pytest.fixture
def audit(tmp_path, rng):
    rows = sequences(rng, 100)
    states = states_of(tpr_table(rng), rows)
    file = write_vectors(tmp_path / "states", rows, states)
    options = ["--out", str(tmp_path / "out"), "--claims", "symbols-matter", "--schemes", "ltr"]
    return {
        "command": lambda *more: main(["audit", str(file), *options, *more]),
        "function": lambda: discover.audit(rows, states, out=tmp_path / "out"),
    }


@pytest.mark.slow
@pytest.mark.parametrize("way", ["command", "function"])
def test_an_audit_that_is_killed_leaves_the_older_page_marked(tmp_path, audit, monkeypatch, way):
    audit["command"]()
    monkeypatch.setattr(auditing, "run", lambda *_: pytest.exit("killed"))
    with pytest.raises(pytest.exit.Exception):
        audit[way]()
    for name in ("index.html", "summary.md"):
        assert UNFINISHED in (tmp_path / "out" / name).read_text(encoding="utf-8")
    monkeypatch.undo()
    assert audit["command"]() == 0
    assert UNFINISHED not in (tmp_path / "out/index.html").read_text(encoding="utf-8")


def test_an_audit_that_is_refused_changes_nothing(tmp_path, audit):
    audit["command"]()
    before = contents(tmp_path / "out")
    assert audit["command"]("--roles", "absent.roles") == 2
    assert contents(tmp_path / "out") == before


@pytest.mark.slow
def test_an_audit_runs_again_after_its_page_is_deleted(tmp_path, audit):
    audit["command"]()
    (tmp_path / "out/index.html").unlink()
    assert audit["command"]("--seed", "1") == 0


def test_a_folder_without_its_record_is_refused_and_its_verdicts_still_open(tmp_path):
    write_report(results(), tmp_path / "a")
    (tmp_path / "a" / RECORD).unlink()
    before = contents(tmp_path / "a")
    with pytest.raises(NotWritten, match="not from a report"):
        write_report(results(), tmp_path / "a")
    assert contents(tmp_path / "a") == before
    assert main(["report", str(tmp_path / "a"), "--out", str(tmp_path / "b")]) == 0


def test_a_full_disk_names_the_file(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(OSError, match=r"No space left.*tpr\.safetensors'"):
        write_whole({tmp_path / "tpr.safetensors": b""})


@pytest.mark.parametrize(
    ("label", "value", "name"),
    [("lr {:.0e}", 0.001, "lr 1e-03"), ("lr {:.0e}", None, "lr None"), ("{a} {}", 1, "{a} 1")],
)
def test_a_label_formats_its_value(label, value, name):
    (claim,) = results(params={"lr": value}, value_labels={"lr": label}).claims
    assert case_name(claim, claim.cases[0]) == name


@pytest.mark.parametrize(
    ("values", "said"), [((1, 2, 3, 4, 5), None), ((0.7, 2, 0.7, 4, 0.7), "Seeds 0, 2 and 4 give")]
)
def test_seeds_with_identical_values_are_pointed_out(tmp_path, values, said):
    page = write_report(results(values), tmp_path).read_text(encoding="utf-8")
    assert f"{said} identical values" in page if said else "identical values" not in page


def test_symbols_become_latex():
    assert latex_text("Δ ∞ √ é") == r"$\Delta$ $\infty$ $\surd$ é"
    assert latex_text("漢") == r"\ifdefined\Umathcode 漢\else(U+6F22)\fi{}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_any_title_compiles(tmp_path):
    every_letter = " ".join(map(chr, [*range(33, 0x500), *range(0x2000, 0x2300), 0x1F600]))
    write_report(results(title="Δ, ∞ or √ 漢"), tmp_path)
    body = rf"\input{{table-of-findings}} {latex_text(every_letter)}"
    document = rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document, encoding="utf-8")
    done = subprocess.run(
        ["pdflatex", "-interaction=batchmode", "paper"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, (tmp_path / "paper.log").read_bytes()[-2000:]
