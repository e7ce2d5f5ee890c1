"""No verdict answers another question than the one asked."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.error_rates import beside_an_ideal
from discover import Evidence, weigh
from discover.stats.evidence import allow_ties, judge


def right_or_wrong(rng, accuracy, items=500):
    return pd.Series(rng.random(items) < accuracy)


@pytest.mark.parametrize("top", [1, 100])
@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("comparison", ["no-worse", "equivalent"])
def test_a_large_loss_of_accuracy_is_void_by_seed_and_refuted_by_item(rng, comparison, paired, top):
    old = right_or_wrong(rng, 0.62, 200)
    new = old & right_or_wrong(rng, 0.6, 200)
    options = {"comparison": comparison, "margin": 0.01 * top, "paired": paired}
    options["lower_is_better"] = False
    outcome = weigh(top * new, top * old, **options)
    assert (outcome.verdict, 'over="items"' in outcome.reason) == ("void", True)
    assert weigh(top * new, top * old, over="items", **options).verdict == "refuted"


GATE_OF = {"comparison": "no-worse", "lower_is_better": False}


def test_right_or_wrong_scores_are_void_by_seed_even_where_the_mean_agrees(rng):
    old = right_or_wrong(rng, 0.6)
    assert weigh(old, old, margin=0.01, **GATE_OF).verdict == "void"
    assert weigh([1] * 5, [0] * 5).verdict == "supported"


def test_a_failed_run_beside_a_rival_at_zero_does_not_make_accuracies_right_or_wrong():
    accuracies, rival = [1, 0.995, 0, 0.9975, 0.995], [0, 0, 0, 0.07, 0]
    assert weigh(accuracies, rival, margin=0.25).verdict == "inconclusive"
    assert weigh(2 * accuracies, 2 * rival, margin=0.25, paired=False).verdict != "void"


@pytest.mark.parametrize(
    ("a", "options"),
    [
        ([0.81] * 15 + [0.13] * 5, GATE_OF | {"margin": 0.01}),
        ([0.81] * 15 + [0.13] * 5, {}),
        ([0.81] * 15 + [0.13] * 5, {"paired": False}),
        ([0.79] * 15 + [0.99] * 5, {}),
    ],
)
def test_a_verdict_needs_the_median_and_the_mean(a, options):
    outcome = weigh(a, [0.8] * 20, **options)
    assert min(outcome.p_value, outcome.p_refute) < 0.05
    assert outcome.verdict == "inconclusive"
    for figure in (np.mean(a), np.median(a)):
        assert f"({figure:.3g} against 0.8)" in outcome.reason


def test_rounding_is_no_disagreement():
    b = np.array([0.5, 0.6, 0.7, 0.8, 0.9])
    assert weigh(b + 0.05, b, margin=0.05).verdict == "refuted"


SPREAD = np.linspace(0.7, 0.8, 200)
BY_SEED_AND_ITEM = [{}, {"paired": False}, {"over": "items", "bounds": (0, 100)}]


@pytest.mark.parametrize("options", BY_SEED_AND_ITEM)
@pytest.mark.parametrize(
    ("a", "b", "terms", "advice"),
    [
        (SPREAD - 0.6, SPREAD, GATE_OF | {"margin": 2}, "write 0.02"),
        (SPREAD - 0.3, SPREAD, {"comparison": "equivalent", "margin": 1}, "write 0.01"),
        (100 * (SPREAD - 0.1), SPREAD, GATE_OF | {"margin": 0.01}, "a / 100"),
        (100 * (SPREAD - 0.1), 0.91, {}, "a / 100"),
        (SPREAD, 100 * SPREAD, {"comparison": "less"}, "b / 100"),
        (8 * SPREAD, SPREAD, {"comparison": "no-worse", "margin": 0.1}, "lower_is_better=True"),
    ],
)
def test_a_slip_of_scale_or_direction_is_refused(a, b, terms, advice, options):
    with pytest.raises(ValueError, match=advice):
        weigh(a, b, **terms, **options)


def test_a_tolerance_in_points_is_refused_for_right_or_wrong_items(rng):
    new, old = right_or_wrong(rng, 0.09), right_or_wrong(rng, 0.65)
    with pytest.raises(ValueError, match=r"write 0\.02"):
        weigh(new, old, margin=2, over="items", **GATE_OF)
    assert weigh(new, old, margin=0.02, over="items", **GATE_OF).verdict == "refuted"


def test_bounds_say_that_small_values_are_no_shares():
    seconds = {"bounds": (0, np.inf)}
    assert weigh(SPREAD, 40 * SPREAD, comparison="less", **seconds).verdict == "supported"
    assert (
        weigh(SPREAD, SPREAD, comparison="equivalent", margin=1, **seconds).verdict == "supported"
    )


@pytest.mark.parametrize("b", [[0.8] * 5, 0.8, 0.9])
def test_the_same_fraction_on_every_seed_is_one_result(b):
    outcome = weigh([0.81] * 5, b)
    assert (outcome.verdict, "one result" in outcome.reason) == ("void", True)


def test_whole_numbers_and_our_own_replicates_may_tie():
    assert weigh([1 - 1e-16] * 5, 0.5).verdict == weigh([19] * 5, 10).verdict == "supported"
    evidence = allow_ties(Evidence(range(5)))
    evidence.greater([0.95] * 5, 0.5)
    assert judge(evidence).verdict == "supported"


@pytest.mark.parametrize(
    ("name", "sound_way"),
    [
        *((name, "one value for each run") for name in ("step", "global_step", "Epoch", "ckpt")),
        *((name, "held it out") for name in ("fold", "cv_fold", "fold_id")),
        *((name, "metric=") for name in ("bootstrap", "draw", "resample")),
    ],
)
def test_values_that_are_not_independent_are_refused(name, sound_way):
    by_key = {f"{name.removesuffix('_id')}-{number}": x for number, x in enumerate(SPREAD)}
    for values, unit in ((pd.Series(SPREAD).rename_axis(name), ""), (by_key, ""), (SPREAD, name)):
        with pytest.raises(ValueError, match=sound_way):
            weigh(values, 0.5, unit=unit)


@pytest.mark.parametrize(
    "key", ["epoch={0}-step={0}0.ckpt", "run1/ckpt_{}.pt", "split{}_test_score"]
)
def test_checkpoints_and_folds_are_refused_as_libraries_name_them(key):
    with pytest.raises(ValueError, match="not independent"):
        weigh({key.format(number): score for number, score in enumerate(SPREAD)}, 0.5)


def test_a_tables_columns_may_not_be_checkpoints(rng):
    table = pd.DataFrame(rng.random((50, 3)) < 0.5).rename_axis(columns="checkpoint")
    with pytest.raises(ValueError, match="one value for each run"):
        weigh(table, 0.1, over="items")


def test_the_scores_of_items_are_not_weighed_as_seeds_unless_the_user_says_so():
    old = pd.Series(SPREAD).rename_axis("item_id")
    new, gate = old.mask(old.index < 3, 0), GATE_OF | {"margin": 0.02}
    assert weigh(new, old, **gate).verdict == "void"
    assert weigh(new, old, unit="item", **gate).verdict == "supported"


def test_a_gate_does_not_pass_runs_that_only_the_new_model_lost():
    old = list(SPREAD[:20])
    new = [None] * 5 + old[5:]
    assert weigh(new, old, margin=0.02, **GATE_OF).verdict == "inconclusive"
    assert weigh(new, new, margin=0.02, **GATE_OF).verdict == "supported"
    assert weigh([None] * 5 + old[:5], looks=(5, 10)).verdict == "refuted"


def test_only_support_passes_an_assert():
    outcomes = [weigh(values) for values in ([1] * 5, [-1] * 5, [1, -1] * 5)]
    assert list(map(bool, outcomes)) == [True, False, False]


@pytest.mark.parametrize("key", ["seed{}/step-500", "seed{0}/step-{0}00", "model{}/step-500"])
def test_the_last_checkpoints_of_several_runs_are_runs(key):
    runs = {key.format(seed): score for seed, score in enumerate(SPREAD[:5])}
    assert weigh(runs, 0.5).verdict == "supported"


def test_seeds_whose_column_was_dropped_do_not_pass_for_tries(rng):
    a, b = (pd.concat([right_or_wrong(rng, 0.6, 2000) for _ in range(3)]) for _ in "ab")
    with pytest.raises(ValueError, match=r"3 times.*repeats=True.*a column for each seed"):
        weigh(a, b, over="items")
    assert weigh(a, b, over="items", repeats=True).items.repeats == 3


def test_tasks_whose_keys_collide_are_refused_and_their_full_keys_decide():
    sizes = [1500] + [100] * 20
    old = pd.concat({task: pd.Series(np.arange(n) % 10 < 7) for task, n in enumerate(sizes)})
    new = old & ((np.arange(len(old)) < 1500) | (np.arange(len(old)) % 5 > 0))
    options = GATE_OF | {"margin": 0.02, "over": "items"}
    for arms in ((new.droplevel(0), old.droplevel(0)), (new, old)):
        with pytest.raises(ValueError, match=r"clusters=a\.index"):
            weigh(*arms, **options)
    assert weigh(new, old[::-1], clusters=new.index, **options).verdict == "refuted"


def test_costs_that_happen_to_lie_under_1_need_bounds(rng):
    costs = rng.uniform(0.05, 0.15, 300)
    options = {"comparison": "no-worse", "margin": 0.02, "lower_is_better": True, "over": "items"}
    with pytest.raises(ValueError, match=r"bounds=\(0, 1\).*bounds=\(0, math.inf\)"):
        weigh(costs, costs, **options)
    assert weigh(costs, costs, bounds=(0, 1), **options).verdict == "supported"
    assert weigh(costs, costs, bounds=(0, 50), **options).verdict == "inconclusive"


@pytest.mark.parametrize("options", [{}, {"paired": False}, {"over": "items", "bounds": (0, 4)}])
def test_lower_is_better(options):
    low = np.linspace(2, 2.1, 60)
    options = options | {"comparison": "no-worse", "margin": 0.1}
    rise = weigh(low + 1, low, lower_is_better=True, **options)
    assert (rise.verdict, rise.shortfall) == ("refuted", "too high")
    assert rise.effect == pytest.approx(-1)
    assert weigh(low, low + 1, lower_is_better=True, **options).verdict == "supported"
    assert weigh(low + 1, low, lower_is_better=False, **options).verdict == "supported"


@pytest.mark.parametrize(
    ("options", "verdict"),
    [({}, "supported"), ({"paired": False}, "inconclusive"), ({"over": "items"}, "inconclusive")],
)
def test_nothing_is_worse_than_itself(options, verdict):
    same = np.linspace(0.1, 0.9, 30)
    assert weigh(same, same, bounds=(0, 1), **GATE_OF, **options).verdict == verdict


@pytest.mark.parametrize("options", [{}, {"paired": False}, {"over": "items"}])
@pytest.mark.parametrize("comparison", ["greater", "less", "no-worse", "equivalent"])
def test_a_decided_case_carries_no_warning(rng, comparison, options):
    a, b = rng.normal(size=(2, 60))
    options = options | {"lower_is_better": False, "bounds": (-np.inf, np.inf), "margin": 4}
    outcomes = [weigh(a + lead, b, comparison=comparison, **options) for lead in (-9, 0, 9)]
    assert {(one.verdict, one.reason) for one in outcomes} == {("supported", ""), ("refuted", "")}


@pytest.mark.parametrize("options", [{}, {"paired": False}, {"over": "items"}])
def test_picking_the_best_costs_support_and_spares_refutation(rng, options):
    a, b = rng.normal(size=(2, 30)) + np.array([[1], [0]])
    options = options | {"bounds": (-np.inf, np.inf)}
    plain, picked = weigh(a, b, **options), weigh(a, b, best_of=20, **options)
    assert picked.p_value == pytest.approx(min(1, 20 * plain.p_value))
    assert picked.p_refute == plain.p_refute
    assert picked.interval[0] < plain.interval[0]
    assert (picked.verdict == "supported") == (picked.interval[0] > 0)


def test_five_seeds_cannot_support_the_best_of_twenty():
    outcome = weigh([2] * 5, 1, best_of=20)
    assert (outcome.verdict, outcome.seeds_to_decide) == ("inconclusive", 10)
    assert weigh([2] * 10, 1, best_of=20).verdict == "supported"


GRID = pd.MultiIndex.from_product([list("abcdefgh"), range(5)], names=["dataset", "seed"])


@pytest.mark.parametrize(
    ("a", "options", "message"),
    [
        (pd.Series(1.0, GRID), {}, r"unstack\('seed'\)"),
        (pd.Series(1.0, GRID), {"over": "items", "clusters": "dataset"}, r"unstack\('seed'\)"),
        (pd.Series(1.0, GRID.rename(["dataset", "fold"])), {}, "only 8 .*clusters='dataset'"),
        (pd.Series(1.0, GRID).to_dict(), {"paired": False}, "only 8 of part 1"),
        ({"run - acc": 1, "run - acc__MIN": 1, "run - acc__MAX": 1}, {}, "chart export"),
        ([1] * 5, {"clusters": range(5)}, 'say over="items" too'),
        ([1] * 5, {"over": "passages"}, "over must be"),
        ([1] * 5, {"lower_is_better": True}, "use less"),
        ([1] * 5, {"lower_is_better": "yes"}, "True or False"),
        ([1] * 5, {"best_of": 0}, "best_of must be"),
        ([1] * 5, {"best_of": 2, "looks": (5, 10)}, "looks are for seeds"),
    ],
)
def test_what_would_be_miscounted_is_refused(a, options, message):
    with pytest.raises(ValueError, match=message):
        weigh(a, **options)


def test_a_poor_subject_cannot_hide_behind_an_ideal_that_misses_a_seed():
    verdicts = beside_an_ideal(passes=0.8, below=10, seeds=5, runs=1000)
    assert verdicts.count("void") < 100
    assert verdicts.count("refuted") > 900


@pytest.mark.parametrize("passes", [0.2, 0.35, 0.5])
def test_a_subject_as_good_as_its_ideal_is_seldom_refuted(passes):
    assert beside_an_ideal(passes, below=0, seeds=5, runs=1000).count("refuted") <= 1000 / 32


DATASETS = """
import pandas as pd
@pytest.mark.claim("best", "Ours is best on average", wording={"holds": "Yes."})
def test_best(evidence):
    index = pd.Index(list("abcdefghij"), name="dataset")
    evidence.greater(pd.Series([0.81] * 9 + [0.1], index), pd.Series(0.8, index))
"""


def test_every_output_says_that_it_judged_the_typical_dataset(project):
    project.write(DATASETS)
    terminal = project.run().stdout.str()
    files = ("summary.md", "table-of-findings.md", "table-of-findings.tex")
    answer = project.page.partition('id="conclusion"')[2].partition("</section>")[0]
    for text in (terminal, answer, *((project.folder / f).read_text("utf-8") for f in files)):
        assert "the typical one of 10 datasets" in text
    assert "the mean misses it (0.739 against 0.8)" in terminal
    assert "10 seeds" not in project.page
