"""How often the audit is right and wrong on subjects whose truth is known, for docs/gallery.md.

python -m benchmarks.gallery FIRST_SEED COUNT
"""

import sys
from collections import Counter

import numpy as np
from joblib import Parallel, delayed

import discover
from benchmarks.gallery_subjects import CLAIMS, TRUTHS, Draw, subject

# What is counted: the claim's truth, whether the case must be clear, and the verdict
RATES = {
    "False, but supported": (False, False, "supported"),
    "True, but refuted": (True, False, "refuted"),
    "Clear, true and supported": (True, True, "supported"),
    "Clear, false and refuted": (False, True, "refuted"),
    "True, and supported": (True, False, "supported"),
    "False, and refuted": (False, False, "refuted"),
}


def verdicts(family, seed):
    rng = np.random.default_rng([seed, list(TRUTHS).index(family)])
    draw = Draw.of(family, rng)
    claims = discover.audit(*subject(draw, rng), seed=seed)["claims"]
    return draw, {claim["id"]: claim["verdict"] for claim in claims}


def rate(outcomes, claims, name):
    """Return a count, and of how many cases."""
    truth, must_be_clear, verdict = RATES[name]
    counted = [
        found[claim] == verdict
        for draw, found in outcomes
        for claim in claims
        if draw.truth(claim) is truth and draw.is_clear >= must_be_clear
    ]
    return sum(counted), len(counted)


def run(seeds, jobs=-1):
    return Parallel(jobs)(delayed(verdicts)(family, seed) for seed in seeds for family in TRUTHS)


def row_of_a_family(family, truths, found):
    counts = (Counter(verdicts[claim] for verdicts in found) for claim in CLAIMS)
    cells = (f"{t} {c['supported']} / {c['refuted']}" for t, c in zip(truths, counts, strict=True))
    return f"| {family} | {' | '.join(cells)} |"


def main(first, count):
    outcomes = run(range(first, first + count))
    print("| Claim", *RATES, sep=" | ", end=" |\n")
    for claim in CLAIMS:
        counts = (rate(outcomes, [claim], name) for name in RATES)
        print(f"| `{claim}`", *(f"{n} of {total}" for n, total in counts), sep=" | ", end=" |\n")
    for family, truths in TRUTHS.items():
        found = [verdicts for draw, verdicts in outcomes if draw.family == family]
        print(row_of_a_family(family, truths, found))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
