"""Simulated rates of the rules over seeds: python -m benchmarks.error_rates"""

import statistics
from functools import partial

import joblib
import numpy as np

import discover

weigh = partial(discover.weigh, bounds=(-np.inf, np.inf))  # These scores are no shares.

# Each has a median of 0. The tied one has half of its mass at 0 or below, and as much above.
DISTRIBUTIONS = {
    "normal": lambda rng, size: rng.normal(size=size),
    "skewed": lambda rng, size: rng.lognormal(size=size) - 1,
    "heavy-tailed": lambda rng, size: rng.standard_cauchy(size=size),
    "tied": lambda rng, size: rng.integers(-1, 3, size=size) * 1.0,
}
LOOKS = (5, 10, 15, 20)
HAIR = 1e-9
SEED = 0
NO_WORSE = {"comparison": "no-worse", "margin": 1, "lower_is_better": False}


def paired(seeds, **options):
    return lambda draw, shift: weigh(draw(seeds) + shift, **options)


def no_worse(seeds):
    return lambda draw, shift: weigh(draw(seeds) + shift - 1, **NO_WORSE)


def close_on_each_seed(seeds):
    """Half of the differences are under the margin in size."""

    def outcome(draw, shift):
        sizes = 1 - np.tanh(draw(seeds) + shift)
        return weigh(sizes * (-1) ** np.arange(seeds), comparison="equivalent", margin=1)

    return outcome


def independent(runs, other_runs, **options):
    return lambda draw, shift: weigh(draw(runs) + shift, draw(other_runs), paired=False, **options)


def median_difference(distribution):
    """Of four times a draw, less another. The test of independent runs is about this."""
    first, second = DISTRIBUTIONS[distribution](np.random.default_rng(1000), (2, 4_000_000))
    return np.quantile(4 * first - second, [0.499, 0.501]).mean()  # With ties, the gap's middle


def with_unequal_spread(runs, other_runs):
    """The first arm is four times as scattered."""
    middles = {}

    def outcome(draw, shift):
        if draw.distribution not in middles:
            middles[draw.distribution] = median_difference(draw.distribution)
        a = 4 * draw(runs) - middles[draw.distribution]
        return weigh(a + 3 * shift, draw(other_runs), paired=False)

    return outcome


def best_of(methods, seeds):
    def outcome(draw, shift):
        baseline = draw(seeds)
        tried = [draw(seeds) + shift for _ in range(methods)]
        best = max(tried, key=lambda scores: (scores > baseline).sum())
        return weigh(best, baseline, best_of=methods)

    return outcome


def two_one_sided(runs, other_runs, margin):
    """Without other runs, against a bar."""

    def outcome(draw, shift):
        b = draw(other_runs) if other_runs else 0
        a = draw(runs) + shift - margin
        return weigh(a, b, comparison="equivalent", margin=margin, paired=False)

    return outcome


def with_missing_runs(seeds):
    """A claim is true when over half of all runs meet it, so these are at its edge too."""

    def outcome(draw, shift):
        values = draw(seeds) + shift
        lost = (values <= 0) & (np.arange(seeds) % 5 == 1)
        return weigh([None if gone else x for x, gone in zip(values, lost, strict=True)])

    return outcome


# At a shift of 0 each claim is just false, and a hair above it just true: the worst cases.
RULES = {
    "Sign, 5 seeds": paired(5),
    "Sign, 10": paired(10),
    "Sign, 20": paired(20),
    "Sign, 20, some missing": with_missing_runs(20),
    "No worse, 5": no_worse(5),
    "Paired equivalence, 5": close_on_each_seed(5),
    "Sign, looks at 5, 10, 15, 20": paired(20, looks=LOOKS),
    "Rank-sum, 5 and 5": independent(5, 5),
    "Rank-sum, 10 and 30": independent(10, 30),
    "Rank-sum, looks at 5, 10, 15, 20": independent(20, 20, looks=LOOKS),
    "Two one-sided, 10 and 30, margin 2": two_one_sided(10, 30, 2),
    "Two one-sided, 10 and 30, margin 0.01": two_one_sided(10, 30, 0.01),
    "Two one-sided, 20 against a bar": two_one_sided(20, 0, 2),
    "Sign, 20, the best of 20 methods": best_of(20, 20),
}
UNEQUAL = {
    f"Rank-sum, {runs} and {others}, the first four times as scattered": with_unequal_spread(
        runs, others
    )
    for runs, others in ((3, 10), (5, 5), (20, 20), (5, 20), (10, 30))
}


def outcomes(rule, distribution, shift, runs):
    draw = partial(DISTRIBUTIONS[distribution], np.random.default_rng(SEED))
    draw.distribution = distribution
    return [(RULES | UNEQUAL)[rule](draw, shift) for _ in range(runs)]


def cell_rate(rule, distribution, shift, verdict, runs):
    return statistics.mean(
        outcome.verdict == verdict for outcome in outcomes(rule, distribution, shift, runs)
    )


def beside_an_ideal(passes, below, seeds, runs):
    """Verdicts where the ideal passes a seed with this chance, and the subject lies so far below.

    The ideal, and a subject that is 0 below it, are true by construction.
    """
    rng = np.random.default_rng(SEED)
    middle = statistics.NormalDist().inv_cdf(passes)
    draws = rng.normal(middle, size=(runs, 2, seeds))
    return [weigh(subject - below, ideal=ideal).verdict for subject, ideal in draws]


def row_of_an_ideal(passes, runs=10_000):
    columns = [
        f"{100 * beside_an_ideal(passes, below, seeds, runs).count(verdict) / runs:.1f}"
        for seeds in (5, 20)
        for below, verdict in ((10, "void"), (10, "refuted"), (0, "refuted"))
    ]
    return f"| {passes} | {' | '.join(columns)} |"


def row_of_a_rule(rule):
    runs = 2_500 if rule.startswith(("Rank-sum", "Two one-sided")) else 10_000  # Those are slow.
    columns = []
    for name in DISTRIBUTIONS:
        support = cell_rate(rule, name, 0, "supported", runs)
        refutation = cell_rate(rule, name, HAIR, "refuted", runs)
        columns.append(f"{100 * support:.1f}, {100 * refutation:.1f}")
    powerful = outcomes(rule, "normal", 1, runs)
    power = statistics.mean(outcome.verdict == "supported" for outcome in powerful)
    seeds = statistics.mean(len(outcome.a) for outcome in powerful)
    return f"| {rule} | {' | '.join(columns)} | {100 * power:.0f} | ({seeds:.1f} seeds)"


if __name__ == "__main__":
    rows = [joblib.delayed(row_of_a_rule)(rule) for rule in RULES | UNEQUAL]
    rows += [joblib.delayed(row_of_an_ideal)(passes) for passes in (0.95, 0.8, 0.5, 0.35, 0.2)]
    for row in joblib.Parallel(-1, return_as="generator")(rows):
        print(row, flush=True)
