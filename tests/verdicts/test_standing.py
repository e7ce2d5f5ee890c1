import json
from pathlib import Path

import pytest

from benchmarks.error_rates import CLAIM_RULES, HAIR, claim_rate
from discover import weigh
from discover.cli import main
from discover.verdicts.cells import Cell
from discover.verdicts.standing import standing

STORED = Path(__file__).parents[1] / "formats"
CELLS = {
    "+": Cell(**vars(weigh([1] * 5))),
    "-": Cell(**vars(weigh([-1] * 5))),
    "?": Cell(**vars(weigh([1, 1, 1, -1, -1]))),
    "v": Cell(**vars(weigh([-1] * 5, ideal=-1))),
    "n": Cell(verdict="not-run"),
    "e": Cell(verdict="error"),
    "O": Cell(**vars(weigh([-1] * 20))),  # Overwhelmingly refuted
    "b": Cell(**vars(weigh([-1] * 15 + [1] * 5))),  # Barely
    "s": Cell(**vars(weigh([1] * 7 + [-1]))),  # Barely supported
}


@pytest.mark.parametrize(
    ("cells", "at_least", "expected"),
    [
        ("++e", None, "broken"),
        ("+++", None, "holds"),
        *((f"++{other}", None, "mixed") for other in "-?v"),
        ("++n", None, "open"),  # What did not run is no case against it.
        ("+-n", None, "mixed"),
        ("-", None, "fails"),
        ("-" * 12, None, "fails"),
        ("-" * 8 + "?" * 4, None, "fails"),  # 12 / (32 × 8) is under 0.05
        ("-" * 7 + "?" * 5, None, "open"),
        ("-v", None, "fails"),
        ("-" * 4 + "v" * 8, None, "fails"),
        ("-vv", 2, "open"),  # The two that could not be tested may hold.
        ("vv", None, "untestable"),
        ("vn", None, "untestable"),
        ("v?", None, "open"),
        ("?n", None, "open"),
        ("O" + "?" * 11, None, "fails"),
        ("b" + "?" * 11, None, "open"),
        ("b" * 12, None, "fails"),
        ("s" * 12, 7, "holds"),
        ("+" * 10 + "--", 7, "holds"),
        ("+" * 9 + "---", 7, "mixed"),  # Three of six borderline cells may pass by chance.
        ("+" * 11 + "-", 12, "mixed"),
        ("-" * 8 + "?" * 4, 7, "open"),
        ("-" * 10 + "?" * 2, 7, "fails"),
    ],
)
def test_standings(cells, at_least, expected):
    assert standing([CELLS[sign] for sign in cells], at_least) == expected


@pytest.mark.parametrize("correlation", [0, 0.8, 1])
@pytest.mark.parametrize("rule", CLAIM_RULES)
def test_borderline_cells_seldom_fail_or_hold(rule, correlation):
    runs = 120
    within_alpha = 0.05 + 3 * (0.05 * 0.95 / runs) ** 0.5
    assert claim_rate(rule, [HAIR] * 12, correlation, "fails", runs) <= within_alpha
    assert claim_rate(rule, [0, 9] * 6, correlation, "holds", runs, at_least=7) <= within_alpha


def test_the_verdict_is_not_corrected():
    assert claim_rate("Sign, 5 seeds", [HAIR] * 12, 0, "refuted", 300) > 0.2


MOST = """
@pytest.mark.claim("most", "A wins on most tasks", at_least={})
@pytest.mark.parametrize("task", range(12))
def test_most(task, seeds, evidence):
    evidence.greater([1 if task > 1 else -1] * 5, {})
"""


def test_the_terminal_and_the_page_give_counts_and_the_exit_code_is_as_released(project):
    for at_least, expected, line in [
        (None, "mixed", "most  mixed: 10 of 12  Holds in 10 of 12 cases. It fails in 2 *"),
        (7, "holds", "most  holds: 10 of 12  Holds in 10 * claimed for at least 7."),
    ]:
        project.write(MOST.format(at_least, 0))
        result = project.run()
        result.stdout.fnmatch_lines([line])
        assert (result.ret, project.results["claims"][0]["standing"]) == (1, expected)
        assert "(task = 0; task = 1)" in project.page
        assert f'<article id="claim-1" class="claim {expected}"' in project.page


@pytest.mark.parametrize("at_least", [0, 13, 1.5, True, "'most'"])
def test_a_bad_at_least_is_a_usage_error(project, at_least):
    project.write(MOST.format(at_least, 0))
    assert project.run().ret == pytest.ExitCode.USAGE_ERROR


