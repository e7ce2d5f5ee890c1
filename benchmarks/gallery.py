"""How often the audit supports what is false, and refutes what is true, on planted subjects.

python -m benchmarks.gallery FIRST_SEED COUNT
"""

import sys
from collections import Counter
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed

import discover

CLAIMS = ("symbols-matter", "roles-matter", "low-rank", "withheld-pairs", "substitution", "surgery")
# Whether each claim is true of a family, in the order above. None where it depends on the draw.
TRUTHS = {
    "TPR, few role dims": (True, True, True, True, True, True),
    "TPR, few filler dims": (True, True, True, True, True, True),
    "weighted bag": (True, True, True, True, None, True),
    "bag": (True, False, False, False, False, True),
    "pair table": (True, True, False, False, True, True),
    "n-grams": (True, True, None, None, None, None),
    "MLP's code": (True, True, False, False, None, None),
    "noise": (False, False, False, False, False, False),
}
CLEAR_FAMILIES = {
    "symbols-matter": set(TRUTHS),
    "roles-matter": set(TRUTHS),
    # A weighted bag has rank 1, and so has its look-alike: there the cut tests nothing.
    "low-rank": {"TPR, few role dims", "TPR, few filler dims"},
}


@dataclass(frozen=True)
class Draw:
    family: str
    words: int
    zipf: float
    shortest: int
    longest: int
    rows: int
    width: int
    noise: float  # Its share of the variance
    offset: float
    rogues: int

    @classmethod
    def of(cls, family, rng):
        longest = int(rng.integers(4, 11))
        return cls(
            family,
            words=int(np.exp(rng.uniform(np.log(6), np.log(150)))),
            zipf=float(rng.choice([0, 1])),
            shortest=int(rng.choice([2, longest])),
            longest=longest,
            rows=int(rng.integers(600, 2001)),
            width=int(rng.choice([16, 32, 64])),
            noise=float(rng.choice([0, 0.05, 0.2, 0.5])),
            offset=float(rng.choice([0, 30])),
            rogues=int(rng.choice([0, 0, 1, 3])),
        )

    def is_clear(self, claim):
        """There are rows enough for its pairs, and noise does not drown them."""
        fitted_symbols = 0.6 * self.rows * (self.shortest + self.longest) / 2
        roles = self.words**2 if self.family == "n-grams" else self.longest
        has_enough = fitted_symbols >= 10 * roles * self.words and self.noise <= 0.2
        return has_enough and self.family in CLEAR_FAMILIES.get(claim, TRUTHS)


def pair_vectors(draw, rng):
    """(places, words, width)."""
    places, words, width = draw.longest, draw.words, draw.width

    def tpr(role_dim, filler_dim):
        roles, fillers = rng.normal(size=(places, role_dim)), rng.normal(size=(words, filler_dim))
        return fillers @ np.tensordot(roles, rng.normal(size=(role_dim, filler_dim, width)), 1)

    if draw.family == "TPR, few role dims":
        return tpr(rng.integers(2, max(2, places // 3) + 1), words)
    if draw.family == "TPR, few filler dims":
        return tpr(places, rng.integers(2, max(2, min(16, words // 3)) + 1))
    if draw.family in ("bag", "weighted bag"):
        weights = (1 if draw.family == "bag" else rng.uniform(0.5, 0.8)) ** np.arange(places)
        return weights[:, None, None] * rng.normal(size=(words, width))
    return rng.normal(size=(places, words, width))


def clean_states(draw, rows, rng):
    if draw.family == "noise":
        return rng.normal(size=(len(rows), draw.width))
    if draw.family == "n-grams":
        bigrams = rng.normal(size=(draw.words + 1, draw.words, draw.width))
        return np.array([bigrams[[-1, *row[:-1]], row].sum(0) for row in rows])
    table = pair_vectors(draw, rng)
    summed = np.array([table[range(len(row)), row].sum(0) for row in rows])
    if draw.family != "MLP's code":
        return summed
    hidden = np.maximum(summed @ rng.normal(size=(draw.width, 256)), 0)
    return hidden @ rng.normal(size=(256, draw.width))


def subject(draw, rng):
    """Its rows, its states, and a decoder that names the row whose clean state is nearest."""
    chances = np.arange(1.0, draw.words + 1) ** -draw.zipf
    lengths = rng.integers(draw.shortest, draw.longest + 1, draw.rows)
    drawn = (tuple(rng.choice(draw.words, n, p=chances / chances.sum()).tolist()) for n in lengths)
    rows = list(map(list, dict.fromkeys(drawn)))
    clean = clean_states(draw, rows, rng)
    clean = (clean - clean.mean(0)) / clean.std(0).mean() * (1 - draw.noise) ** 0.5
    states = clean + draw.noise**0.5 * rng.normal(size=clean.shape)
    states += draw.offset

    # Rows with one state, as in a bag, must get one name, whatever the rounding.
    names = np.unique(clean.round(6), axis=0, return_inverse=True)[1].ravel()

    def decode(batch):
        near = batch[:, : draw.width] - draw.offset
        return names[(near @ clean.T - np.square(clean).sum(1) / 2).argmax(1)]

    rogues = 100 * rng.normal(size=(len(rows), draw.rogues))
    return rows, np.hstack([states, rogues]), decode


def verdicts(family, seed):
    rng = np.random.default_rng([seed, list(TRUTHS).index(family)])
    draw = Draw.of(family, rng)
    claims = discover.audit(*subject(draw, rng))["claims"]
    return draw, {claim["id"]: claim["verdict"] for claim in claims}


def tally(outcomes):
    """For each claim: (count, of so many) by what is counted."""
    counts = Counter()
    for draw, found in outcomes:
        for claim, is_true in zip(CLAIMS, TRUTHS[draw.family], strict=True):
            kinds = {
                "false, supported": (is_true is False, "supported"),
                "true, refuted": (is_true, "refuted"),
                "clear, supported": (is_true and draw.is_clear(claim), "supported"),
                "true, supported": (is_true, "supported"),
            }
            for kind, (applies, verdict) in kinds.items():
                counts[claim, kind, "of"] += bool(applies)
                counts[claim, kind] += bool(applies and found[claim] == verdict)
    return {
        claim: {kind: (counts[claim, kind], counts[claim, kind, "of"]) for kind in kinds}
        for claim in CLAIMS
    }


def run(seeds, jobs=-1):
    return Parallel(jobs)(delayed(verdicts)(family, seed) for seed in seeds for family in TRUTHS)


def main(first, count):
    outcomes = run(range(first, first + count))
    for claim, rates in tally(outcomes).items():
        print(claim, *(f"{kind}: {n} of {total}" for kind, (n, total) in rates.items()), sep=" | ")
    for family in TRUTHS:
        found = [verdicts for draw, verdicts in outcomes if draw.family == family]
        counts = (Counter(verdicts[claim] for verdicts in found) for claim in CLAIMS)
        print(family, *(f"{c['supported']} / {c['refuted']}" for c in counts), sep=" | ")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
