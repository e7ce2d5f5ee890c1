"""Results as people hold them."""

import numpy as np
import pandas as pd
import pytest

from discover import Evidence, weigh
from discover.stats.evidence import judge

SEEDS = (0, 1, 2, 7, 42)
RIVAL = pd.Series([5.0, 1.0, 4.0, 2.0, 3.0], index=SEEDS)
OURS = RIVAL + 0.5


def cell_of(a, b, seeds=SEEDS, **options):
    evidence = Evidence(seeds)
    evidence.greater(a, b, **options)
    return judge(evidence)


@pytest.mark.parametrize("form", [pd.Series.copy, pd.Series.to_dict, pd.Series.convert_dtypes])
def test_values_are_paired_by_seed(form):
    outcome = weigh(form(OURS), form(RIVAL.sort_values()), ideal=form(OURS[::-1]))
    assert (outcome.per_seed, outcome.seeds) == ((0.5,) * 5, SEEDS)
    assert outcome.ideal == outcome.a == tuple(OURS)


def test_in_a_run_a_list_is_in_the_order_of_its_seeds():
    cell = cell_of(OURS.sort_values(), list(RIVAL))
    assert (cell.per_seed, cell.seeds, cell.b) == ((0.5,) * 5, SEEDS, tuple(RIVAL))


def test_row_numbers_pair_values_but_name_no_seeds():
    ours, rival = OURS.reset_index(drop=True), RIVAL.reset_index(drop=True)
    for b in (list(rival), rival.sort_values()):
        cell = cell_of(ours.sort_values(ascending=False), b)
        assert (cell.per_seed, cell.seeds) == ((0.5,) * 5, SEEDS)
        assert weigh(ours, b).per_seed == (0.5,) * 5
    assert cell_of(pd.Series([1.0] * 50), 0).verdict == "error"


def test_values_may_bring_seeds_of_their_own():
    cell = cell_of(dict.fromkeys(range(11, 21), 1), 0)
    assert (cell.verdict, cell.seeds) == ("supported", tuple(range(11, 21)))
    cell = cell_of({"x": 3, "y": 4}, {"p": 0, "q": 1, "r": 2}, paired=False)
    assert (cell.seeds, cell.b_seeds) == (("x", "y"), ("p", "q", "r"))


def test_a_seed_cannot_be_left_out():
    chosen = dict.fromkeys(range(5), 1)
    for options in ({}, {"paired": False}):
        cell = cell_of(chosen, 0, seeds=range(8), **options)
        assert (cell.verdict, "lacks the seeds [5, 6, 7]" in cell.reason) == ("error", True)


def test_with_looks_the_order_of_the_seeds_must_be_clear():
    values = pd.Series([1, -1] * 10, index=range(100, 120))
    assert weigh(values, looks=(5, 10, 20)).verdict == "inconclusive"
    for unclear in (values.sort_values(ascending=False), values.rename(str)):
        with pytest.raises(ValueError, match="order that its seeds were run"):
            weigh(unclear, looks=(5, 10, 20))


def test_row_numbers_are_not_taken_for_seeds_that_run_backwards():
    cell = cell_of(pd.Series([41, 31, 21, 11, 1]), [40, 30, 20, 10, 0], seeds=(4, 3, 2, 1, 0))
    assert cell.per_seed == (1,) * 5


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (OURS, RIVAL[:4], r"a has the seeds \[42\] and b does not"),
        (OURS, RIVAL.rename(str), "and b does not"),
        (OURS, list(RIVAL), "nothing says that b is in their order"),
        (pd.Series([1.0] * 5, index=[7] * 5), 0, "the seed 7 twice"),
        (pd.DataFrame([[0.1] * 5], columns=range(1, 6)), 0.5, "is a table"),
        ({1: float("nan")}, 0, r"a\[1\] is nan.*give None"),
        (pd.Series([np.inf, 1]), 0, "not a finite number"),
        (pd.Series(["0.5"] * 5), 0, "not a finite number"),
        ([None] * 5, 0, "every run of a is missing"),
        (np.ma.masked_all(5), 0, "every run of a is missing"),
    ],
)
def test_what_is_ambiguous_is_refused(a, b, message):
    with pytest.raises(ValueError, match=message):
        weigh(a, b)


@pytest.mark.parametrize(
    "form", [list, pd.Series, lambda values: pd.Series(values, dtype="Float64")]
)
def test_a_missing_run_counts_against_the_claim(form):
    outcome = weigh(form([1, 1, 1, 1, None]))
    assert (outcome.verdict, outcome.agreeing, outcome.per_seed[4]) == ("inconclusive", 4, None)
    assert (outcome.effect, outcome.interval, outcome.mean) == (1, (None, 1), None)
    assert weigh(form([1] * 9 + [None])).verdict == "supported"
    assert weigh(form([1] + [None] * 9)).verdict == "refuted"


def test_a_rivals_missing_runs_neither_support_nor_refute():
    for paired in (True, False):
        assert weigh([1] * 10, [0] + [None] * 9, paired=paired).verdict == "inconclusive"


def test_a_control_is_lined_up_by_seed_too():
    evidence = Evidence(SEEDS)
    evidence.require(RIVAL.sort_values() < 5, "low", values=RIVAL)
    evidence.require(dict.fromkeys(SEEDS[::-1], True), "fine")
    evidence.greater(OURS, RIVAL)
    low, fine = judge(evidence).controls
    assert (low.per_seed, fine.held) == ([False, True, True, True, True], True)


def test_a_float32_series_does_not_clear_a_margin_by_rounding():
    assert weigh(pd.Series([0.8] * 4 + [0.7], dtype="float32"), 0.8).verdict == "refuted"
