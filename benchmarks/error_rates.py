"""Simulated rates of the verdict rule, for docs/statistics.md: python -m benchmarks.error_rates"""

from collections import Counter

import numpy as np

from discover import weigh
from discover.verdicts.kinds import VERDICTS, combined

# Each has a median of 0. The tied one has half of its mass at 0 or below, and as much above.
DISTRIBUTIONS = {
    "normal": lambda rng, size: rng.normal(size=size),
    "skewed": lambda rng, size: rng.lognormal(size=size) - 1,
    "heavy-tailed": lambda rng, size: rng.standard_cauchy(size=size),
    "tied": lambda rng, size: rng.integers(-1, 3, size=size) * 1.0,
}


def claim_rates(distribution, seeds, shifts, runs):
    """How often a claim gets each verdict, when its cells' medians are `shifts` over the margin."""
    draws = DISTRIBUTIONS[distribution](np.random.default_rng(seeds), (runs, len(shifts), seeds))
    claims = draws + np.array(shifts)[:, None]
    counts = Counter(combined(weigh(cell).verdict for cell in cells) for cells in claims)
    return {verdict: counts[verdict] / runs for verdict in VERDICTS}


if __name__ == "__main__":
    cases = [
        *((f"False support, {name}", name, [0.0], "supported") for name in DISTRIBUTIONS),
        *((f"False refutation, {name}", name, [1e-9], "refuted") for name in DISTRIBUTIONS),
        ("Power, 1 SD above the margin", "normal", [1.0], "supported"),
        ("Power, 2 SD above the margin", "normal", [2.0], "supported"),
        ("12 cells, one at the margin: support", "normal", [0.0] + [5.0] * 11, "supported"),
        ("12 cells, all 2 SD above: support", "normal", [2.0] * 12, "supported"),
        ("12 cells, all 2 SD above: refutation", "normal", [2.0] * 12, "refuted"),
        ("12 cells, all a hair above: refutation", "normal", [1e-9] * 12, "refuted"),
    ]
    for title, name, shifts, verdict in cases:
        rates = (claim_rates(name, seeds, shifts, 10_000)[verdict] for seeds in (5, 10, 20))
        print(f"| {title} | {' | '.join(f'{rate:.1%}' for rate in rates)} |")
