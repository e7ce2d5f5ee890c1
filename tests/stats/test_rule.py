from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks.error_rates import DISTRIBUTIONS, HAIR, LOOKS, RULES, cell_rate
from discover import weigh
from discover.stats.looks import looks_up_to, plan


@pytest.mark.parametrize(
    ("values", "verdict", "shortfall"),
    [
        ([2] * 5, "supported", None),
        ([2] * 4 + [0], "inconclusive", None),
        ([2] * 4, "inconclusive", None),
        ([2], "inconclusive", None),
        ([2] * 9 + [0], "supported", None),
        ([2] * 8 + [0] * 2, "inconclusive", None),
        ([1] * 5, "refuted", "too small"),
        ([-1] * 5, "refuted", "wrong sign"),
    ],
)
def test_verdicts_at_a_margin_of_one(values, verdict, shortfall):
    outcome = weigh(values, margin=1)
    assert (outcome.verdict, outcome.shortfall) == (verdict, shortfall)


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=30), st.integers(0, 3))
def test_agrees_with_scipy_and_with_its_own_interval(values, margin):
    outcome = weigh(values, margin=margin)
    test = stats.binomtest(sum(v > margin for v in values), len(values), alternative="greater")
    assert outcome.p_value == pytest.approx(test.pvalue)
    assert outcome.effect == np.median(values)
    low, high = outcome.interval
    assert (outcome.verdict == "supported") == (low is not None and low > margin)
    assert (outcome.verdict == "refuted") == (high is not None and high <= margin)


def test_directions_and_input_types():
    assert weigh(torch.ones(5), np.full(5, 3), comparison="less").per_seed == (2.0,) * 5
    assert weigh([1.5, 0.5] * 3, 1, comparison="equivalent", margin=0.6).verdict == "supported"
    assert weigh([2, 0] * 3, 1, comparison="equivalent", margin=0.6).verdict == "refuted"


