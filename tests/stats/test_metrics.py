"""Metrics that are no mean."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

from benchmarks import metric_rates
from benchmarks.metric_rates import auc, balanced_accuracy, f1
from discover import weigh


def by(metric, a, b=0.0, **options):
    return weigh(a, b, over="items", metric=metric, **options)


@pytest.fixture
def classifiers(rng):
    """Rows of a label and a prediction. The first model is the better."""
    labels = rng.random(400) < 0.4
    is_right = rng.random((2, 400)) < [[0.9], [0.7]]
    return [np.c_[labels, labels == right].astype(int) for right in is_right]


def test_it_can_go_both_ways(classifiers):
    better, worse = classifiers
    outcome = by(f1, better, worse)
    assert (outcome.verdict, outcome.rule, outcome.items.metric) == ("supported", "bootstrap", "f1")
    assert (*outcome.a, *outcome.b) == (f1(better), f1(worse))
    assert outcome.effect == pytest.approx(f1(better) - f1(worse))
    assert by(f1, worse, better).verdict == "refuted"
    assert by(f1, worse, better, comparison="less").verdict == "supported"
    assert by(f1, better, worse, paired=False).verdict == "supported"
    assert by(f1, better, worse, comparison="equivalent", margin=0.05).verdict == "refuted"
    assert (by(f1, better, 0.7).verdict, by(f1, better, 0.99).verdict) == ("supported", "refuted")
    assert by(f1, worse, 0.99, ideal=better).verdict == "void"


def test_its_interval_is_a_little_wider_than_scipys_paired_bootstrap(classifiers, rng):
    a, b = classifiers
    theirs = stats.bootstrap(
        (np.arange(400),),
        lambda items: f1(a[items]) - f1(b[items]),
        confidence_level=0.9,
        random_state=rng,
    ).confidence_interval
    low, high = by(f1, a, b).interval
    assert theirs.low - 0.02 < low < theirs.low
    assert theirs.high < high < theirs.high + 0.02


def test_a_mean_as_the_metric_agrees_with_the_test_of_the_mean(rng):
    a, b = rng.random((2, 1000)) < [[0.6], [0.5]]
    assert by(np.mean, a, b).interval == pytest.approx(
        weigh(a, b, over="items").interval, abs=0.005
    )


@pytest.mark.parametrize(
    "form",
    [
        lambda rows: list(map(tuple, rows)),
        lambda rows: (tuple(row) for row in rows),
        torch.tensor,
        lambda rows: pd.DataFrame(rows, columns=["label", "prediction"]),
        lambda rows: dict(enumerate(map(tuple, rows))),
    ],
)
def test_rows_in_any_form_give_the_same_result(classifiers, form):
    def of_any_rows(rows):
        return f1(np.asarray(rows.tolist() if isinstance(rows, pd.Series) else rows))

    a, b = (rows[:60] for rows in classifiers)
    outcome, expected = by(of_any_rows, form(a), form(b)), by(f1, a, b)
    assert outcome.interval == pytest.approx(expected.interval)
    assert outcome.items.fell_most == expected.items.fell_most


def test_rows_are_paired_by_their_keys(classifiers):
    a, b = (pd.DataFrame(rows[:60], [f"q{n}" for n in range(60)]) for rows in classifiers)

    def of_a_table(rows):
        return f1(rows.to_numpy())

    assert by(of_a_table, a, b[::-1]) == by(of_a_table, a, b)


def test_copies_in_one_cluster_are_no_more_evidence(classifiers):
    a, b = (rows[:100] for rows in classifiers)
    copies = [rows.repeat(8, 0) for rows in (a, b)]
    width = np.ptp(by(f1, a, b).interval)
    assert np.ptp(by(f1, *copies).interval) < width / 2
    clustered = by(f1, *copies, clusters=np.arange(800) // 8)
    assert np.ptp(clustered.interval) == pytest.approx(width, rel=0.1)


def test_a_few_unchanged_items_do_not_show_that_nothing_got_worse(classifiers):
    rows = classifiers[0]
    gate = {"comparison": "no-worse", "margin": 0.02, "lower_is_better": False}
    assert by(f1, rows[:30], rows[:30], **gate).verdict == "inconclusive"
    assert by(f1, rows, rows, **gate).verdict == "supported"


@pytest.mark.parametrize(
    "form",
    [np.asarray, torch.tensor, pd.DataFrame, lambda rows: list(map(tuple, rows.tolist()))],
)
def test_a_rare_class_without_an_error_does_not_show_that_it_has_none(rng, form):
    labels = np.arange(600) < 10
    rows = form(np.c_[labels, labels | (rng.random(600) < 0.1)] * 1.0)

    def verdict(margin):
        gate = {"comparison": "no-worse", "margin": margin, "lower_is_better": False}
        return by(lambda its: balanced_accuracy(np.asarray(its)), rows, rows, **gate).verdict

    # One miss among ten positives would cost 0.05.
    assert (verdict(0.05), verdict(0.2)) == ("inconclusive", "supported")


@pytest.mark.parametrize(("top", "bounds"), [(1, None), (100, None), (5, (0, 5))])
def test_items_that_are_all_good_allow_for_one_that_is_not(top, bounds):
    def verdict(items):
        scores = top * np.linspace(0.98, 1, items)
        gate = {"comparison": "no-worse", "margin": 0.02 * top, "lower_is_better": False}
        return by(np.mean, scores, scores, bounds=bounds, **gate).verdict

    assert (verdict(100), verdict(200)) == ("inconclusive", "supported")


@pytest.mark.slow
def test_a_collapse_on_a_rare_class_is_refuted():
    labels = np.arange(20_000) % 200 == 7
    old, new = np.c_[labels, labels] * 1, np.c_[labels, labels & (np.arange(20_000) < 5000)] * 1
    gate = {"comparison": "no-worse", "margin": 0.02, "lower_is_better": False}
    assert by(f1, new, old, **gate).verdict == "refuted"


def test_the_items_that_cost_auc_are_named_whatever_the_scale_of_the_scores(rng):
    labels = np.arange(200) % 2
    old = np.c_[labels, rng.normal(2 * labels)]
    new = old ** np.array([1, 3])
    new[1:20:2, 1] = -99
    assert set(by(auc, new, old).items.fell_most) == set(range(1, 20, 2))


def test_the_arms_may_have_different_numbers_of_tries(rng):
    a, b = rng.random((100, 10)) < 0.3, rng.random((100, 8)) < 0.05
    assert by(lambda rows: rows[:, :5].any(1).mean(), a, b).verdict == "supported"


def test_a_metric_that_many_resamples_cannot_give_decides_nothing():
    def strict_auc(rows):
        if np.ptp(rows[:, 0]) == 0:
            raise ValueError("Only one class")
        return auc(rows)

    rows = np.c_[np.arange(50) == 49, np.arange(50)]
    assert by(strict_auc, rows, 0.5).verdict == "inconclusive"


def test_the_items_that_cost_the_metric_are_named(classifiers, rng):
    old = classifiers[0]
    found = np.flatnonzero(old.all(1))[:3]
    new = old.copy()
    new[found, 1] = 0
    new, old = (np.c_[rows, rng.random(400)] for rows in (new, old))  # A latency, which F1 ignores
    items = by(lambda rows: f1(rows[:, :2]), new, old).items
    assert (items.worse, items.better, items.fell_most) == (3, 0, tuple(found))


@pytest.mark.parametrize(
    "metric",
    [np.mean, lambda x: np.sqrt(np.mean(x**2)), lambda x: np.exp(np.mean(x))],
    ids=["mean", "RMSE", "perplexity"],
)
def test_an_item_is_set_against_its_old_self_and_not_against_the_average_change(metric):
    old = np.linspace(0.1, 1, 200)
    new = np.r_[old[:5] / 2, old[5:] * 2]
    items = by(metric, new, old, comparison="less", bounds=(0, np.inf)).items
    assert (items.worse, items.better, items.fell_most[0]) == (195, 5, 199)


def test_scores_on_another_scale_change_no_item_of_a_ranking(rng):
    labels = rng.random(100) < 0.5
    scores = labels + rng.normal(size=100)
    items = by(auc, np.c_[labels, 10 + 3 * scores], np.c_[labels, scores]).items
    assert (items.worse, items.better) == (0, 0)


@pytest.mark.slow
@pytest.mark.parametrize(("setting", "items"), [("F1, rare changes", 30), ("AUC", 30)])
def test_error_rates_hold(setting, items):
    runs = 80
    arms = metric_rates.resampled(setting, items, runs)
    *errors, _ = metric_rates.rates(metric_rates.ours, setting, arms)
    assert max(errors) <= 0.05 + 3 * (0.05 * 0.95 / runs) ** 0.5
    if "rare" in setting:
        assert metric_rates.rates(metric_rates.percentiles, setting, arms)[0] > 0.3


LABELS = np.arange(50) % 2
ROWS = np.c_[LABELS, LABELS]


@pytest.mark.parametrize(
    ("a", "options", "message"),
    [
        (ROWS, {"metric": lambda labels, predictions: 1}, "one argument, the rows"),
        (pd.Series([1, None] * 5), {"metric": np.mean}, "5 rows of a have a missing value"),
        ([(1, 1)] * 5 + [(1, None)], {"metric": len}, "such as row 5"),
        (pd.DataFrame(ROWS, columns=["label", "predicted"]), {}, "add metric="),
        (ROWS, {"metric": "f1"}, "metric must be a function"),
        (ROWS, {"metric": f1, "over": "seeds"}, 'say over="items" too'),
        (ROWS, {"metric": lambda rows: {"f1": 1}}, "one finite number.*a dict"),
        (ROWS, {"metric": lambda rows: np.nan}, "one finite number"),
        ((LABELS, LABELS), {"metric": f1}, r"a row for each item.*It has 2"),
        (LABELS, {"metric": lambda rows: np.mean(rows == LABELS)}, "the labels too"),
        (pd.Series(LABELS, LABELS), {"metric": np.mean}, "an item has one row"),
        (ROWS, {"metric": lambda rows: 100 * f1(rows)}, "a / 100"),
    ],
)
def test_what_cannot_be_resampled_is_refused(a, options, message):
    with pytest.raises(ValueError, match=message):
        weigh(a, 0.5, **{"over": "items"} | options)
