"""The mean over test items."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks import item_rates
from discover import Evidence, weigh
from discover.stats.cases import Case
from discover.stats.evidence import judge
from discover.stats.multiplicity import corrected
from discover.stats.verdicts import standing
from tests.helpers.files import ITEMS, needs_items

COMPARISONS = ["greater", "less", "no-worse", "equivalent"]


def mean_of(a, b=0.0, **options):
    return weigh(a, b, over="items", **{"bounds": (0, 1), "lower_is_better": False} | options)


def passes(count, items):
    return np.arange(items) < count


@needs_items
def test_the_published_scores_agree_with_their_source():
    rows = pd.read_csv(ITEMS / "gpqa_diamond_scores.csv", index_col="item_id")
    first, second = (scores for _, scores in rows.groupby("model_id")["score"])
    outcome = mean_of(first, second, repeats=True)
    assert (outcome.verdict, outcome.items.count, outcome.items.repeats) == ("supported", 198, 5)
    assert outcome.effect == pytest.approx(0.059, abs=0.0005)
    assert 0.036 < 2 * outcome.p_value < 0.07  # Their t-test gives 0.036.
    by_item = [scores.groupby("item_id").mean() for scores in (first, second)]
    assert mean_of(*by_item).p_value == pytest.approx(outcome.p_value)
    assert weigh(*by_item).verdict == "void"


@given(st.integers(1, 300), st.floats(0, 1), st.floats(0.02, 0.98))
def test_against_a_bar_right_or_wrong_scores_have_the_exact_binomial_test(items, share, bar):
    right = round(share * items)
    outcome = mean_of(passes(right, items), bar)
    exact = stats.binom.sf(right - 1, items, bar), stats.binom.cdf(right, items, bar)
    for ours, theirs in zip((outcome.p_value, outcome.p_refute), exact, strict=True):
        assert ours == pytest.approx(theirs, rel=0.2 if theirs < 0.01 else 0.06, abs=1e-9)
        assert ours > 0.99 * theirs or theirs > 0.1
    interval = stats.binomtest(right, items).proportion_ci(0.9)
    assert np.add(outcome.interval, bar) == pytest.approx(interval, abs=0.01)


@pytest.mark.parametrize("items", [6, 40, 300])
def test_it_is_gaffkes_test_as_drawn_at_random(rng, items):
    clusters = np.unique(rng.integers(items // 2, size=items), return_inverse=True)[1]
    a, b = rng.random(items) ** 0.3, rng.random(items)
    sums, sizes = np.bincount(clusters, a - b), np.bincount(clusters)
    weights = rng.dirichlet(np.ones(len(sums) + 1), 40_000)
    means = weights @ [*sums, -sizes.max()] / (weights @ [*sizes, sizes.max()])
    outcome = mean_of(a, b, margin=0.15, clusters=clusters)
    assert outcome.p_value == pytest.approx(np.mean(means <= 0.15), abs=0.01)
    assert outcome.interval[0] == pytest.approx(np.quantile(means, 0.05), abs=0.01)


def test_unbounded_scores_are_never_surer_than_by_the_t_test_and_come_near_it(rng):
    for items, most in ((80, 2.5), (20_000, 1.05)):
        a, b = rng.normal(0.5, size=items), rng.normal(size=items)
        outcome = mean_of(a, b, bounds=(-np.inf, np.inf))
        theirs = stats.ttest_rel(a, b, alternative="greater").confidence_interval().low
        assert 1 <= (outcome.effect - outcome.interval[0]) / (outcome.effect - theirs) < most
        assert (outcome.rule, outcome.reason) == ("approximate mean", "")


@pytest.mark.parametrize("top", [1, 5, 100])
def test_a_few_unchanged_items_do_not_show_that_nothing_got_worse(top):
    def verdict(items, highest):
        same, bounds = top * passes(items // 2, items), (0, highest)
        return mean_of(same, same, comparison="no-worse", margin=0.02 * top, bounds=bounds).verdict

    # 0.98 to the power of 149 is just under α.
    for highest in (top, np.inf):
        assert (verdict(140, highest), verdict(155, highest)) == ("inconclusive", "supported")
    options = {"comparison": "no-worse", "margin": 1, "bounds": (-np.inf, np.inf)}
    assert mean_of([7] * 500, [7] * 500, **options).verdict == "inconclusive"


@pytest.mark.parametrize("comparison", COMPARISONS)
@pytest.mark.parametrize("shape", [(60,), (60, 4)])
@pytest.mark.parametrize("paired", [True, False])
def test_the_verdict_agrees_with_the_interval(rng, comparison, shape, paired):
    verdicts = set()
    for gain in np.linspace(-0.45, 0.45, 9):
        a, b = (rng.random((2, *shape)) + np.reshape([gain, -gain], (2, *[1] * len(shape)))).clip(
            0, 1
        )
        outcome = mean_of(a, b, comparison=comparison, margin=0.2, paired=paired)
        low, high = outcome.interval
        bar = 0.2 if comparison in ("greater", "less") else -0.2
        is_inside = low > bar and (comparison != "equivalent" or high < 0.2)
        assert (outcome.verdict == "supported") == is_inside
        assert comparison == "equivalent" or (outcome.verdict == "refuted") == (high < bar)
        assert outcome.effect == pytest.approx((a - b).mean() * (-1 if comparison == "less" else 1))
        verdicts.add(outcome.verdict)
    assert verdicts >= {"supported", "refuted"}


@pytest.mark.parametrize(
    ("setting", "items"),
    [
        ("Rare changes", 100),
        ("Clusters of 1 to 12", 500),
        ("Rare changes of whole clusters", 500),
        ("5 seeds × items", 2000),
        ("Bounded costs with rare spikes", 100),
        ("Lognormal, σ = 1", 20),
        ("Lognormal, σ = 1.5", 100),
        ("Lognormal, σ = 1.5", 500),
        ("Clusters, one of them nearly half", 12),
    ],
)
def test_error_rates_hold_where_the_t_tests_do_not(setting, items):
    draws = item_rates.draws_of(setting, items, 200)
    within_alpha = 0.05 + 3 * (0.05 * 0.95 / 200) ** 0.5
    assert max(item_rates.errors(item_rates.ours, draws)) <= within_alpha
    assert max(item_rates.errors(item_rates.t_test, draws)) > within_alpha


def test_a_gain_that_one_seed_brings_is_not_supported(rng):
    b = rng.random((3000, 5)) < 0.5
    a = rng.random((3000, 5)) < [0.5, 0.5, 0.5, 0.5, 0.8]
    assert mean_of(a.mean(1), b.mean(1)).verdict == "supported"
    for rival in (b, b[:, :3], b[:, 0]):
        outcome = mean_of(a, rival)
        assert (outcome.verdict, "more seeds" in outcome.reason) == ("inconclusive", True)


def test_the_advised_number_of_items_usually_decides(rng):
    def draw(items):
        return rng.choice([0, 0.5, 1], items, p=[0.1, 0.76, 0.14])

    seen = mean_of(np.repeat([0, 0.5, 1], [10, 76, 14]), [0.5] * 100)
    advised = seen.seeds_to_decide
    assert f"about {advised:,} items" in seen.reason
    for items, least, most in ((advised, 45, 60), (advised // 3, 0, 40)):
        verdicts = [mean_of(draw(items), [0.5] * items).verdict for _ in range(60)]
        assert least <= verdicts.count("supported") <= most


A = pd.Series(np.linspace(0.2, 1, 40), index=pd.Index([f"q{i}" for i in range(40)], name="item_id"))
B = A - 0.2
PASSAGES = pd.Series(np.arange(40) // 4, index=A.index, name="passage")


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (A, B[::-1]),
        (A.to_dict(), B[::-1].to_dict()),
        (list(A), torch.tensor(B.to_numpy(), requires_grad=True)),
        (A.reset_index(drop=True), B.to_numpy()),
        (pd.concat([A] * 9), pd.concat([B, B[:5]])),
        (A.astype("Float64"), B.astype(object).to_frame()),
    ],
)
def test_the_same_items_in_any_form_give_the_same_result(a, b):
    outcome, expected = mean_of(a, b, repeats=True), mean_of(A.to_numpy(), B.to_numpy())
    assert (outcome.items.count, outcome.unit) == (40, "item")
    assert outcome.p_value == pytest.approx(expected.p_value)


def test_clusters_in_any_form_give_the_same_result():
    expected = mean_of(A, B, clusters=list(PASSAGES))
    assert expected.p_value > 10 * mean_of(A, B).p_value
    levels = pd.MultiIndex.from_arrays([PASSAGES, A.index])
    for outcome in (
        mean_of(A, B, clusters=PASSAGES.sample(frac=1, random_state=0)),
        mean_of(A, B, clusters=PASSAGES.to_dict()),
        mean_of(pd.concat([A, A]), B, clusters=pd.concat([PASSAGES] * 2), repeats=True),
        mean_of(A.set_axis(levels), B.set_axis(levels)[::-1], clusters="passage"),
    ):
        assert (outcome.p_value, outcome.items.clusters) == (pytest.approx(expected.p_value), 10)
    assert outcome.items.cluster_unit == "passage"
    undecided = mean_of(A, B, margin=0.1, clusters=PASSAGES)
    assert f"items in {-(-undecided.seeds_to_decide // 4)} passages" in undecided.reason


def test_a_large_loss_is_refuted_in_a_few_clusters_of_which_one_is_nearly_half(rng):
    clusters = np.repeat(np.arange(12), [231, 75, 44, 34, 32, 22, 22, 19, 10, 8, 2, 1])
    new, old = rng.random((2, 500)) < [[0.09], [0.65]]
    gate = {"comparison": "no-worse", "margin": 0.02, "clusters": clusters}
    assert mean_of(new, old, **gate).verdict == "refuted"
    assert mean_of(old, new, clusters=clusters).verdict == "supported"
    assert mean_of(old, old, **gate).verdict == "inconclusive"


@pytest.mark.parametrize("top", [1, 100])
def test_a_few_datasets_show_a_large_lead_on_either_scale(rng, top):
    b = rng.uniform(0.3, 0.6, (8, 1)) + rng.normal(0, 0.01, (8, 3))
    a = b + rng.uniform(0.23, 0.35, (8, 1)) + rng.normal(0, 0.005, (8, 3))
    index = pd.Index(list("abcdefgh"), name="dataset")
    a, b = (pd.DataFrame(top * scores, index) for scores in (a, b))
    outcome = mean_of(a, b, bounds=(0, top))
    assert outcome.verdict == "supported"
    assert outcome.p_value == pytest.approx(mean_of(a / top, b / top).p_value, rel=1e-3)
    assert mean_of(b + 0.02 * top, b, bounds=(0, top)).verdict == "inconclusive"


def test_seeds_pair_by_their_columns_names(rng):
    b = pd.DataFrame(rng.random((400, 4)) * [0.1, 0.3, 0.5, 0.7], columns=[3, 5, 8, 9])
    assert mean_of(b + 0.05, b[[9, 3, 8, 5]]).verdict == "supported"
    assert mean_of(b + 0.05, b.set_axis([1, 2, 4, 6], axis=1)).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("a", "b", "options", "message"),
    [
        (A, B[1:], {}, r"a has 1 items that b lacks, such as \['q0'\]"),
        (A[1:], B, {}, "b has 1 items that a lacks"),
        (A, list(B), {}, "nothing says that b is in their order"),
        ([1, 0], [1], {}, "a has 2 items and b has 1"),
        ([1, None], [1, 1], {}, r"a\[1\] has no score.*the worst result"),
        (A, B.mask(B > 0.7), {}, r"b\['q35'\] has no score.*would flatter a"),
        (["C", "I"], 0, {}, r"a\[0\] is 'C', not a number"),
        ([1, np.inf], 0, {}, r"a\[1\] is inf"),
        ([], 0, {}, "no items"),
        (0.9, 0.8, {}, "a score for each item"),
        (np.zeros((5, 500)), 0, {}, "Transpose it"),
        (pd.DataFrame({"x": A, "x__MIN": A}), 0, {}, "chart export"),
        (A.set_axis([PASSAGES, A.index]), 0, {}, "clusters='passage'"),
        (A, B, {"clusters": PASSAGES[1:]}, "none for the item 'q0'"),
        (A, B, {"clusters": [1, 2]}, "each of a's 40 rows"),
        (A, B, {"clusters": "passage"}, "no such index level"),
        (pd.concat([A, A]), B, {"clusters": range(80), "repeats": True}, "into several"),
        (A, B, {"bounds": (0.1, 1)}, "outside the bounds"),
        (A, B, {"bounds": (1, 0)}, "bounds must be"),
        (A, B, {"looks": (40,)}, "looks are for seeds"),
    ],
)
def test_what_is_in_doubt_is_refused(a, b, options, message):
    with pytest.raises(ValueError, match=message):
        mean_of(a, b, **options)


@pytest.mark.parametrize(
    ("right", "ideal", "verdict"),
    [
        (60, passes(190, 200), "refuted"),
        (60, 1, "refuted"),
        (60, passes(143, 200), "refuted"),
        (60, passes(130, 200), "void"),
        (138, passes(190, 200), "inconclusive"),
    ],
)
def test_ideals(right, ideal, verdict):
    assert mean_of(passes(right, 200), 0.7, ideal=ideal).verdict == verdict


def standing_of(cells, at_least=None):
    return standing([cell.verdict for cell in cells], at_least)


def test_controls_and_standings():
    def cell(right, holds=True):
        evidence = Evidence(range(5))
        evidence.require(holds, "a control")
        evidence.greater(passes(right, 200), 0.7, over="items")
        return judge(evidence)

    assert cell(190, passes(200, 200)).verdict == "supported"
    assert cell(190, passes(199, 200)).verdict == "void"
    assert cell(190, [1.0] * 200).verdict == "error"
    assert standing_of([cell(190), cell(180)]) == "holds"
    assert standing_of([cell(190), cell(180), cell(20)], at_least=2) == "holds"
    assert standing_of(corrected([cell(20), cell(140), cell(140)])) == "fails"
    narrowly_refuted = cell(128)
    assert narrowly_refuted.verdict == "refuted"
    assert standing_of(corrected([narrowly_refuted, cell(140), cell(140)])) == "open"
    assert Case(**vars(mean_of(A, B))).items.count == 40


MANY = """
import numpy as np
@pytest.mark.claim("many", "A beats B")
def test_many(evidence):
    a, b = np.random.default_rng(0).random((2, {0})) < [[0.7], [0.5]]
    evidence.require(a >= 0, "no score is negative")
    evidence.greater(a, b, over="items", clusters=np.arange({0}) // 5, unit="question")
"""


def test_the_page_names_its_unit_and_does_not_grow_with_the_items(project):
    sizes = []
    for items in (1000, 100_000):
        project.write(MANY.format(items))
        assert project.run("--claims-seeds=0").ret == 0
        sizes.append(len(project.page) + len(json.dumps(project.results)))
    assert sizes[1] < 1.02 * sizes[0]
    summary = (project.folder / "summary.md").read_text(encoding="utf-8")
    for text in (project.page.partition("<main>")[2], summary):
        assert "mean over 100,000 questions in 20,000 clusters" in text
        assert "sign test" not in text.lower()
        assert " seeds" not in text.replace("Unless it has several seeds", "")


@pytest.mark.parametrize(
    ("holds", "verdict"), [(False, "void"), ([True] * 47 + [False], "void"), (True, "error")]
)
def test_only_a_case_whose_requirement_fails_may_end_without_a_comparison(holds, verdict):
    evidence = Evidence(range(5))
    evidence.require(holds, "the model must answer")
    assert judge(evidence).verdict == verdict
