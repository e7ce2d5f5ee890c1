"""How often an audit's 90% interval holds the mean effect of 30 audits of the same states.

python -m benchmarks.coverage SEED
"""

import sys

import numpy as np
from joblib import Parallel, delayed

import discover
from tests.helpers.synthetic import pair_table, sequences, states_of, tpr_table

AUDITS = 30
# The width, the weight of a pair table beside the TPR, and the noise's share of the variance
SUBJECTS = {
    "A noisy TPR": (32, 0.0, 0.5),
    "A TPR beside a table": (32, 0.7, 0.1),
    "Wide, and at the margin": (256, 0.0, 0.9),
}


def audited(name, subject_seed, seed):
    width, weight, noise = SUBJECTS[name]
    rng = np.random.default_rng(subject_seed)
    rows = sequences(rng, 1000, letters=12, lengths=(4, 4))
    bound, table = tpr_table(rng, 4, 12, (4, 3), width), pair_table(rng, 4, 12, width)
    states = states_of(bound / bound.std() + weight * table / table.std(), rows)
    states *= ((1 - noise) / states.var(0).mean()) ** 0.5
    states += noise**0.5 * rng.normal(size=states.shape)
    found = discover.audit(rows, states, roles="ltr", seed=seed)
    return {claim["id"]: claim["cells"][0] for claim in found["claims"]}


def main(subject_seed):
    for name in SUBJECTS:
        audits = Parallel(-1)(delayed(audited)(name, subject_seed, seed) for seed in range(AUDITS))
        columns = []
        for claim in audits[0]:
            cells = [audit[claim] for audit in audits]
            middle = np.mean([cell["effect"] for cell in cells])
            covered = sum(low <= middle <= high for low, high in (c["interval"] for c in cells))
            verdicts = [cell["verdict"] for cell in cells]
            counts = f"{verdicts.count('supported')} / {verdicts.count('refuted')}"
            columns.append(f"{covered} ({counts})")
        print(f"| {name}", *columns, sep=" | ", end=" |\n", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]))
