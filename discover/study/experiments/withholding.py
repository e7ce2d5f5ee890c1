"""The claims' measurements with withheld pairs: no fit sees letter i at place i of a longest row.

Nor does it see that letter at the same place of a shorter row, counted from either end or in the
output. A lookup table by such places would have seen the pair there, and would pass.
"""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from discover.auditor.analyses.estimators import FittedTPR, WeightedBag
from discover.auditor.analyses.holdout import Encoder, Holdout, Score, sample_of
from discover.auditor.analyses.scores import accuracy, r2, real_accuracy
from discover.auditor.analyses.synthetic import drawn_tpr
from discover.auditor.subjects import Row, Runnable
from discover.study.analyses.exact_tpr import RoleFiller
from discover.study.analyses.ideals import TrueTPR
from discover.study.analyses.withheld_pairs import WithheldPairs, withheld_pairs, withhold
from discover.study.experiments.holdouts import holdout_of, usual_tpr
from discover.study.networks.network import Network
from discover.study.networks.spec import Spec
from discover.study.networks.subject import NetworkSubject, as_rows
from discover.study.networks.tasks import FIRST_LETTER, Tokens, longest, output_places
from discover.tpr.fitter import ConvergenceWarning
from discover.tpr.fitting import Ranks, best_on_withheld_pairs

COUNTS = (2, 3)  # Of withheld pairs in a test row. One could be placed by elimination.
ROWS_PER_COUNT = 400
IDEAL_DIMS = 6, 10  # Of roles and of fillers: enough to tell six places apart
ROLE_DIMS = (2, 3, 4, 5, 6, 8, 10)  # As many candidates as l21="auto" has


@cache
def _withheld_letters(task: str, most: int, length: int) -> list[set[int]]:
    """For each place of a row of this length, where the longest rows have `most` letters."""
    letter_of_output = {output: i for i, output in enumerate(output_places(task, most))}
    return [
        {FIRST_LETTER + i for i in (place, place + most - length, letter_of_output[output])}
        for place, output in enumerate(output_places(task, length))
    ]


def withheld_count(spec: Spec, row: Row) -> int:
    withheld = _withheld_letters(spec.task, longest(spec), len(row.symbols))
    return sum(letter in letters for letter, letters in zip(row.symbols, withheld, strict=True))


@dataclass(frozen=True)
class WithheldSplit:
    """Studies that share their fit rows, none of which has a withheld pair."""

    spec: Spec
    whole: Holdout[Runnable]  # Before any pair was withheld
    seen: Holdout[Runnable]  # Nor have its test rows
    unseen: dict[int, Holdout[Runnable]]  # By the number of withheld pairs in each test row

    @classmethod
    def of(cls, network: Network) -> "WithheldSplit":
        whole = holdout_of(network)
        fresh = {count: _fresh_rows(whole, count) for count in COUNTS}
        return cls._split(network.spec, whole, fresh)

    def drawn(self, estimator: RoleFiller) -> FittedTPR:
        """A TPR as wide as the states, which owes them nothing else."""
        return drawn_tpr(self.whole, estimator.scheme, *IDEAL_DIMS)

    def if_it_were(self, tpr: Encoder) -> "WithheldSplit":
        """The ideal: the same rows, whose states are this TPR's."""
        letters = dict.fromkeys(symbol for row in self.whole.fit.rows for symbol in row.symbols)
        whole = TrueTPR(self.whole.subject, tpr, list(letters)).in_place_of(self.whole)
        fresh = {count: holdout.test.rows for count, holdout in self.unseen.items()}
        return self._split(self.spec, whole, fresh)

    @classmethod
    def _split(
        cls, spec: Spec, whole: Holdout[Runnable], fresh: Mapping[int, Sequence[Row]]
    ) -> "WithheldSplit":
        count_in = partial(withheld_count, spec)
        apart = withhold(whole, count_in)
        return cls(
            spec,
            whole,
            seen=apart.scoring(whole.test.where(lambda row: not count_in(row))),
            unseen={n: apart.scoring(sample_of(whole.subject, rows)) for n, rows in fresh.items()},
        )


def _fresh_rows(holdout: Holdout[NetworkSubject], count: int) -> list[Row]:
    """The test rows have too few with `count` withheld pairs, so longest rows are drawn."""
    network = holdout.subject.network
    letters, length = network.spec.data.letters, longest(network.spec)
    drawn: dict[Tokens, None] = {}
    rng = holdout.rng(f"rows with {count} withheld pairs")
    for _ in range(5 * ROWS_PER_COUNT):
        shifts = rng.integers(1, letters, size=(length,))  # From the letter withheld there
        shifts[rng.choice(length, count, replace=False)] = 0
        drawn[tuple((FIRST_LETTER + (np.arange(length) + shifts) % letters).tolist())] = None
    used = {*network.splits.train, *network.splits.fit}
    return as_rows([row for row in drawn if row not in used][:ROWS_PER_COUNT])


def unpenalised_accuracy(holdout: Holdout[Runnable], estimator: RoleFiller) -> Score:
    # Nothing holds the withheld pairs in place, so such a fit may drift without end.
    # That is the weakness which the penalty is said to mend, and it is scored as it stands.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return accuracy(holdout, estimator)


def accuracy_at_a_tuned_rank(network: Network) -> Score:
    """No penalty, but a role rank chosen as "auto" chooses λ, on the same inner split."""
    holdout, plain = WithheldSplit.of(network).unseen[max(COUNTS)], usual_tpr(network)
    inputs, candidates = plain.inputs(holdout.fit.rows), [Ranks(role_dim=d) for d in ROLE_DIMS]
    best = best_on_withheld_pairs(inputs, holdout.fit.states, plain.scheme, candidates)
    return unpenalised_accuracy(holdout, plain.with_dims(best.role_dim))


@dataclass(frozen=True)
class OnUnseenPairs(WithheldPairs):
    real_states: Score
    ideal: Score  # The TPR's, on an exact TPR
    weighted_bag: Score
    # The better of the pair table and of guessing, for one who knows which letters are missing
    # and where the gaps are, but not which goes where.
    baseline: Score


@dataclass(frozen=True)
class Generalisation:
    unseen: dict[int, OnUnseenPairs]  # Accuracy, by the number of withheld pairs
    accuracy_on_seen_pairs: Score
    r2_on_seen_pairs: Score  # At full rank
    l21: Score
    role_rank: Score
    filler_rank: Score


def generalisation(network: Network) -> Generalisation:
    holdouts = WithheldSplit.of(network)
    plain = usual_tpr(network)
    penalised = plain.with_l21("auto")
    ideal = holdouts.if_it_were(holdouts.drawn(plain))

    def on_unseen_pairs(count: int) -> OnUnseenPairs:
        holdout = holdouts.unseen[count]
        found = withheld_pairs(holdout, penalised, accuracy)
        return OnUnseenPairs(
            **vars(found),
            real_states=real_accuracy(holdout),
            ideal=accuracy(ideal.unseen[count], penalised),
            weighted_bag=accuracy(holdout, WeightedBag(plain.scheme)),
            baseline=np.maximum(1 / math.factorial(count), found.pair_table),
        )

    tpr = holdouts.seen.fitted(penalised).tpr
    return Generalisation(
        unseen={count: on_unseen_pairs(count) for count in COUNTS},
        accuracy_on_seen_pairs=accuracy(holdouts.seen, penalised),
        r2_on_seen_pairs=r2(holdouts.seen, plain),
        l21=tpr.l21,
        role_rank=tpr.role_dim,
        filler_rank=tpr.filler_dim,
    )
