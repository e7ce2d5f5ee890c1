"""A number on a page follows from its neighbours, or says how it was made."""

import csv
import math
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from discover import Evidence
from discover.report.contrasts import Contrast
from discover.report.plots import comparison_plot
from discover.stats.evidence import judge
from tests.helpers.reports import around, built, new_claim, page_of, run_of
from tests.helpers.reports import cell as cell_of

SEEDS = [0, 1, 2, 7, 42]


def controlled(task="copy", **control):
    evidence = Evidence(SEEDS)
    evidence.require(why="the pull must be large", **control)
    evidence.greater([0.9, 0.91, 0.92, 0.93, 0.94], 0.5)
    return judge(evidence, {"task": task})


def page_with(cells, folder):
    return page_of(run_of(new_claim({}, cells)), folder)


@pytest.mark.parametrize("form", [list, "dict", "shuffled series"])
def test_the_seed_on_which_a_control_fails_is_on_the_page_and_in_the_csv(tmp_path, form):
    pulls = pd.Series([0.6, 0.7, 0.8, 0.31, 0.9], SEEDS)
    pulls = pulls.sort_values() if form == "shuffled series" else pulls
    make = {list: list, "dict": lambda values: values.to_dict()}.get(form, lambda values: values)
    cell = controlled(holds=make(pulls > 0.5), values=make(pulls), bar=0.5)
    assert "✗ Failed, on seed 7, at 0.310, with the bar at 0.500." in page_with([cell], tmp_path)
    assert failed_rows(tmp_path) == {"7": "the pull must be large"}


def test_a_control_that_did_not_apply_was_not_met(tmp_path):
    idle = controlled("sort", holds=[False] * 5, values=[0.00049] * 5, applies=False)
    needed = controlled(
        holds=[True] * 4 + [False], values=[0.3] * 4 + [0.002], applies=[True] * 4 + [False]
    )
    assert (idle.verdict, needed.verdict) == ("supported", "supported")
    page = page_with([idle, needed], tmp_path)
    assert (
        "✓ Met in 1 of 2 cases (copy), on seeds 0, 1, 2 and 7, at 0.300. Elsewhere it did" in page
    )
    assert "sort Did not apply." in page
    assert not re.search(r"0\.00049|0\.002", page)
    assert controlled(holds=False, applies=[False] * 4 + [True]).verdict == "void"


def test_one_value_that_is_met_and_failed_has_its_two_bars(tmp_path):
    cells = [
        controlled(task, holds=bar > 0.525, values=0.525, bar=bar)
        for task, bar in (("copy", 0.9), ("sort", 0.45))
    ]
    page = page_with(cells, tmp_path)
    assert "copy ✓ Met, at 0.525, with the bar at 0.900." in page
    assert "sort ✗ Failed, at 0.525, with the bar at 0.450." in page


@pytest.mark.parametrize(
    "control",
    [{"applies": [True] * 3}, {"applies": 0.5}, {"applies": dict.fromkeys([9, 0, 1, 2, 7], True)}],
)
def test_a_bad_control_is_an_error(control):
    assert controlled(holds=True, **control).verdict == "error"


def test_a_difference_says_that_it_is_of_the_pairs(tmp_path):
    evidence = Evidence(SEEDS)
    evidence.greater([0.3, 0.39, 0.411, 0.5, 0.6], [0.306, 0.406, 0.35, 0.51, 0.59])
    page = page_with([judge(evidence)], tmp_path)
    assert "0.411 against 0.406, a median paired difference of −0.006" in page
    assert "need not be the difference of the two medians" in page


def test_a_seeds_row_has_the_bar(tmp_path):
    evidence = Evidence(SEEDS)
    evidence.greater([0.514] * 5, 0.9, ideal=[0.99] * 5)
    page = page_with([judge(evidence)], tmp_path)
    assert "The bar The ideal Difference 0 0.514 0.900 0.990 −0.386" in page


@given(
    st.sampled_from(["greater", "less", "no_worse", "equivalent"]),
    st.lists(st.tuples(st.integers(-50, 50), st.integers(-50, 50)), min_size=1, max_size=30),
    st.sampled_from([2.0**-600, 2.0**-10, 1, 1e9, 1e300]),
    st.booleans(),
)
def test_a_case_that_holds_is_drawn_on_the_side_that_passes(comparison, pairs, unit, is_a_bar):
    cells = []
    for n, (a, b) in enumerate(pairs):
        evidence = Evidence(SEEDS)
        rival = b * unit if is_a_bar else [b * unit] * 5
        scores = [(a + spread) * unit for spread in (-0.25, 0, 0, 0, 0.25)]
        options = {"lower_is_better": False, "bounds": (-math.inf, math.inf)}
        getattr(evidence, comparison)(scores, rival, 7.5 * unit, **options)
        cells.append(judge(evidence, {"n": n}))
    (axes,) = comparison_plot(built(new_claim({}, cells)), Contrast(cells), cells, "seed").axes
    (low, high), passing = axes.get_xlim(), axes.collections[1].get_paths()
    assert all(low < x < high for line in axes.lines for x in line.get_xdata())
    (estimates,) = (line for line in axes.lines if line.get_label() == "estimate")
    for x, box, case in zip(estimates.get_xdata(), passing, cells, strict=True):
        xs = box.vertices[:, 0]
        assert (xs.min() <= x <= xs.max()) == (case.verdict == "supported")