def test_rounding_does_not_clear_a_margin():
    assert weigh([0.55] * 4 + [0.5], 0.5, margin=0.05).verdict == "refuted"
    assert weigh([0.85] * 4 + [0.9], 0.8, comparison="equivalent", margin=0.05).verdict == "refuted"
    assert weigh(torch.tensor([0.55] * 4 + [0.5]), 0.5, margin=0.05).verdict == "refuted"
    assert weigh(list(np.float32([0.8] * 4 + [0.7])), 0.8).verdict == "refuted"
    assert weigh(1e-30 * np.arange(1, 6)).verdict == "supported"


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([1, np.nan],), {}, r"a\[1\] is nan"),
        (([1, 2], [1]), {}, "a has 2 values and b has 1"),
        (([],), {}, "a has 0 values"),
        ((3,), {}, "one number per seed"),
        (([[1], [2]],), {}, "not a finite number"),
        (([1],), {"margin": -1}, "margin"),
        (([1],), {"comparison": "equivalent"}, "margin must be above 0"),
    ],
)
def test_bad_input(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        weigh(*arguments, **options)


@pytest.mark.slow
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_error_rates(distribution, rule):
    runs = 150 if rule.startswith(("Rank-sum", "Two one-sided, 10")) else 600  # Those are slow.
    within_alpha = 0.05 + 3 * (0.05 * 0.95 / runs) ** 0.5
    assert cell_rate(rule, distribution, 0, "supported", runs) <= within_alpha
    assert cell_rate(rule, distribution, HAIR, "refuted", runs) <= within_alpha


@pytest.mark.parametrize("rule", [rule for rule in RULES if "0.01" not in rule])
def test_every_rule_can_go_both_ways(rule):
    assert cell_rate(rule, "normal", 2, "supported", 50) > 0.7
    assert cell_rate(rule, "normal", -2, "refuted", 50) > 0.7


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("comparison", ["equivalent", "no-worse"])
def test_equal_values_are_within_a_margin_finer_than_their_type(comparison, paired):
    same = np.float32([100] * 5)
    options = {"comparison": comparison, "paired": paired, "lower_is_better": False}
    outcome = weigh(same, same, margin=1e-6, **options)
    assert outcome.verdict == "supported"


def test_an_equivalence_to_a_bar_can_be_refuted_with_looks():
    options = {"comparison": "equivalent", "margin": 1, "paired": False, "looks": LOOKS}
    assert weigh([100] * 20, 0, **options).verdict == "refuted"


def test_no_worse():
    options = {"comparison": "no-worse", "margin": 2, "lower_is_better": False}
    assert weigh([79] * 5, 80, **options).verdict == "supported"
    assert weigh([900] * 5, 80, **options).verdict == "supported"
    at_the_edge = weigh([78] * 5, 80, **options)
    assert (at_the_edge.verdict, at_the_edge.shortfall) == ("refuted", "too low")


@pytest.mark.parametrize(
    ("values", "options", "shortfall"),
    [
        ([-2, -2, 0, 2, 2], {"margin": 3}, "too small"),
        ([-2, -2, -1, 2, 2], {"margin": 3}, "too small"),
        ([0.3 - (0.1 + 0.2)] * 4 + [-1], {"margin": 3}, "too small"),
        ([-2, 2] * 5, {"comparison": "equivalent", "margin": 1}, "too spread out"),
        ([None, None, None, -1, -1], {}, "runs missing"),
    ],
)
def test_a_side_is_named_only_where_the_interval_is_on_it(values, options, shortfall):
    assert weigh(values, **options).shortfall == shortfall


@pytest.mark.parametrize(
    ("a", "ideal", "verdict"),
    [
        ([0] * 5, [1] * 5, "refuted"),
        ([0] * 5, 1, "refuted"),
        ([0] * 5, [0.25] * 5, "void"),
        ([0] * 5, [1, 1, 1, 0.4, 0.4], "refuted"),
        ([0] * 5, [1, 1, 0.4, 0.4, 0.4], "void"),
        ([0.44, 0.45, 0.45, 0.45, 0.46], [1, 1, 1, 1, 0.4], "inconclusive"),
        ([0] * 10, [1, 0.4] * 5, "inconclusive"),
        ([0.9, 0.9, 0.9, 0, 0], [0.25] * 5, "void"),
        ([0.9, 0.9, 0.9, 0, 0], [1] * 5, "inconclusive"),
        ([1] * 5, [0.25] * 5, "supported"),
        ([1] * 4, [1] * 4, "inconclusive"),
    ],
)
def test_ideals(a, ideal, verdict):
    outcome = weigh(a, 0.5, ideal=ideal)
    assert outcome.verdict == verdict
    assert (outcome.shortfall is not None) == (verdict == "refuted")
    if ideal == [0.25] * 5 and verdict == "void":
        assert "scores 0.25" in outcome.reason


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize(
    ("comparison", "bad", "good"), [("less", 3, -3), ("no-worse", -3, 0), ("equivalent", 3, 0)]
)
def test_an_ideal_stands_in_for_a_in_every_comparison(comparison, bad, good, paired):
    noise = np.linspace(0, 0.1, 8)
    options = {"comparison": comparison, "margin": 0.9, "paired": paired, "lower_is_better": False}
    assert weigh(noise + bad, noise, ideal=noise + good, **options).verdict == "refuted"
    assert weigh(noise + bad, noise, ideal=noise + bad, **options).verdict == "void"


@pytest.mark.parametrize(
    "options", [{}, {"paired": False}, {"over": "items", "bounds": (-np.inf, np.inf)}]
)
@pytest.mark.parametrize("side", [1, -1])
def test_an_equivalence_is_refuted_beside_an_ideal_that_only_typically_holds(options, side):
    b = np.linspace(0, 0.1, 7)
    ideal = b + np.array([0, 0, 0.1, -0.1, 0, 3, 3])
    outcome = weigh(
        1.1 * b + 9 * side, b, comparison="equivalent", margin=1, ideal=ideal, **options
    )
    assert outcome.verdict == "refuted"


@pytest.mark.parametrize("seeds", [1000, 1001, 100_000])
def test_many_seeds_have_the_same_test(seeds):
    agreeing = int(seeds / 2 + seeds**0.5)
    outcome = weigh(np.where(np.arange(seeds) < agreeing, 2, -1))
    assert outcome.p_value == pytest.approx(stats.binom.sf(agreeing - 1, seeds, 0.5))
    assert outcome.interval == (2, 2)


def test_the_usual_plan():
    planned = plan(LOOKS)
    assert [look.needed for look in planned] == [5, 9, 12, 16]
    assert float(planned[-1].size) == pytest.approx(0.047, abs=0.001)
    assert cell_rate("Sign, looks at 5, 10, 15, 20", "normal", 1, "supported", 2000) > 0.85
    assert (looks_up_to(5, 20), looks_up_to(3, 12), looks_up_to(5, 5)) == (
        LOOKS,
        (3, 5, 10, 12),
        (5,),
    )


@pytest.mark.slow
@settings(max_examples=15)
@given(st.sets(st.integers(1, 10), min_size=1).map(sorted))
def test_any_plan_keeps_alpha_over_every_way_that_seeds_can_fall(looks):
    outcomes = [weigh(signs, looks=looks) for signs in product([1, -1], repeat=looks[-1])]
    verdicts = [outcome.verdict for outcome in outcomes]
    size = verdicts.count("supported") / len(verdicts)
    assert size == verdicts.count("refuted") / len(verdicts) <= 0.05
    assert size == plan(tuple(looks))[-1].size
    for level in {outcome.p_value for outcome in outcomes}:
        assert np.mean([outcome.p_value <= level for outcome in outcomes]) <= level + 1e-12


@given(st.sets(st.integers(6, 300), max_size=12))
def test_long_plans_keep_alpha_and_the_five_seed_rule(later):
    planned = plan((5, *sorted(later)))
    assert planned[0].needed == 5
    assert planned[-1].size <= 0.05


def test_the_first_look_that_decides_stands():
    outcome = weigh([1] * 5 + [-1] * 15, looks=LOOKS)
    assert (outcome.verdict, len(outcome.per_seed), outcome.p_value) == ("supported", 5, 1 / 32)
    assert weigh([-1] + [1] * 4, looks=LOOKS).verdict == "inconclusive"
    assert weigh([-1] + [1] * 9, looks=LOOKS).verdict == "supported"
    fifteen_of_twenty = [-1] * 4 + [1] * 15 + [-1]
    assert weigh(fifteen_of_twenty).verdict == "supported"
    assert weigh(fifteen_of_twenty, looks=LOOKS).verdict == "inconclusive"


def test_an_undecided_ideal_waits_for_the_next_look():
    undecided = [1, -1] * 10
    assert weigh(undecided[:5], ideal=[1, 1, 1, 1, -1], looks=LOOKS).verdict == "inconclusive"
    assert weigh([-9] * 20, ideal=[-1] + [9] * 19, looks=LOOKS).verdict == "refuted"
    assert weigh(undecided[:5], ideal=[-1] * 5, looks=LOOKS).verdict == "void"
    assert weigh(undecided, ideal=[*undecided[:18], -1, -1], looks=LOOKS).verdict == "void"
    assert weigh(undecided, ideal=[1] * 5 + undecided[:15], looks=LOOKS).verdict == "inconclusive"


@pytest.mark.parametrize("looks", [(5, 10), (), (7, 7), (10, 7), (0, 7), 7, (7.0,), (7, 10**6)])
def test_bad_looks(looks):
    with pytest.raises(ValueError, match="looks"):
        weigh([1] * 7, looks=looks)


@given(st.integers(1, 40), st.floats(0, 1))
def test_advice_is_for_more_seeds_and_never_six_or_seven(count, share):
    outcome = weigh([1 if i < share * count else -1 for i in range(count)])
    if outcome.seeds_to_decide:
        assert outcome.verdict == "inconclusive"
        assert outcome.seeds_to_decide > count
        assert outcome.seeds_to_decide not in (6, 7)
        assert f"about {outcome.seeds_to_decide} seeds" in outcome.reason


def test_the_advised_number_usually_decides(rng):
    seeds = weigh([1, 1, 1, 1, -1]).seeds_to_decide
    verdicts = [weigh(rng.choice([1, -1], seeds, p=[0.8, 0.2])).verdict for _ in range(200)]
    assert verdicts.count("supported") > 160
    assert seeds <= 30
    assert weigh([1, -1] * 5).seeds_to_decide is None
