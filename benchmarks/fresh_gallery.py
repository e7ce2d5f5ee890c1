"""The audit on families that it was never tuned on, for docs/gallery.md.

python -m benchmarks.fresh_gallery FIRST_SEED COUNT
"""

import sys
from collections import defaultdict

import numpy as np
from joblib import Parallel, delayed

import discover
from benchmarks.fresh_subjects import CLAIMS, FAMILIES
from benchmarks.gallery import row_of_a_family


def verdicts(family, seed):
    _, make = FAMILIES[family]
    rng = np.random.default_rng([seed, list(FAMILIES).index(family)])
    claims = discover.audit(*make(rng), seed=seed)["claims"]
    return defaultdict(str, {claim["id"]: claim["verdict"] for claim in claims})


def main(first, count):
    print("| Family", *CLAIMS, sep=" | ", end=" |\n")
    for family, (truths, _) in FAMILIES.items():
        found = Parallel(-1)(delayed(verdicts)(family, first + n) for n in range(count))
        print(row_of_a_family(family, truths, found), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