def test_a_plot_has_the_differences_with_those_of_the_ideal_and_the_impostors():
    evidence = Evidence(SEEDS)
    evidence.greater([0.9] * 5, [0.85] * 5, 0.5, ideal=[1] * 5, scale="accuracy")
    evidence.impostor("a table").greater([0.2] * 5, [0.4] * 5, 0.5)
    cells = [judge(evidence)]
    (axes,) = comparison_plot(built(new_claim({}, cells)), Contrast(cells), cells, "seed").axes
    drawn = {line.get_label(): line.get_xdata()[0] for line in axes.lines}
    expected = {"replicates": 0.05, "estimate": 0.05, "ideal": 0.15, "impostors": -0.2}
    assert drawn == pytest.approx(expected)


def test_an_impostors_scores_are_given_for_one_measure_at_a_time(tmp_path):
    cells = []
    for scale, score in (("accuracy", 10), ("the rank", 40)):
        evidence = Evidence(SEEDS)
        evidence.greater(around(90), 50, scale=scale)
        evidence.impostor("a table").greater(around(score), 50)
        cells.append(judge(evidence, {"measure": scale}))
    assert "fails, with 10 (accuracy); 40 (the rank)." in page_with(cells, tmp_path)


def test_the_exported_tables_have_numbers_and_no_rounding_for_a_result(tmp_path):
    evidence = Evidence(SEEDS)
    evidence.greater(around(0.9 - 5.5e-10), around(0.9), 0.1)
    page_with([judge(evidence, {"task": "copy"})], tmp_path)
    table = (tmp_path / "table-of-findings.md").read_text("utf-8")
    assert "| copy | 0.900 | 0.900 | 0.000 | 0.000 | over 0.1 | fails |" in table


def failed_rows(folder):
    rows = csv.DictReader((folder / "per_seed.csv").read_text("utf-8-sig").splitlines())
    return {row["seed"]: row["failed_controls"] for row in rows if row["failed_controls"]}


def test_a_control_of_independent_runs_names_its_run(tmp_path):
    ours = pd.Series([0.9, 0.91, 0.92, 0.93, 0.94], range(1, 6))
    theirs = pd.Series([0.5, 0.51, 0.1, 0.52, 0.53], range(101, 106))
    for holds, values, said, rows in [
        (theirs > 0.3, theirs, "on run 103", {"103": "trained"}),
        ((theirs > 0.3).tolist(), theirs.tolist(), "on 1 of 5 values", None),
    ]:
        evidence = Evidence(SEEDS)
        evidence.require(holds, "trained", values=values)
        evidence.greater(ours, theirs, paired=False)
        assert f"✗ Failed, {said}, at 0.100." in page_with([judge(evidence)], tmp_path)
        found = failed_rows(tmp_path)
        assert found == (rows or dict.fromkeys(found, "trained (on 1 of 5)")) != {}


def test_a_control_of_items_counts_them(tmp_path):
    lengths, evidence = np.arange(470, 520), Evidence(SEEDS)
    evidence.require(lengths < 512, "no item is cut short", values=lengths)
    evidence.greater(np.ones(50), np.zeros(50), over="items")
    assert "✗ Failed, on 8 of 50 values, at 512 to 519." in page_with([judge(evidence)], tmp_path)


LEAKS = pd.Series([0.5, 0.51, 0.52, 0.53, 0.9], SEEDS)


@pytest.mark.parametrize(
    ("holds", "values", "said"),
    [
        (LEAKS[::-1] < 0.6, LEAKS[::-1].to_numpy(), "at 0.900"),
        ((LEAKS < 0.6).tolist(), LEAKS[::-1], "at 0.900"),
        ((LEAKS < 0.6).reset_index(drop=True), LEAKS.tolist(), "at 0.900"),
        (LEAKS < 0.6, dict(zip("vwxyz", [1, 2, 3, 4, 5], strict=True)), "at 1 to 5"),
        (LEAKS < 0.6, LEAKS.replace(0.9, np.nan), "with a value that is not finite"),
    ],
)
def test_flags_and_values_go_together_however_they_are_keyed(tmp_path, holds, values, said):
    cell = controlled(holds=holds, values=values)
    assert f"✗ Failed, on seed 42, {said}." in page_with([cell], tmp_path)


def test_a_case_that_broke_adds_nothing_to_the_size(tmp_path):
    broken = controlled("sort", holds="yes")
    assert (broken.verdict, broken.is_weighed) == ("error", True)
    assert "Needed: over" not in page_with([broken], tmp_path)


def test_a_control_of_one_case_is_not_met_for_all(tmp_path):
    cells = [controlled(holds=True), cell_of(1, task="sort")]
    assert "✓ Met in 1 of 2 cases (copy). Elsewhere it did not apply." in page_with(cells, tmp_path)


def test_a_score_has_the_digits_that_part_it_from_its_bar(tmp_path):
    evidence = Evidence(SEEDS)
    evidence.require(False, "no leak", values=0.60004, bar=0.6)
    evidence.greater([0.6004] * 5, 0.5, 0.1)
    page = page_with([judge(evidence, {"task": "leaky"}), cell_of(0.1004, task="copy")], tmp_path)
    assert "at 0.60004, with the bar at 0.60000" in page
    assert "0.1004 (copy). Needed: over 0.1." in page
    assert "The difference is the method minus the baseline, and must be over 0.1." in page
