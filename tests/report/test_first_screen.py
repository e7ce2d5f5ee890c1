"""The first screen of a suite with a scorecard, and of a gate."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from discover import Evidence
from discover.report.answer import in_brief, passed_by
from discover.report.comparison import comparison_rows, overall
from discover.report.summary import RunSummary
from discover.stats.cases import Case
from discover.stats.evidence import judge
from tests.helpers.reports import around, cell, new_claim, page_of, run_of, said, simple

NUMBER = r"−?\d+(?:\.\d+)?(?:e−\d+)?"


def numbers(text):
    return [float(one.replace("−", "-")) for one in re.findall(NUMBER, text)]


@given(st.integers(0, 60), st.integers(0, 60), st.integers(1, 200), st.integers(1, 20))
@settings(max_examples=40)
def test_each_number_of_a_gates_answer_is_the_one_in_its_data(lost, gained, kept, allowed):
    old = np.repeat([1, 0, 1, 0], [lost, gained, kept, 50])
    new = np.repeat([0, 1, 1, 0], [lost, gained, kept, 50])
    evidence = Evidence(range(5))
    evidence.no_worse(new, old, allowed / 100, over="items", lower_is_better=False)
    case = judge(evidence)
    (text,) = said(run_of(new_claim({}, [case])))
    change = 100 * (gained - lost) / len(old)
    ends = sorted((1 if change > 0 else -1) * 100 * end for end in case.interval)
    expected = [100 * new.mean(), 100 * old.mean(), abs(change), 90, *ends, allowed, lost, gained]
    assert numbers(text)[:9] == pytest.approx(expected, rel=0.006)
    assert ("gains" in text) == (change > 0)
    assert f"{len(old)} items" in text


@given(st.lists(st.tuples(st.integers(60, 99), st.integers(10, 40)), min_size=1, max_size=4))
def test_each_number_of_a_scorecards_row_is_the_one_in_its_data(scores):
    cells = []
    for n, (a, b) in enumerate(scores):
        evidence = Evidence(range(5))
        evidence.greater([a / 100 + d for d in (-0.002, 0, 0, 0, 0.002)], [b / 100] * 5)
        cells.append(judge(evidence, {"n": n}))
    claim = new_claim({"scorecard": "A", "wording": {"holds": "{a:%} and {b:%}"}}, cells)
    (found,) = RunSummary(run_of(claim)).findings
    ranges = [sorted({min(arm), max(arm)}) for arm in zip(*scores, strict=True)]
    assert list(map(numbers, in_brief(found).split(" and "))) == ranges


def test_a_scorecard_follows_two_claims_and_the_conclusion_has_the_other_leading_ones(tmp_path):
    def leading(n, effect):
        return simple(f"lead{n}", effect, lead=n, wording={"holds": f"Yes{n}.", "fails": f"No{n}."})

    rows = [simple("exact", -1, scorecard="Exact", disclaimed_by="them", group="Not claimed")]
    results = run_of(*rows, leading(4, -1), leading(3, 1), leading(2, 1), leading(1, 1))
    order = ["Yes1.", "Yes2.", "Not claimed ✗ fails Exact", "What else was shown", "Yes3."]
    order += ["What was not shown", "No4.", "A case is one setting"]
    places = list(map(page_of(results, tmp_path).index, order))
    assert places == sorted(places)


def test_a_scorecards_wording_is_never_read_without_an_impostor_that_passes():
    evidence = Evidence(range(5))
    evidence.greater(around(0.9), 0.5)
    evidence.impostor("a table", admitted=True).greater(around(0.8), 0.5)
    words = {"scorecard": "A", "lead": 1, "wording": {"holds": "It gets {a:%}."}}
    results = run_of(new_claim(words, [judge(evidence)]))
    (found,) = RunSummary(results).findings
    assert [in_brief(found)] == said(results) == ["It gets 90%. A table passes too."]


@pytest.mark.parametrize(
    ("impostors", "named"), [((0.8, 0.8), ["a table"]), ((0.8, 0.2), []), ((0.8,), [])]
)
def test_a_table_is_called_weak_only_if_an_impostor_passes_each_row(impostors, named, tmp_path):
    def row(n, score):
        evidence = Evidence(range(5))
        evidence.greater(around(0.9), 0.5)
        evidence.impostor("a table", admitted=True).greater(around(score), 0.5)
        return new_claim({"id": f"row{n}", "scorecard": "A"}, [judge(evidence)])

    results = run_of(*map(row, range(2), impostors))
    assert passed_by(RunSummary(results).findings) == named
    first_screen = page_of(results, tmp_path).partition("All the findings")[0]
    assert ("also holds for a table" in first_screen) == bool(named)


def test_beside_a_scorecard_a_broken_claim_comes_first():
    broken = new_claim({"id": "broken"}, [Case(verdict="error", reason="KeyError")])
    results = run_of(simple("a", 1, scorecard="A", lead=1), simple("b", 1, lead=2), broken)
    assert RunSummary(results).answers[0].remarks[0].claim == "broken"


def test_the_cases_that_lost_most_are_the_ones_that_are_named():
    effects = dict(zip("abcdefgz", [1, -1, -2, -3, -4, -5, -9, -8], strict=True))
    (text,) = said(run_of(new_claim({}, [cell(x, task=name) for name, x in effects.items()])))
    assert "(such as g; z; f)" in text


def test_a_claim_that_broke_in_both_runs_was_not_tested():
    broken = new_claim({"title": "Mine"}, [Case(verdict="error", reason="KeyError")])
    runs = {name: RunSummary(run_of(broken)) for name in "ab"}
    text = overall(runs, comparison_rows(list(runs.values())), [])
    assert text.startswith("Broken in some run, and so not tested there: “Mine”.")
    assert "0 of 0 claims" in text