def test_a_moved_bar_changes_the_fingerprint_and_is_flagged(project):
    fingerprints = set()
    for name, at_least, bar in [("a", 7, 0.9), ("b", 7, 0.3), ("c", 8, 0.3)]:
        project.write(MOST.format(at_least, bar))
        project.folder = project.pytester.path / name
        project.run(f"--claims-report={name}")
        fingerprints.add(project.results["claims"][0]["fingerprint"])
    assert len(fingerprints) == 3
    assert main(["report", "a", "b", "--out", "both"]) == 0
    assert "Changed: bars" in Path("both/summary.md").read_text(encoding="utf-8")


EVERY_RULE = """
@pytest.mark.claim("rules", "Every rule", max_seeds=10)
@pytest.mark.parametrize("rule", ["missing", "unpaired", "tost", "no-worse", "ideal", "looks"])
def test_rules(rule, seeds, evidence):
    if rule == "missing":
        evidence.greater({11: 2, 12: 3, 13: None, 14: 2, 15: 2}, 1)
    if rule == "unpaired":
        evidence.less([1, 2, 3, None], [4, 5, 6, 7, 8, 9], paired=False)
    if rule == "tost":
        evidence.equivalent(range(9), range(8), 6, paired=False)
    if rule == "no-worse":
        evidence.no_worse([0.79] * 5, 0.8, 0.02)
    if rule == "ideal":
        evidence.greater([0.1] * 5, 0.9, ideal=[0.65] * 5)
    if rule == "looks":
        evidence.greater([seed - 0.5 for seed in seeds], [0] * len(seeds))
"""


def test_the_file_and_the_page_tell_the_whole_story(project):
    project.write(EVERY_RULE)
    project.run()
    missing, unpaired, tost, no_worse, ideal, looks = project.results["claims"][0]["cells"]
    assert (missing["a"], missing["b"], missing["bar"]) == ([2, 3, None, 2, 2], [1] * 5, 1)
    assert (missing["seeds"], missing["rule"], missing["alpha"]) == (
        [11, 12, 13, 14, 15],
        "sign",
        0.05,
    )
    assert (unpaired["rule"], len(unpaired["a"])) == ("studentised rank-sum", 4)
    assert len(unpaired["b"]) == 6
    assert (tost["rule"], tost["verdict"]) == ("two one-sided studentised rank-sum", "supported")
    assert (no_worse["comparison"], no_worse["verdict"]) == ("no-worse", "supported")
    assert (ideal["verdict"], ideal["ideal"]) == ("void", [0.65] * 5)
    assert (looks["looks"], looks["verdict"], len(looks["seeds"])) == ([5, 10], "supported", 10)
    assert project.results["seeds"] == [0, 1, 2, 7, 42]
    for words in ("5 seeds, 1 missing", "4 and 6 independent runs, 1 missing", "scores 0.65"):
        assert words in project.page
    for words in ("rank-sum test", "looks planned at 5, 10", "seeds would decide it", "10 seeds"):
        assert words in project.page
    sheet = (project.folder / "per_seed.csv").read_text("utf-8-sig").splitlines()
    row = "rules,void,missing,inconclusive,13,missing,0.0,missing,1.0,,mixed,missing,mixed: 3 of 6,"
    assert row in sheet
    assert main(["report", "report/verdicts.json", "--out", "again"]) == 0
    assert Path("again/index.html").read_text(encoding="utf-8") == project.page


def test_a_released_file_is_described_by_the_rule_that_judged_it(tmp_path):
    assert main(["report", str(STORED / "verdicts-1.json"), "--out", str(tmp_path)]) == 0
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert "that is not corrected" in page
    assert "standing" not in page


@pytest.mark.parametrize(
    ("name", "words", "others"),
    [
        ("standings", "can err more often where their spreads differ", "studentised"),
        ("standings", "A case is void, and none is", "Void cases are not counted"),
        ("standings", "Where even that is not supported", "typically misses"),
        ("items", "studentised rank-sum test", "can err more often where their spreads differ"),
    ],
)
def test_a_later_file_opens_whole_and_is_described_by_its_own_rules(tmp_path, name, words, others):
    stored = STORED / f"verdicts-1-{name}.json"
    assert main(["report", str(stored), "--out", str(tmp_path)]) == 0
    assert json.loads((tmp_path / "verdicts.json").read_bytes()) == json.loads(stored.read_bytes())
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert (words in page, others in page) == (True, False)
