"""Fit without letter i at position i, then decode sequences that have such pairs."""

import math
import warnings
from dataclasses import dataclass, replace
from typing import Any

from discover.experiments.controls import PairTable
from discover.experiments.sample import Sample
from discover.networks.network import Network
from discover.networks.tasks import FIRST_LETTER, Tokens
from discover.tpr.fitter import ConvergenceWarning, Fitter
from discover.tpr.fitting import STRENGTHS, best_on_withheld_pairs, fit
from discover.tpr.model import TPR

COUNTS = (2, 3)  # One withheld pair could be placed by elimination.
ROWS_PER_COUNT = 400
ROLE_DIMS = (2, 3, 4, 5, 6, 8, 10)  # As many candidates as "auto" has


def withheld_count(row: Tokens) -> int:
    return sum(token == FIRST_LETTER + i for i, token in enumerate(row))


@dataclass(frozen=True)
class Withheld:
    seen: Sample  # Its fit rows and its test rows have no withheld pair
    unseen: dict[int, Sample]  # The same fit rows, and test rows with this many withheld pairs

    @classmethod
    def of(cls, network: Network) -> "Withheld":
        sample = Sample.of(network)
        fit_rows = [row for row in sample.fit_rows if not withheld_count(row)]
        sample = replace(sample, fit_rows=fit_rows, fit_states=network.states(fit_rows))

        def scoring(rows: list[Tokens]) -> Sample:
            return replace(sample, rows=rows, states=network.states(rows))

        # The test split has too few rows with three such pairs, so more are drawn like them.
        lengths = sample.rng.choice([len(row) for row in sample.rows], 60_000)
        letters = sample.rng.integers(network.spec.data.letters, size=(len(lengths), lengths.max()))
        drawn = zip((letters + FIRST_LETTER).tolist(), lengths, strict=True)
        used = {*network.splits.train, *network.splits.fit}
        fresh = [row for row in dict.fromkeys(tuple(r[:n]) for r, n in drawn) if row not in used]
        counts = list(map(withheld_count, fresh))
        unseen = {
            n: [row for row, count in zip(fresh, counts, strict=True) if count == n] for n in COUNTS
        }
        seen = scoring([row for row in sample.rows if not withheld_count(row)])
        return cls(seen, {n: scoring(rows[:ROWS_PER_COUNT]) for n, rows in unseen.items()})

    def penalised(self) -> TPR:
        return fit(self.seen.fit_rows, self.seen.fit_states, self.seen.roles, l21="auto")

    def unpenalised(self, role_dim: int, filler_dim: int | None = None) -> TPR:
        # Nothing holds the withheld pairs in place, so such a fit may drift without end.
        # That is the weakness which the penalty is said to mend, and it is scored as it stands.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            return self.seen.tpr(None, role_dim, filler_dim)

    def truncated(self) -> TPR:
        """No penalty, but a role rank chosen as "auto" chooses λ, on the same inner split."""
        seen, options = self.seen, [{"role_dim": dim} for dim in ROLE_DIMS]
        best = best_on_withheld_pairs(seen.fit_rows, seen.fit_states, seen.roles, options)
        return self.unpenalised(best["role_dim"])

    def accuracy(self, description: TPR | PairTable, count: int) -> float:
        sample = self.unseen[count]
        return sample.accuracy(description.encode(sample.rows, unseen="skip"))


def withheld_pairs(network: Network) -> dict[str, Any]:
    data = Withheld.of(network)
    seen, tpr = data.seen, data.penalised()
    fitter = Fitter(seen.roles).update(seen.fit_rows, seen.fit_states)
    plain = fitter.fit()
    descriptions: dict[str, TPR | PairTable] = {
        "TPR": tpr,
        "full rank": plain,
        "tuned rank": data.truncated(),
        "pair table": PairTable.fit(seen.fit_rows, seen.fit_states, seen.roles),
    }
    found: dict[str, Any] = {
        "real states": seen.accuracy(seen.states),
        "seen pairs": seen.accuracy(seen.encoded(tpr)),
        "seen pairs, R²": seen.r2(plain),
        "λ": tpr.l21,
        "role rank": tpr.role_dim,
        "filler rank": tpr.filler_dim,
        "by λ": [data.accuracy(fitter.fit(l21=strength), COUNTS[-1]) for strength in STRENGTHS],
    }
    for n, sample in data.unseen.items():
        found |= {f"{name}, {n}": data.accuracy(own, n) for name, own in descriptions.items()}
        found[f"real states, {n}"] = sample.accuracy(sample.states)
        # Knowing which letters are missing and where the gaps are, but not which goes where.
        found[f"baseline, {n}"] = max(1 / math.factorial(n), found[f"pair table, {n}"])
    return found
