"""Simulated rates of the mean over items, beside the t-test's.

python -m benchmarks.item_rates [SEED]
"""

import math
import statistics
import sys
from dataclasses import dataclass, field

import joblib
import numpy as np
from scipy import special

from discover.stats.estimates import EstimateTest
from discover.stats.mean_test import estimates
from discover.stats.outcome import Criterion
from discover.stats.terms import Terms

SIZES = (20, 100, 500, 2000)
SHARES, UNBOUNDED = {"bounds": (0, 1)}, {"bounds": (-math.inf, math.inf)}
STANDARD_ERRORS_FOR_POWER = 2.5  # Where an exact z-test has 80%


@dataclass
class Draw:
    a: np.ndarray
    b: np.ndarray
    true_effect: float = 0.0
    options: dict = field(default_factory=dict)


def right_or_wrong(rng, items):
    """The two models differ on four items in ten."""
    a = rng.random(items) < 0.5
    return Draw(a, a ^ (rng.random(items) < 0.4))


def rare_changes(rng, items):
    """2% of the items got worse, and none better."""
    b = rng.random(items) < 0.8
    return Draw(b & (rng.random(items) > 0.025), b, -0.02)


def graded(rng, items):
    """As F1 scores, with a correlation of about a half."""
    shared = rng.normal(size=items)
    return Draw(*special.expit(2 * (shared + rng.normal(size=(2, items)))), options=SHARES)


def _passages(rng, items):
    """For each item, its cluster. They have 1 to 12 items, and 4 on average."""
    sizes = rng.choice([1, 2, 4, 12], items, p=[0.3, 0.25, 0.26, 0.19])
    return np.repeat(np.arange(items), sizes)[:items]


def clustered(rng, items):
    """Each model finds each passage easy or hard in its own way."""
    clusters = _passages(rng, items)
    ease = rng.beta(1, 1, size=(2, items))[:, clusters]
    return Draw(*(rng.random((2, items)) < ease), options={"clusters": clusters})


def rare_clusters(rng, items):
    """2% of the passages broke whole."""
    clusters = _passages(rng, items)
    is_whole = (rng.random(items) > 0.02)[clusters]
    return Draw(is_whole, np.ones(items), -0.02, {"clusters": clusters})


def table(seeds):
    """Two equal methods. Each has its own strong items, and each seed moves it by two points."""

    def draw(rng, items):
        ease = rng.normal(size=(items, 1)) + 0.5 * rng.normal(size=(2, items, 1))
        chance = special.expit(ease + 0.1 * rng.normal(size=(2, 1, seeds)))
        return Draw(*(rng.random((2, items, seeds)) < chance))

    return draw


def two_sets(rng, items):
    return Draw(rng.random(items) < 0.9, rng.random(4 * items) < 0.9, options={"paired": False})


def losses(rng, items):
    """Skewed and unbounded, with a change that is skewed too."""
    b = rng.lognormal(size=items)
    return Draw(b + 1 - rng.exponential(size=items) + 20, b + 20, options=UNBOUNDED)


def costs(draw, mean):
    """The new costs have a long tail, and the old ones have the same mean and little spread."""

    def scores(rng, items):
        old = mean * rng.uniform(0.8, 1.2, items)
        return Draw(-draw(rng, items), -old, options={"bounds": (-math.inf, 0)})

    return scores


def lognormal(sigma):
    return costs(lambda rng, items: rng.lognormal(0, sigma, items), math.exp(sigma**2 / 2))


def spikes(rng, items):
    """Costs near 0.1, of which 2% rise to their limit of 5."""
    old = rng.uniform(0.05, 0.15, items)
    new = np.where(rng.random(items) < 0.02, 5, old)
    return Draw(-new, -old, -0.02 * 4.9, {"bounds": (-5, 0)})


def uneven_clusters(rng, clusters):
    """One has nearly half of the items. The lead is 30 points, and 15 more or less in each."""
    sizes = np.ceil(40 * clusters * np.r_[0.46, 0.54 * rng.dirichlet(np.ones(clusters - 1))])
    labels = np.repeat(np.arange(clusters), sizes.astype(int))
    chance = np.array([[0.65], [0.35]]) + rng.uniform(-0.2, 0.2, (2, clusters))
    return Draw(*(rng.random((2, len(labels))) < chance[:, labels]), 0.3, {"clusters": labels})


def datasets(rng, count):
    """On three seeds. The lead is 30 points, and 10 more or less on each dataset."""
    b = rng.uniform(0.25, 0.45, (count, 1))
    a = b + rng.normal(0.3, 0.1, (count, 1))
    scores = (np.array([a, b]) + rng.normal(0, 0.01, (2, count, 3))).clip(0, 1)
    return Draw(*scores, 0.3, SHARES)


