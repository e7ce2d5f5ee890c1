"""Simulated rates for claims of many cases: python -m benchmarks.claim_rates [SEED]"""

import statistics
import sys

import joblib
import numpy as np
from scipy import special

from discover import weigh
from discover.stats.cases import Case
from discover.stats.multiplicity import corrected
from discover.stats.verdicts import standing


def of_independent_runs(noise, shift):
    return weigh(noise[0] + shift, noise[1], paired=False, bounds=(-np.inf, np.inf))


def of_a_mean(noise, shift):
    """Two models on 200 items. A shift of 1 is √5 standard errors, as it is for five seeds."""
    first, second = noise
    return weigh(first + 0.28 * shift > 0, second > 0, over="items")


# How many values each arm has, and the verdict from the noise of both arms and a shift in its SDs
RULES = {
    "Sign, 5 seeds": (5, lambda noise, shift: weigh(noise[0] + shift)),
    "Sign, 10": (10, lambda noise, shift: weigh(noise[0] + shift)),
    "Sign, 20": (20, lambda noise, shift: weigh(noise[0] + shift)),
    "Sign, with looks": (20, lambda noise, shift: weigh(noise[0] + shift, looks=(5, 10, 15, 20))),
    "Rank-sum, 5 and 5": (5, of_independent_runs),
    "200 items": (200, of_a_mean),
}
# Each turns normal noise into noise with a median of 0.
SHAPES = {
    "normal": lambda noise: noise,
    "skewed": np.expm1,
    "heavy-tailed": lambda noise: np.tan(np.pi * (special.ndtr(noise) - 0.5)),
    "tied": lambda noise: np.sign(noise) * (1 + (np.abs(noise) > 1)),
}


def is_not_open(cells):
    return standing([cell.verdict for cell in cells]) != "open"


def has(wanted, at_least=None):
    return lambda cells: standing([cell.verdict for cell in cells], at_least) == wanted


def names_one_of(places):
    return lambda cells: any(cell.verdict != "inconclusive" for cell in cells[places])


# The cases' shifts, the shape of their noise, and what is counted
ERRORS = {
    "Noise in 2 cases: not `open`": ([0] * 2, "normal", is_not_open),
    "Noise in 12": ([0] * 12, "normal", is_not_open),
    "Noise in 40": ([0] * 40, "normal", is_not_open),
    "Skewed noise in 40": ([0] * 40, "skewed", is_not_open),
    "Heavy-tailed noise in 40": ([0] * 40, "heavy-tailed", is_not_open),
    "Tied noise in 40": ([0] * 40, "tied", is_not_open),
    "Six far above, six at the margin: one of those is named": (
        [9] * 6 + [0] * 6,
        "normal",
        names_one_of(slice(6, None)),
    ),
    "The same: `holds` with `at_least=7`": ([9] * 6 + [0] * 6, "normal", has("holds", 7)),
    "One at the margin, 11 far above: `holds`": ([0] + [9] * 11, "normal", has("holds")),
}
POWER = {
    "All 12 are 2 above: `holds`": ([2] * 12, "normal", has("holds")),
    "The same, with `at_least=7`": ([2] * 12, "normal", has("holds", 7)),
    "All 12 are 2 below: `fails`": ([-2] * 12, "normal", has("fails")),
    "Six 3 above, six 3 below: `mixed`": ([3, -3] * 6, "normal", has("mixed")),
    "One 4 below, 11 as far above: it is named": (
        [-4] + [4] * 11,
        "normal",
        names_one_of(slice(1)),
    ),
    "One 4 below, 11 at the margin: it is named": (
        [-4] + [0] * 11,
        "normal",
        names_one_of(slice(1)),
    ),
}


def rate(setting, rule, correlation, runs, seed=0, correct=corrected):
    """The cases share this part of their noise."""
    shifts, shape, counts = (ERRORS | POWER)[setting]
    size, outcome = RULES[rule]
    rng = np.random.default_rng(seed)

    def cells():
        own, common = rng.normal(size=(len(shifts), 2, size)), rng.normal(size=(2, size))
        noise = SHAPES[shape](correlation**0.5 * common + (1 - correlation) ** 0.5 * own)
        outcomes = map(outcome, noise, shifts)
        return correct([Case(comparison="greater", **vars(found)) for found in outcomes])

    return statistics.mean(counts(cells()) for _ in range(runs))


def row(setting, seed, runs=500):
    columns = [
        ", ".join(f"{100 * rate(setting, rule, rho, runs, seed):.1f}" for rho in (0, 0.8))
        for rule in RULES
    ]
    return f"| {setting} | {' | '.join(columns)} |"


if __name__ == "__main__":
    seed = int(*sys.argv[1:2] or [0])
    jobs = [joblib.delayed(row)(setting, seed) for setting in ERRORS | POWER]
    for line in joblib.Parallel(-1, return_as="generator")(jobs):
        print(line, flush=True)
