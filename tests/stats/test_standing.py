from copy import copy
from pathlib import Path

import numpy as np
import pytest

from benchmarks import claim_rates
from discover import weigh
from discover.cli import main
from discover.stats.cases import Case
from discover.stats.multiplicity import corrected
from discover.stats.results import Proposition, Run, build_results


def cell_of(*arms, **options):
    return Case(comparison="greater", **vars(weigh(*arms, **options)))


CELLS = {
    "+": cell_of([5, 6, 7, 6, 5]),
    "-": cell_of([-5, -6, -7, -6, -5]),
    "?": cell_of([1, 2, 3, -1, -2]),
    "v": cell_of([-1] * 5, ideal=-1),
    "n": Case(verdict="not-run"),
    "e": Case(verdict="error"),
    "p": cell_of([0.01, 1, 2, 3, 4]),  # All five agree, but no more clearly than noise does.
    "m": cell_of([-0.01, -1, -2, -3, -4]),
    "O": cell_of([-1] * 20),  # Overwhelmingly refuted
    "b": cell_of([-1] * 15 + [1] * 5),  # Barely
    "s": cell_of([1] * 7 + [-1]),  # Barely supported
}


def claim_of(signs, at_least=None):
    proposition = Proposition(id="a", statement="A holds", at_least=at_least)
    cells = [copy(CELLS[sign]) for sign in signs]
    return build_results(Run(seeds=[]), [(proposition, cells)]).claims[0]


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
        ("-" + "?" * 11, None, "fails"),
        ("m" + "?" * 11, None, "open"),
        ("ppmmm" + "?" * 35, None, "open"),
        ("p" * 12, None, "holds"),  # All are wrong only if each one's own test errs.
        ("m" * 12, None, "fails"),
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
        ("+" * 7 + "-" * 5, 7, "holds"),
        ("+" * 6 + "p" + "?" * 5, 7, "mixed"),
        ("+" * 11 + "-", 12, "mixed"),
        ("-" * 5 + "?" * 7, 7, "open"),
        ("-" * 6 + "?" * 6, 7, "fails"),
    ],
)
def test_standings(cells, at_least, expected):
    assert claim_of(cells, at_least).standing == expected


def test_a_case_is_named_only_where_it_survives_the_number_of_cases():
    clear, by_chance, *_ = claim_of("-p" + "?" * 10).cases
    assert (clear.verdict, by_chance.verdict) == ("refuted", "inconclusive")
    assert "among 12 cases" in by_chance.reason
    assert by_chance.p_value == 1 / 32
    assert claim_of("m" + "?" * 11).verdict == "inconclusive"


def test_a_rivals_missing_runs_do_not_make_a_refutation_clearer():
    refuted = cell_of([0] * 20, [*np.linspace(1, 1.1, 15), *[None] * 5])
    assert refuted.verdict == "refuted"
    assert (
        corrected([refuted, *[copy(CELLS["b"]) for _ in range(9)], CELLS["?"]])[0].verdict
        == "inconclusive"
    )


def test_runs_that_succeed_or_fail_may_lie_apart_by_chance():
    def runs(successes):
        return [9 + run / 100 if run < successes else 2 + run / 100 for run in range(5)]

    apart = cell_of(runs(5), runs(0), paired=False)
    for rivals, verdict in ((3, "supported"), (20, "inconclusive")):
        noise = [cell_of([9, 9, 9, 2, 2], [9, 9, 2, 2, 2], paired=False) for _ in range(rivals)]
        assert corrected([apart, *noise])[0].verdict == verdict


def test_neither_the_order_nor_the_scale_of_the_cases_matters(rng):
    effects = rng.normal(size=(20, 5)) + np.linspace(-4, 4, 20)[:, None]
    verdicts = [cell.verdict for cell in corrected([cell_of(row) for row in effects])]
    assert set(verdicts) == {"supported", "refuted", "inconclusive"}
    scaled = [cell_of(row * 10.0**power) for power, row in enumerate(effects)]
    assert [cell.verdict for cell in corrected(scaled[::-1])][::-1] == verdicts