def datasets_that_collapse(rng, count):
    """The lead is 25 points, but on three datasets in ten the method loses 60."""
    b = 0.65 + rng.normal(0, 0.01, (count, 3))
    lead = np.where(rng.random((count, 1)) < 0.3, -0.6, 0.25)
    return Draw((b + lead + rng.normal(0, 0.01, (count, 3))).clip(0, 1), b, -0.005, SHARES)


SETTINGS = {
    "Right or wrong": right_or_wrong,
    "Graded from 0 to 1": graded,
    "Rare changes": rare_changes,
    "Clusters of 1 to 12": clustered,
    "Rare changes of whole clusters": rare_clusters,
    "5 seeds × items": table(5),
    "20 seeds × items": table(20),
    "Two sets of items": two_sets,
    "Bounded costs with rare spikes": spikes,
    "Unbounded and skewed": losses,
    "Lognormal, σ = 1": lognormal(1),
    "Lognormal, σ = 1.5": lognormal(1.5),
    "Pareto, α = 2.5": costs(lambda rng, items: rng.pareto(2.5, items), 1 / 1.5),
    "Gamma, shape 0.2": costs(lambda rng, items: rng.gamma(0.2, size=items), 0.2),
}
FEW = {
    "Clusters, one of them nearly half": uneven_clusters,
    "Datasets × 3 seeds": datasets,
    "Datasets, three in ten a collapse": datasets_that_collapse,
}
FEW_SIZES = (5, 8, 12, 20)


def ours(draw, tolerance):
    """The verdict of `discover.weigh`, without the intervals that take most of its time."""
    arms = Terms(over="items", **draw.options).arms(draw.a, draw.b)
    question = Criterion("no-worse", tolerance, 0.0, arms.paired)
    return verdict_of(EstimateTest(*estimates(arms, question), question))


def verdict_of(test):
    if test.p_value() <= 0.05:
        return "supported"
    return "refuted" if test.p_refute() <= 0.05 else "inconclusive"


def t_test(draw, tolerance):
    """As it is commonly run: on each item's mean, with no thought for clusters or seeds."""
    a, b = (scores.astype(float).reshape(len(scores), -1).mean(1) for scores in (draw.a, draw.b))
    if len(a) == len(b):
        error = np.sqrt((a - b).var(ddof=1) / len(a))
    else:
        error = np.sqrt(a.var(ddof=1) / len(a) + b.var(ddof=1) / len(b))
    lead = a.mean() - b.mean() + tolerance
    if abs(lead) <= error * special.stdtrit(len(a) - 1, 0.95):
        return "inconclusive"
    return "supported" if lead > 0 else "refuted"


def draws_of(setting, items, runs, seed=0):
    rng = np.random.default_rng([seed, items])
    return [(SETTINGS | FEW)[setting](rng, items) for _ in range(runs)]


def errors(test, draws):
    """False support and false refutation, where the truth is just at the tolerance."""
    verdicts = [test(draw, 0.0 - draw.true_effect) for draw in draws]
    return verdicts.count("supported") / len(draws), verdicts.count("refuted") / len(draws)


def power(test, draws):
    """Where a few clusters are to show a large effect, it is that of showing any lead at all."""
    spread = np.std([draw.a.mean() - draw.b.mean() for draw in draws])
    true_effect = draws[0].true_effect
    tolerance = 0.0 if true_effect > 0 else STANDARD_ERRORS_FOR_POWER * spread - true_effect
    return statistics.mean(test(draw, tolerance) == "supported" for draw in draws)


def in_percent(up, down, won):
    return f"{100 * up:.1f}, {100 * down:.1f}; {100 * won:.0f}"


def rows_of(setting, seed, runs=2000):
    by_size = [draws_of(setting, n, runs, seed) for n in (FEW_SIZES if setting in FEW else SIZES)]
    rows = []
    for name, test in ((f"**{setting}**", ours), ("The t-test", t_test)):
        columns = [in_percent(*errors(test, draws), power(test, draws)) for draws in by_size]
        rows.append(f"| {name} | {' | '.join(columns)} |")
    return "\n".join(rows)


if __name__ == "__main__":
    seed = int(*sys.argv[1:2] or [0])
    jobs = [joblib.delayed(rows_of)(setting, seed) for setting in SETTINGS | FEW]
    for rows in joblib.Parallel(-1, return_as="generator")(jobs):
        print(rows, flush=True)
