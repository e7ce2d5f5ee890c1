"""Comparisons of independent runs."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.error_rates import outcomes
from discover import weigh
from tests.helpers.files import RUNS, needs_runs

TIED_RUNS = st.lists(st.integers(0, 4), min_size=5, max_size=6)
NO_SHARES = {"bounds": (-np.inf, np.inf)}


def by_every_permutation(x, y, alternative):
    def brunner_munzel(x, y, axis):
        """From the table of which run beats which."""
        wins = (np.sign(x[..., None] - y[..., None, :]) + 1) / 2
        variance = sum(wins.mean(side).var(-1, ddof=1) / wins.shape[-3 - side] for side in (-1, -2))
        return ((wins.mean((-1, -2)) - 0.5) / np.sqrt(variance + 1e-20)).round(9)

    options = {"n_resamples": np.inf, "alternative": alternative, "vectorized": True}
    return stats.permutation_test((x, y), brunner_munzel, **options).pvalue


@given(st.integers(5, 6), st.integers(5, 8), st.integers(0, 99), st.sampled_from([0, 0.5]))
def test_without_ties_it_is_scipys_exact_test_and_agrees_with_its_interval(m, n, seed, margin):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(rng.normal(), size=m), rng.normal(size=n)
    outcome = weigh(a, b, margin=margin, paired=False)
    for ours, side in ((outcome.p_value, "greater"), (outcome.p_refute, "less")):
        assert ours == pytest.approx(by_every_permutation(a - margin, b, side))
    assert outcome.effect == pytest.approx(np.median(a[:, None] - b))
    low, high = outcome.interval
    assert (outcome.verdict == "supported") == (low is not None and low > margin)
    assert (outcome.verdict == "refuted") == (high is not None and high < margin)
    mirrored = weigh(b, a, comparison="less", margin=margin, paired=False)
    assert (mirrored.p_value, mirrored.effect) == pytest.approx((outcome.p_value, outcome.effect))


@given(TIED_RUNS, TIED_RUNS, st.integers(0, 2))
def test_with_ties_it_is_scipys_exact_permutation_test(a, b, margin):
    # In tenths, where 0.3 − 0.1 is not 0.2 in floating point, and must tie with it all the same.
    outcome = weigh(np.array(a) / 10, np.array(b) / 10, margin=margin / 10, paired=False)
    shifted = np.array(a) - margin
    assert outcome.p_value == pytest.approx(by_every_permutation(shifted, b, "greater"))
    assert outcome.p_refute == pytest.approx(by_every_permutation(shifted, b, "less"))


@given(TIED_RUNS, TIED_RUNS, st.integers(1, 3))
def test_an_equivalence_is_the_weaker_of_two_one_sided_tests(a, b, margin):
    outcome = weigh(a, b, comparison="equivalent", margin=margin, paired=False, **NO_SHARES)
    above = by_every_permutation(np.array(a) + margin, b, "greater")
    below = by_every_permutation(np.array(a) - margin, b, "less")
    assert outcome.p_value == pytest.approx(max(above, below))


def test_runs_that_scatter_can_be_equivalent_as_methods_and_not_seed_by_seed(rng):
    a, b = rng.normal(size=(2, 140))
    options = {"comparison": "equivalent", "margin": 0.5}
    assert weigh(a, b, **options).verdict == "refuted"
    assert weigh(a, b, **options, paired=False).verdict == "supported"
    assert weigh(a, 0, **options, paired=False).verdict == "supported"
    assert weigh(a + 2, b, **options, paired=False).shortfall == "too high"


def passes(count, runs):
    return [1] * count + [0] * (runs - count)


def test_rare_outcomes_among_many_runs():
    exact = stats.hypergeom.sf(0, 2012, 31, 12)
    outcome = weigh(passes(1, 12), passes(30, 2000), paired=False)
    assert outcome.p_value == pytest.approx(exact, abs=0.015)


@pytest.mark.parametrize(
    ("comparison", "a", "b"), [("greater", 40, 10), ("equivalent", 10, 40), ("no-worse", 10, 40)]
)
def test_scores_too_coarse_for_a_margin_are_void(comparison, a, b):
    options = {"comparison": comparison, "margin": 0.01, "paired": False, "lower_is_better": False}
    assert weigh(passes(a, 100), passes(b, 100), **options).verdict == "void"


def test_a_small_arm_that_scatters_more_keeps_alpha():
    rule = "Rank-sum, 5 and 20, the first four times as scattered"
    verdicts = [outcome.verdict for outcome in outcomes(rule, "normal", 0, 600)]
    assert max(verdicts.count("supported"), verdicts.count("refuted")) < 0.077 * 600


@pytest.mark.parametrize(("runs", "other_runs"), [(3, 10), (10, 3), (4, 4)])
def test_too_few_runs_to_show_a_spread_decide_nothing(runs, other_runs):
    for lead in (100, -100):
        outcome = weigh(np.arange(runs) + lead, range(other_runs), paired=False, **NO_SHARES)
        assert (outcome.verdict, outcome.interval) == ("inconclusive", (None, None))
    assert weigh(range(5, 10), range(5), paired=False).verdict == "supported"


def test_neighbouring_floats_do_not_tie():
    values = (1 + np.arange(60) * 2.0**-10).astype(np.float16)
    assert weigh(values[30:], values[:30], paired=False).p_value < 1e-15


def test_with_many_runs_it_is_nearly_scipys_brunner_munzel_test(rng):
    a, b = rng.normal(0.6, 4, size=40).round(1), rng.normal(size=150).round(1)
    theirs = stats.brunnermunzel(a, b, alternative="greater").pvalue
    assert weigh(a, b, paired=False).p_value == pytest.approx(theirs, abs=0.01)
    with pytest.raises(ValueError, match="2,000 runs at most"):
        weigh(range(2001), b, paired=False)


@pytest.mark.parametrize("comparison", ["greater", "less", "no-worse", "equivalent"])
@pytest.mark.parametrize("paired", [True, False])
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=5, max_size=10))
def test_a_missing_run_never_helps_the_claim(comparison, paired, pairs):
    a, b = map(list, zip(*pairs, strict=True))
    options = {"comparison": comparison, "margin": 1.5, "paired": paired}
    options |= NO_SHARES | {"lower_is_better": False}
    whole = weigh(a, b, **options)
    assert weigh([None, *a[1:]], b, **options).p_value >= whole.p_value - 0.03 * (not paired)
    without_a_rival = weigh(a, [None, *b[1:]], **options)
    assert without_a_rival.p_value >= whole.p_value - 0.03 * (not paired)
    assert without_a_rival.p_refute >= whole.p_refute - 0.06 * (not paired)


@needs_runs
def test_the_walker_agents_are_ranked_as_adastop_ranks_them():
    runs = pd.concat(pd.read_csv(file) for file in sorted(RUNS.glob("walker*.csv")))
    for better, worse in combinations(["SAC", "PPO", "TRPO", "DDPG"], 2):
        a, b = runs[better].dropna().to_list(), runs[worse].dropna().to_list()
        assert weigh(a, b, paired=False).verdict == "supported"
        assert weigh(b, a, paired=False).verdict == "refuted"


@pytest.mark.slow
@needs_runs
def test_halves_of_berts_runs_are_equivalent_and_seldom_differ(rng):
    runs = pd.read_csv(RUNS / "berts_of_a_feather_accuracies_by_run.csv", nrows=100)
    accuracy = runs["Overall accuracy"].to_numpy()
    halves = [np.split(rng.permutation(accuracy), 2) for _ in range(60)]
    options = {"comparison": "equivalent", "margin": accuracy.std(), "paired": False}
    assert [weigh(*pair, **options).verdict for pair in halves].count("supported") >= 57
    assert [weigh(*pair, paired=False).verdict for pair in halves].count("supported") <= 8
