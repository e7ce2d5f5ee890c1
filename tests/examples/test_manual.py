"""The manual's examples, run as they are printed."""

import json
import re
import subprocess
import sys
import zipfile
from shutil import copy, copytree

import pytest

from tests.helpers.files import ROOT, python_blocks, run

FIRST, GATE, *OTHERS = python_blocks("docs/writing-a-claim.md")


@pytest.mark.parametrize("block", OTHERS, ids=["metric", "impostor", "long"])
def test_the_claims_hold(project, block):
    project.write(block)
    assert project.run().ret == 0
    assert list(project.verdicts.values()) == ["supported"]


@pytest.mark.parametrize(("block", "code"), [(FIRST, 0), (GATE, 1)], ids=["first", "gate"])
def test_the_worked_examples_print_what_the_manual_shows(project, block, code):
    page = (ROOT / "docs/writing-a-claim.md").read_text(encoding="utf-8")
    shown = page.partition(f"{block}```\n\n```text\n")[2].partition("```")[0].split()
    project.write(block)
    result = project.run()
    assert result.ret == code
    assert shown
    assert " ".join(shown) in " ".join(result.stdout.str().split())


def test_a_trackers_export_reaches_a_report(project):
    copytree(ROOT / "examples/tracker", project.pytester.path, dirs_exist_ok=True)
    assert project.run().ret == 0
    assert "10 seeds, 1 missing" in project.page


@pytest.mark.slow
def test_the_tutorial_reaches_a_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run(python_blocks("docs/auditing.md")[0])
    claims = json.loads((tmp_path / "audit/verdicts.json").read_bytes())["claims"]
    supported = {claim["id"] for claim in claims if claim["verdict"] == "supported"}
    assert {
        "roles-matter",
        "binding",
        "substitution",
        "surgery",
        "answers-on-new-words",
    } <= supported


def test_the_shards_are_merged():
    names = run(*python_blocks("docs/performance.md"))
    assert (names["shards"][0].rows, names["tpr"].role_dim) == (20_000, 3)


@pytest.mark.slow
def test_the_notebook_shows_what_it_says():
    cells = json.loads((ROOT / "examples/sound_diagnostic.ipynb").read_bytes())["cells"]
    names = run("\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"))
    assert names["r2_of_factoring_each"](names["noise"]) > 0.999
    on_sequences, on_symbols = names["r2_on_new_sequences"], names["r2_on_new_symbols"]
    assert (
        on_sequences(names["noise"]) < 0.02 < 0.99 < on_sequences(names["looked_up"](names["rows"]))
    )
    assert on_symbols(names["looked_up"]) < 0.02 < 0.7 < on_symbols(names["network"].states)
    assert names["outcome"].verdict == "supported"


def prose_of(page):
    return "".join(page.read_text(encoding="utf-8").split("```")[::2])


def test_links_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose_of(page)):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            headings = re.findall(r"^#+ (.*)", prose_of(target), re.MULTILINE) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
            assert anchor in anchors, (page.name, file, anchor)


@pytest.mark.slow
def test_the_wheel_has_every_module_and_template(tmp_path):
    # Not "build" itself: the folder of that name which setuptools leaves would pass for it.
    pytest.importorskip("build.env", reason="needs the extra `dev`")
    copytree(ROOT / "discover", tmp_path / "discover")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        copy(ROOT / name, tmp_path)
    subprocess.run([sys.executable, "-m", "build", "--wheel"], cwd=tmp_path, check=True)
    files = (path for path in ROOT.glob("discover/**/*.*") if path.suffix != ".pyc")
    expected = {path.relative_to(ROOT).as_posix() for path in files}
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert expected <= set(wheel.namelist())


def samples(task, folder, right, metric="acc", filters=("none",)):
    """Write them as lm-evaluation-harness does."""
    rows = [
        {
            "doc_id": n,
            "doc_hash": f"{n:08}",
            "filter": name,
            "metrics": [metric],
            metric: int(score),
        }
        for name in filters
        for n, score in enumerate(right)
    ]
    file = folder / f"samples_{task}_2026-01-02T03-04-05.000006.jsonl"
    file.write_text("\n".join(map(json.dumps, rows)))


@pytest.fixture
def gate_on(project):
    """Run the example's gate on another task."""
    root = project.pytester.path
    copytree(ROOT / "examples/evals", root, dirs_exist_ok=True)

    def run_it(task):
        source = (ROOT / "examples/evals/test_evals.py").read_text(encoding="utf-8")
        (root / "test_evals.py").write_text(source.replace('"agreement"', repr(task)), "utf-8")
        return project.run()

    return run_it


def test_the_evals_example_passes_on_its_own_files(project, gate_on):
    assert gate_on("agreement").ret == 0
    assert set(project.verdicts.values()) == {"supported"}


def test_the_evals_example_reads_the_right_task_and_lets_nothing_undecided_pass(project, gate_on):
    new, stored = (project.pytester.path / name for name in ("new", "stored"))
    samples("sums", stored, [n < 300 for n in range(500)])
    samples("sums", new, [40 <= n < 325 for n in range(500)])
    for folder in (new, stored):
        samples("sums_2digit", folder, [True] * 400)
    assert gate_on("sums").ret == 1
    (cell,) = project.results["claims"][0]["cells"]
    assert (cell["verdict"], cell["effect"]) == ("inconclusive", pytest.approx(-0.03))


def test_the_evals_example_lists_the_metrics_and_filters_that_are_there(project, gate_on):
    for folder in ("new", "stored"):
        filters = "strict-match", "flexible-extract"
        samples("gsm8k", project.pytester.path / folder, [True] * 9, "exact_match", filters)
    gate_on("gsm8k").stdout.fnmatch_lines(["*'exact_match'*'flexible-extract', 'strict-match'*"])
