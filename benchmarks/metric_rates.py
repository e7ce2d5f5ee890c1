"""Simulated rates of `metric=`, beside the plain percentile bootstrap's.

python -m benchmarks.metric_rates [SEED]
"""

import statistics
import sys

import joblib
import numpy as np

from benchmarks.item_rates import STANDARD_ERRORS_FOR_POWER, in_percent, verdict_of
from discover.stats.bootstrap import estimates
from discover.stats.estimates import EstimateTest
from discover.stats.outcome import Criterion
from discover.stats.terms import Terms

SIZES = (30, 100, 500)


def f1(rows):
    """A row is a label and a prediction."""
    return 2 * (rows[:, 0] @ rows[:, 1]) / max(1, rows.sum())


def macro_f1(rows):
    labels, predictions = rows.T
    right = np.bincount(labels, labels == predictions, 10)
    counts = np.bincount(rows.ravel(), minlength=10)
    return (2 * right[counts > 0] / counts[counts > 0]).mean()


def balanced_accuracy(rows):
    labels, predictions = rows.T
    return (predictions[labels == 1].mean() + 1 - predictions[labels == 0].mean()) / 2


def auc(rows):
    """A row is a label and a score."""
    labels = rows[rows[:, 1].argsort(), 0]
    positives = labels.sum()
    return (labels @ (1 - labels).cumsum()) / (positives * (len(labels) - positives))


def bleu(rows):
    """A row has the matching n-grams of four orders, all n-grams, and the reference's length."""
    sums = rows.sum(0)
    brevity = min(0, 1 - sums[8] / sums[4])
    return np.exp(brevity + np.log(sums[:4] / sums[4:8]).mean())


def pass_at_5(rows):
    """A row has the number right among 20 tries."""
    return 1 - ((20 - rows[:, None] - np.arange(5)).clip(0) / (20 - np.arange(5))).prod(1).mean()


def classifiers(share):
    def draw(rng, items):
        labels = rng.random(items) < share
        shared = 2 * labels - 1 + 0.8 * rng.normal(size=items)
        return [np.c_[labels, shared + sd * rng.normal(size=items) > 0] * 1.0 for sd in (0.5, 0.8)]

    return draw


def rare_changes(rng, items):
    """The new model misses 4% of the positives that the old one finds, and nothing else."""
    old, _ = classifiers(0.5)(rng, items)
    new = old.copy()
    new[(rng.random(items) < 0.04) & (old[:, 0] == 1), 1] = 0
    return new, old


def a_rare_class(rng, items):
    """One item in 20 is positive. The new model misses one in ten more of those than the old."""
    labels = np.arange(items) % 20 == 0
    old = np.c_[labels, labels ^ (rng.random(items) < 0.03)] * 1.0
    new = old.copy()
    new[labels & (rng.random(items) < 0.1), 1] = 0
    return new, old


def ten_classes(rng, items):
    labels = rng.choice(10, items, p=1 / np.arange(1, 11) / (1 / np.arange(1, 11)).sum())
    guesses = rng.integers(10, size=(2, items))
    is_right = rng.random((2, items)) < [[0.8], [0.7]]
    return [np.c_[labels, predictions] for predictions in np.where(is_right, labels, guesses)]


def rankers(rng, items):
    labels = rng.permutation(np.r_[0, 1, rng.random(items - 2) < 0.3])
    shared = 1.5 * labels + 0.8 * rng.normal(size=items)
    return [np.c_[labels, shared + sd * rng.normal(size=items)] for sd in (0.5, 0.8)]


def translators(rng, items):
    reference, ease = 5 + rng.poisson(rng.gamma(2, 8, items)), rng.normal(size=items)
    systems = []
    for skill, ratio in ((0.6, 0.95), (0.4, 1.0)):
        totals = (rng.poisson(ratio * reference)[:, None] - np.arange(4)).clip(1)
        right = 1 / (1 + np.exp(-skill - ease - 0.5 * rng.normal(size=items)))
        matches = rng.binomial(totals, right[:, None] ** np.arange(1, 5))
        systems.append(np.c_[matches, totals, reference])
    return systems


def coders(rng, items):
    ease = 3 * rng.normal(size=items) + rng.normal(size=(2, items)) - [[1], [1.5]]
    return rng.binomial(20, 1 / (1 + np.exp(-ease)))


def solved_problems(rng, items):
    """The old model solves every problem, and the new one never solves 3% of them."""
    old = rng.integers(10, 21, items)
    return np.where(rng.random(items) < 0.03, 0, old), old


def documents(rng, items):
    """Five items to a document, which each model finds easy or hard in its own way."""
    labels = rng.random(items) < 0.4
    is_right = rng.random((2, items)) < rng.beta(3, 1, (2, items // 5)).repeat(5, 1)
    return [np.c_[labels, labels == right] * 1.0 for right in is_right]


SETTINGS = {
    "F1": (f1, classifiers(0.4)),
    "F1, one in ten positive": (f1, classifiers(0.1)),
    "F1, rare changes": (f1, rare_changes),
    "F1, in clusters of 5": (f1, documents),
    "Macro-F1 of 10 uneven classes": (macro_f1, ten_classes),
    "Balanced accuracy, a rare class": (balanced_accuracy, a_rare_class),
    "AUC": (auc, rankers),
    "BLEU": (bleu, translators),
    "pass@5": (pass_at_5, coders),
    "pass@5, rare changes from all solved": (pass_at_5, solved_problems),
}


def true_effect(setting):
    metric, draw = SETTINGS[setting]
    a, b = draw(np.random.default_rng(1000), 4_000_000)
    return metric(a) - metric(b)


def ours(arms, tolerance):
    question = Criterion("no-worse", tolerance, 0.0, True)
    return verdict_of(EstimateTest(*estimates(arms, question), question))


def percentiles(arms, tolerance):
    low, high = np.nanquantile(arms.a.draws - arms.b.draws, [0.05, 0.95]) + tolerance
    return "supported" if low > 0 else "refuted" if high < 0 else "inconclusive"


def resampled(setting, items, runs, seed=0):
    metric, draw = SETTINGS[setting]
    rng = np.random.default_rng([seed, items])
    clusters = np.arange(items) // 5 if draw is documents else None
    terms = Terms(over="items", metric=metric, clusters=clusters)
    return [terms.arms(*draw(rng, items)) for _ in range(runs)]


def rates(test, setting, all_arms):
    """False support, false refutation and power."""
    truth = true_effect(setting)
    spread = np.std([arms.a.value - arms.b.value for arms in all_arms])
    verdicts = [test(arms, -truth) for arms in all_arms]
    inside = [test(arms, STANDARD_ERRORS_FOR_POWER * spread - truth) for arms in all_arms]
    return (
        statistics.mean(verdict == "supported" for verdict in verdicts),
        statistics.mean(verdict == "refuted" for verdict in verdicts),
        statistics.mean(verdict == "supported" for verdict in inside),
    )


def rows_of(setting, seed, runs=500):
    by_size = [resampled(setting, items, runs, seed) for items in SIZES]
    rows = []
    for name, test in ((f"**{setting}**", ours), ("Percentiles", percentiles)):
        columns = [in_percent(*rates(test, setting, all_arms)) for all_arms in by_size]
        rows.append(f"| {name} | {' | '.join(columns)} |")
    return "\n".join(rows)


if __name__ == "__main__":
    seed = int(*sys.argv[1:2] or [0])
    jobs = [joblib.delayed(rows_of)(setting, seed) for setting in SETTINGS]
    for rows in joblib.Parallel(-1, return_as="generator")(jobs):
        print(rows, flush=True)
