"""Simulated rates of the mean over items, beside the t-test's: python -m benchmarks.item_rates"""

import statistics
from dataclasses import dataclass, field

import joblib
import numpy as np
from scipy import special

from discover.verdicts.mean_test import MeanTest
from discover.verdicts.terms import Terms

SIZES = (20, 100, 500, 2000)
SEED = 0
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
    return Draw(*special.expit(2 * (shared + rng.normal(size=(2, items)))))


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
    return Draw(b + 1 - rng.exponential(size=items) + 20, b + 20)


SETTINGS = {
    "Right or wrong": right_or_wrong,
    "Graded from 0 to 1": graded,
    "Rare changes": rare_changes,
    "Clusters of 1 to 12": clustered,
    "Rare changes of whole clusters": rare_clusters,
    "5 seeds × items": table(5),
    "20 seeds × items": table(20),
    "Two sets of items": two_sets,
    "Unbounded and skewed": losses,
}


def ours(draw, tolerance):
    """The verdict of `discover.weigh`, without the intervals that take most of its time."""
    terms = Terms(over="items", **draw.options)
    test = MeanTest(terms.arms(draw.a, draw.b), terms.question("no-worse", tolerance))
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


def draws_of(setting, items, runs):
    rng = np.random.default_rng([SEED, items])
    return [SETTINGS[setting](rng, items) for _ in range(runs)]


def errors(test, draws):
    """False support and false refutation, where the truth is just at the tolerance."""
    verdicts = [test(draw, 0.0 - draw.true_effect) for draw in draws]
    return verdicts.count("supported") / len(draws), verdicts.count("refuted") / len(draws)


def power(test, draws):
    spread = np.std([draw.a.mean() - draw.b.mean() for draw in draws])
    tolerance = STANDARD_ERRORS_FOR_POWER * spread - draws[0].true_effect
    return statistics.mean(test(draw, tolerance) == "supported" for draw in draws)


def rows_of(setting, runs=2000):
    by_size = [draws_of(setting, items, runs) for items in SIZES]
    rows = []
    for name, test in ((setting, ours), ("The t-test there", t_test)):
        rates = [(*errors(test, draws), power(test, draws)) for draws in by_size]
        columns = (f"{100 * up:.1f}, {100 * down:.1f}; {100 * won:.0f}" for up, down, won in rates)
        rows.append(f"| {name} | {' | '.join(columns)} |")
    return "\n".join(rows)


if __name__ == "__main__":
    for rows in joblib.Parallel(-1, return_as="generator")(map(joblib.delayed(rows_of), SETTINGS)):
        print(rows, flush=True)
