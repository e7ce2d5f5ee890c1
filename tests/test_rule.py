import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.error_rates import DISTRIBUTIONS, claim_rates
from discover import weigh

RUNS = 1500
# α, and three standard errors of a simulated rate at α.
WITHIN_ALPHA = 0.05 + 3 * (0.05 * 0.95 / RUNS) ** 0.5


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
    assert weigh([0.55] * 5, 0.5, margin=0.05).verdict == "refuted"
    assert weigh([0.85] * 5, 0.8, comparison="equivalent", margin=0.05).verdict == "refuted"
    assert weigh(torch.full([5], 0.55), 0.5, margin=0.05).verdict == "refuted"
    assert weigh([np.float32(0.8)] * 5, 0.8).verdict == "refuted"
    assert weigh([1e-30] * 5).verdict == "supported"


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


@pytest.mark.parametrize("seeds", [5, 10, 20])
@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_error_rates_and_power(distribution, seeds):
    # At the margin itself the claim is false, and a hair above it true: the worst case of each.
    assert claim_rates(distribution, seeds, [0.0], RUNS)["supported"] <= WITHIN_ALPHA
    assert claim_rates(distribution, seeds, [1e-9], RUNS)["refuted"] <= WITHIN_ALPHA
    assert claim_rates(distribution, seeds, [4.0], 200)["supported"] > 0.6


@pytest.mark.parametrize("seeds", [5, 10, 20])
def test_claims_of_many_cells(seeds):
    assert claim_rates("normal", seeds, [0.0] + [5.0] * 5, 600)["supported"] <= 0.05 + 0.02
    # Cells that hold together on most seeds: here each holds on 90%, so all six on 53%.
    assert claim_rates("normal", seeds, [stats.norm.ppf(0.9)] * 6, 600)["refuted"] <= 0.05


def test_refutation_is_not_corrected_across_borderline_cells():
    assert claim_rates("normal", 5, [1e-9] * 12, 300)["refuted"] > 0.2