@pytest.mark.slow
@pytest.mark.parametrize("correlation", [0, 0.8])
@pytest.mark.parametrize(
    ("setting", "rule", "runs"),
    [
        *((setting, "Sign, 5 seeds", 100) for setting in claim_rates.ERRORS),
        *(("Noise in 2 cases: not `open`", rule, 300) for rule in claim_rates.RULES),
        ("Noise in 12", "Sign, with looks", 60),
        ("Noise in 12", "200 items", 40),
        ("Tied noise in 40", "Rank-sum, 5 and 5", 400),
    ],
)
def test_noise_is_seldom_a_finding(setting, rule, runs, correlation):
    within_alpha = 0.05 + 3 * (0.05 * 0.95 / runs) ** 0.5
    assert claim_rates.rate(setting, rule, correlation, runs) <= within_alpha


def test_without_the_correction_noise_would_be_a_finding():
    assert claim_rates.rate("Noise in 40", "Sign, 5 seeds", 0, 40, correct=list) > 0.5


@pytest.mark.parametrize(
    "setting",
    [
        "All 12 are 2 below: `fails`",
        "Six 3 above, six 3 below: `mixed`",
        "One 4 below, 11 as far above: it is named",
    ],
)
def test_five_seeds_keep_their_power(setting):
    assert claim_rates.rate(setting, "Sign, 5 seeds", 0, 60) > 0.9


NOISE = """
import numpy as np
@pytest.mark.claim("noise", "A beats B")
@pytest.mark.parametrize("task", range(40))
def test_noise(task, seeds, evidence):
    evidence.greater(np.random.default_rng([1000, task]).normal(size=5), 0)
"""


@pytest.mark.parametrize(("flags", "code"), [([], 1), (["--claims-fail-on=refuted"], 0)])
def test_noise_in_many_cases_is_open_and_refutes_nothing(project, flags, code):
    project.write(NOISE)
    assert project.run(*flags).ret == code
    (claim,) = project.results["claims"]
    assert any(cell["p_refute"] < 0.05 for cell in claim["cells"])
    assert (claim["standing"], {cell["verdict"] for cell in claim["cells"]}) == (
        "open",
        {"inconclusive"},
    )


MOST = """
@pytest.mark.claim("most", "A wins on most tasks", at_least={})
@pytest.mark.parametrize("task", range(12))
def test_most(task, seeds, evidence):
    evidence.greater([1 if task > 1 else -1] * 5, {})
"""


def test_the_terminal_and_the_page_give_counts_and_the_worst_case_decides_the_exit_code(project):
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
        evidence.less([0, 1, 2, 3, 4, None], [4, 5, 6, 7, 8, 9, 10], paired=False)
    if rule == "tost":
        evidence.equivalent(range(9), range(8), 9, paired=False)
    if rule == "no-worse":
        evidence.no_worse([79] * 5, 80, 2, lower_is_better=False)
    if rule == "ideal":
        evidence.greater([0.1, 0.1, 0.1, 0.1, 0.2], 0.9, ideal=[0.65] * 5)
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
    assert (unpaired["rule"], len(unpaired["a"])) == ("studentised rank-sum", 6)
    assert len(unpaired["b"]) == 7
    assert (tost["rule"], tost["verdict"]) == ("two one-sided studentised rank-sum", "supported")
    assert (no_worse["comparison"], no_worse["verdict"]) == ("no-worse", "supported")
    assert (ideal["verdict"], ideal["ideal"]) == ("void", [0.65] * 5)
    assert (looks["looks"], looks["agreeing"], len(looks["seeds"])) == ([5, 10], 9, 10)
    assert project.results["seeds"] == [0, 1, 2, 7, 42]
    for words in ("5 seeds, 1 missing", "6 and 7 independent runs, 1 missing", "scores 0.65"):
        assert words in project.page
    for words in (
        "rank-sum test",
        "analyses planned at 5, 10",
        "seeds would decide it",
        "10 seeds",
    ):
        assert words in project.page
    sheet = (project.folder / "per_seed.csv").read_text("utf-8-sig").splitlines()
    row = "rules,void,missing,inconclusive,13,missing,0.0,missing,1.0,,mixed,missing,mixed: 2 of 6,"
    assert row in sheet
    assert main(["report", "report/verdicts.json", "--out", "again"]) == 0
    assert Path("again/index.html").read_text(encoding="utf-8") == project.page
