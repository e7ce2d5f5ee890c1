"""An impostor takes a case's own test. What its passing does, and what the reader is told."""

import pytest

from discover import Evidence
from discover.stats.evidence import judge
from discover.study.experiments.impostors import Impostor, with_impostors
from tests.helpers.reports import around, new_claim, page_of, run_of, said


def weigh(evidence, score):
    evidence.greater(score, [0.2] * 5, 0.1, scale="accuracy", names=("ours", "theirs"))


def case(ours, its, admitted=False, name="a table"):
    evidence = Evidence(range(5))
    weigh(evidence, around(ours))
    weigh(evidence.impostor(name, admitted=admitted), its)
    return judge(evidence)


@pytest.mark.parametrize(
    ("ours", "its", "admitted", "verdict"),
    [
        (0.9, around(0.25), False, "supported"),
        (0.9, around(0.8), False, "void"),
        (0.9, [0.8, 0.8, 0.8, 0, 0], False, "void"),  # Being undecided is no way to fail.
        (0.9, around(0.8), True, "supported"),
        (0.1, around(0.8), False, "refuted"),  # A test that is too easy hides no refutation.
    ],
)
def test_an_impostor_that_passes_voids_a_pass(ours, its, admitted, verdict):
    cell = case(ours, its, admitted)
    assert cell.verdict == verdict
    assert ("an impostor passes this test too (a table)" in cell.reason) == (verdict == "void")


def test_an_impostor_that_misses_a_control_fails():
    evidence = Evidence(range(5))
    weigh(evidence, around(0.9))
    its = evidence.impostor("a table")
    its.require(False, "it must do the task")
    weigh(its, around(0.9))
    cell = judge(evidence)
    assert cell.verdict == "supported"
    assert cell.impostors[0].stopped_by == "it must do the task"


@pytest.mark.parametrize(
    "test",
    [
        lambda its: None,
        lambda its: its.greater(around(0.8), [0.2] * 5, 0.7),
        lambda its: its.less(around(0.8), [0.2] * 5, 0.1),
        lambda its: its.greater([float("nan")] * 5, [0.2] * 5, 0.1),
    ],
    ids=["no test", "a harder margin", "another comparison", "no scores"],
)
def test_an_impostor_cannot_fail_by_taking_another_test(test):
    evidence = Evidence(range(5))
    weigh(evidence, around(0.9))
    test(evidence.impostor("a table"))
    cell = judge(evidence)
    assert cell.verdict == "error"
    assert "impostor('a table')" in cell.reason


def test_the_page_shows_its_score_and_keeps_its_name_as_text(tmp_path):
    results = run_of(new_claim({}, [case(0.9, around(0.27), name="a <b>table</b>")]))
    assert "A <b>table</b> fails, with 0.270 against 0.200." in page_of(results, tmp_path)
    assert "<b>table" not in (tmp_path / "index.html").read_text(encoding="utf-8")


def test_the_answer_never_keeps_quiet_about_one_that_passes():
    cells = [case(0.9, around(0.8), admitted=True)]
    (plain,) = said(run_of(new_claim({}, cells)))
    assert plain.endswith("A table passes too.")


def test_a_wording_can_give_the_scores_of_both_kinds():
    evidence = Evidence(range(5))
    weigh(evidence, around(0.9))
    weigh(evidence.impostor("a decoy"), around(0.25))
    weigh(evidence.impostor("a table", admitted=True), around(0.8))
    wording = {"holds": "We get {a:%}, a decoy {impostor:%} and a table {admitted:%}."}
    results = run_of(new_claim({"wording": wording}, [judge(evidence)]))
    assert said(results) == ["We get 90%, a decoy 25% and a table 80%."]


def test_the_decorator_gives_each_impostor_its_own_subject_and_evidence():
    halved = Impostor("a half", lambda network: network / 2)
    impostors = halved.admitted(), Impostor("a zero", lambda _: 0).where(task=("copy",))

    @with_impostors(*impostors)
    def test(task, network, evidence):
        weigh(evidence, [network] * 5)

    for task, scores in {"copy": [0.4, 0], "sort": [0.4]}.items():
        evidence = Evidence(range(5))
        test(task=task, network=0.8, evidence=evidence)
        cell = judge(evidence)
        assert cell.a == (0.8,) * 5
        assert [impostor.a[0] for impostor in cell.impostors] == scores


def test_beside_a_claim_that_fails_an_impostor_merely_passes():
    (plain,) = said(run_of(new_claim({}, [case(0.1, around(0.8), admitted=True)])))
    assert plain.endswith("A table passes.")


def test_a_range_of_tiny_shares_is_said_once():
    cells = [case(0.9, [score] * 5) for score in (0, 0.00096)]
    results = run_of(new_claim({"wording": {"holds": "A table gets {impostor:%}."}}, cells))
    assert said(results) == ["A table gets under 0.1%."]
