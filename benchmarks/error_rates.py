"""Simulated rates of every rule, for docs/statistics.md: python -m benchmarks.error_rates"""

import statistics

import joblib
import numpy as np

from discover import weigh
from discover.verdicts.cells import Cell
from discover.verdicts.kinds import combined
from discover.verdicts.standing import standing

# Each has a median of 0. The tied one has half of its mass at 0 or below, and as much above.
DISTRIBUTIONS = {
    "normal": lambda rng, size: rng.normal(size=size),
    "skewed": lambda rng, size: rng.lognormal(size=size) - 1,
    "heavy-tailed": lambda rng, size: rng.standard_cauchy(size=size),
    "tied": lambda rng, size: rng.integers(-1, 3, size=size) * 1.0,
}
LOOKS = (5, 10, 15, 20)
HAIR = 1e-9


def paired(seeds, **options):
    return lambda draw, shift: weigh(draw(seeds) + shift, **options)


def no_worse(seeds):
    return lambda draw, shift: weigh(draw(seeds) + shift - 1, comparison="no-worse", margin=1)


def close_on_each_seed(seeds):
    """Half of the differences are under the margin in size."""

    def outcome(draw, shift):
        sizes = 1 - np.tanh(draw(seeds) + shift)
        return weigh(sizes * (-1) ** np.arange(seeds), comparison="equivalent", margin=1)

    return outcome


def independent(runs, other_runs, **options):
    return lambda draw, shift: weigh(draw(runs) + shift, draw(other_runs), paired=False, **options)


def with_unequal_spread(draw, shift):
    """Against the rank-sum test's assumption: the smaller arm is four times as scattered."""
    return weigh(4 * draw(10) + shift, draw(30), paired=False)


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
}
MISUSES = {"Rank-sum, 10 and 30, the first four times as scattered": with_unequal_spread}


def outcomes(rule, distribution, shift, runs):
    rng = np.random.default_rng(1000)
    return [
        (RULES | MISUSES)[rule](lambda size: DISTRIBUTIONS[distribution](rng, size), shift)
        for _ in range(runs)
    ]


def cell_rate(rule, distribution, shift, verdict, runs):
    return statistics.mean(
        outcome.verdict == verdict for outcome in outcomes(rule, distribution, shift, runs)
    )


def claims(rule, shifts, correlation, runs):
    """Claims whose cells have these shifts, and normal noise of which they share a part."""
    rng = np.random.default_rng(1000)

    def cell(shift, common):
        def draw(size):
            own = rng.normal(size=size)
            return correlation**0.5 * next(common)[:size] + (1 - correlation) ** 0.5 * own

        return Cell(**vars(RULES[rule](draw, shift)))

    for _ in range(runs):
        common = rng.normal(size=(2, 30))
        yield [cell(shift, iter(common)) for shift in shifts]


def claim_rate(rule, shifts, correlation, wanted, runs, at_least=None):
    """How often the claim's standing, or its verdict, is the one wanted."""
    return statistics.mean(
        wanted in (standing(cells, at_least), combined(cell.verdict for cell in cells))
        for cells in claims(rule, shifts, correlation, runs)
    )


CLAIM_RULES = ["Sign, 5 seeds", "Sign, 20", "Sign, looks at 5, 10, 15, 20", "Rank-sum, 5 and 5"]
CLAIM_CASES = {
    "All a hair above the margin: verdict `refuted`": ([HAIR] * 12, "refuted", None),
    "The same: `fails`": ([HAIR] * 12, "fails", None),
    "One at the margin, the rest far above: `holds`": ([0] + [9] * 11, "holds", None),
    "Six far above, six at the margin: `holds` with `at_least=7`": ([0, 9] * 6, "holds", 7),
    "All 2 SD above: `holds`": ([2] * 12, "holds", None),
    "The same, with `at_least=7`": ([2] * 12, "holds", 7),
    "All 2 SD below: `fails`": ([-2] * 12, "fails", None),
}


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


def row_of_a_claim(case, runs=1_000):
    shifts, wanted, at_least = CLAIM_CASES[case]
    columns = []
    for rule in CLAIM_RULES:
        rates = [claim_rate(rule, shifts, rho, wanted, runs, at_least) for rho in (0, 0.8)]
        columns.append(", ".join(f"{100 * rate:.1f}" for rate in rates))
    return f"| {case} | {' | '.join(columns)} |"


if __name__ == "__main__":
    rows = [joblib.delayed(row_of_a_rule)(rule) for rule in RULES | MISUSES]
    rows += [joblib.delayed(row_of_a_claim)(case) for case in CLAIM_CASES]
    for row in joblib.Parallel(-1, return_as="generator")(rows):
        print(row, flush=True)
